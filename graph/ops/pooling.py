"""Pooling in one, two and three dimensions."""

import math
from typing import Any, Literal

from ..errors import InvalidCase, unknown
from ..limits import MAX_INDEX_READS
from ..tensor import NUMBERS, DType, Quant, Shape, TensorType
from .sliding import Sliding, WindowAxis, split_shape

PoolKind = Literal["max", "avg", "l2"]
POOL_KINDS: tuple[PoolKind, ...] = ("max", "avg", "l2")


class Pooling(Sliding, frozen=True, kw_only=True):
    size: tuple[int, ...]
    rounding: Literal["floor", "ceil"] = "floor"
    exclude_padding: bool = False
    out_quant: Quant | None = None

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return NUMBERS

    def axes(self, *operands: TensorType) -> list[WindowAxis]:
        return self._axes(operands[0], self.size, self.rounding == "ceil")

    def _pooled_shape(self, x: TensorType) -> Shape:
        self._check_attributes(x, size=self.size)
        if self.rounding not in ("floor", "ceil"):
            raise InvalidCase(unknown("rounding", self.rounding, ("floor", "ceil")))
        axes = self.axes(x)
        shape = self._result_shape(x, axes, split_shape(self.layout, x.shape)[1], depth=1)
        if not all(axis.every_window_has_data for axis in axes):
            raise InvalidCase("a window holds only padding")
        return shape


class Pool(Pooling, frozen=True, kw_only=True):
    ops = ("pool",)

    op: str = "pool"
    kind: PoolKind

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        return super().implied(*operands) | {"out_quant": operands[0].quant}

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        shape = self._pooled_shape(x)
        if self.kind not in POOL_KINDS:
            raise InvalidCase(unknown("kind", self.kind, POOL_KINDS))
        if self.kind != "max" and x.dtype == "int32":
            raise InvalidCase(f"{self.kind} pooling takes no int32")
        if self.kind != "max" and max(self.dilation) > 1:
            raise InvalidCase(f"{self.kind} pooling takes no dilation")
        return TensorType(x.dtype, shape, self.out_quant)


class MaxPoolIndices(Pooling, frozen=True, kw_only=True):
    """For each window, the flat offset of a maximum within its batch item, in the operand's own layout."""

    ops = ("max_pool_indices",)

    op: str = "max_pool_indices"

    def result_type(self, *operands: TensorType) -> TensorType:
        result = TensorType("int32", self._pooled_shape(operands[0]), self.out_quant)
        if result.size * math.prod(self.size) > MAX_INDEX_READS:
            raise InvalidCase(f"its windows are past the limit of {MAX_INDEX_READS:,} reads in all")
        return result
