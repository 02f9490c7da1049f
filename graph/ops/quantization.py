"""Ops that convert between floats and codes."""

from typing import Literal

from ..tensor import FLOATS, QUANTIZED, DType, Quant, TensorType
from .node import Node


class Quantize(Node, frozen=True, kw_only=True):
    ops = ("quantize",)

    op: str = "quantize"
    dtype: Literal["uint8", "int8"]
    quant: Quant

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return FLOATS

    def result_type(self, *operands: TensorType) -> TensorType:
        return TensorType(self.dtype, operands[0].shape, self.quant)


class Dequantize(Node, frozen=True, kw_only=True):
    ops = ("dequantize",)

    op: str = "dequantize"

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return QUANTIZED

    def result_type(self, *operands: TensorType) -> TensorType:
        return TensorType("float32", operands[0].shape)
