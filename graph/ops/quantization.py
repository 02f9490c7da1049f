"""Ops that convert between floats and codes."""

from typing import TYPE_CHECKING, Literal

from ..tensor import FLOATS, QUANTIZED, Quant, TensorType
from .facts import rescaling
from .node import Node
from .registry import op
from .signature import Signature

if TYPE_CHECKING:
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals


@op("quantize")
class Quantize(Node, frozen=True, kw_only=True):
    signature = Signature("x: T[*s] -> dtype[*s]", T=FLOATS)
    facts = (*Node.facts, *rescaling(lambda at: at.real_result(), lambda node, scales: [1]))

    op: str = "quantize"
    dtype: Literal["uint8", "int8"]
    quant: Quant

    def result_type(self, *operands: TensorType) -> TensorType:
        return TensorType(self.dtype, operands[0].shape, self.quant)

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return x

    def to_onnx(self, w: "Writer", x: str) -> str:
        return w.coded(x if w.types[0].dtype == "float32" else w.cast(x, "float32"), w.result)


@op("dequantize")
class Dequantize(Node, frozen=True, kw_only=True):
    signature = Signature("x: T[*s] -> float32[*s]", T=QUANTIZED)

    op: str = "dequantize"

    def result_type(self, *operands: TensorType) -> TensorType:
        return TensorType("float32", operands[0].shape)

    def code_reading(self, *operands: TensorType) -> Literal["dequantized"]:
        return "dequantized"

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return x

    def to_onnx(self, w: "Writer", x: str) -> str:
        return w.real(x, w.types[0])
