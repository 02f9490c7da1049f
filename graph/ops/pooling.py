"""Pooling in one, two and three dimensions."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ..errors import InvalidCase, unknown
from ..limits import MAX_INDEX_READS
from ..tensor import NUMBERS, Quant, Shape, TensorType
from .attributes import Choice, Geometry
from .facts import Fact, rescaling
from .registry import op
from .signature import Labels, Signature
from .sliding import Sliding, WindowAxis, split_shape

if TYPE_CHECKING:
    from ..facts import Site
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals

PoolKind = Literal["max", "avg", "l2"]
POOL_KINDS: tuple[PoolKind, ...] = ("max", "avg", "l2")


class Pooling(Sliding, frozen=True, kw_only=True):
    family = "pool"

    size: Annotated[tuple[int, ...], Geometry()]
    rounding: Literal["floor", "ceil"] = "floor"
    exclude_padding: bool = False
    out_quant: Quant | None = None

    def labels(self, *operands: TensorType) -> Labels:
        labels = self._laid_out("batch", "channels")
        return Labels((labels,), labels, self.signature.whole)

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


def _summed_scales(node: "Pool", scales: list[float]) -> list[float]:
    return [scales[0] / math.prod(node.size)] if node.kind == "avg" else scales


@op("pool")
class Pool(Pooling, frozen=True, kw_only=True):
    signature = Signature("x: T[batch, channels, *_] -> T[batch, channels, *_]", T=NUMBERS)
    facts = (
        *Pooling.facts,
        Fact("op", "", lambda at: at.node.kind),
        *rescaling(lambda at: at.real_result(), _summed_scales),
    )

    op: str = "pool"
    kind: Annotated[PoolKind, Choice("avg", "max", "l2")]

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

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        pooled = m.pooled(self, x)
        return m.picked(pooled, x) if self.kind == "max" else pooled

    def to_onnx(self, w: "Writer", x: str) -> str:
        from ..onnx.export_windows import pool

        return pool(w, self, x, w.types[0], w.result)


def _maxima(at: "Site") -> list[str]:
    pool = Pool(name=at.node.name, inputs=at.node.inputs, kind="max", **at.node.attributes())
    return at.words(at.alone(pool, at.tensors()), at.operands[0])


@op("max_pool_indices")
class MaxPoolIndices(Pooling, frozen=True, kw_only=True):
    """For each window, the flat offset of a maximum within its batch item, in the operand's own layout."""

    # An index counts through the channels, so it depends on how many there are.
    signature = Signature("x: T[batch, channels!, *_] -> int32[batch, channels, *_]", T=NUMBERS)
    on_codes = True
    facts = (
        *Pooling.facts,
        Fact("op", "", lambda at: "indices"),
        Fact("maximum", "a window whose maximum is {}", _maxima, lazy=True),
    )

    op: str = "max_pool_indices"

    def result_type(self, *operands: TensorType) -> TensorType:
        result = TensorType("int32", self._pooled_shape(operands[0]), self.out_quant)
        if result.size * math.prod(self.size) > MAX_INDEX_READS:
            raise InvalidCase(f"its windows are past the limit of {MAX_INDEX_READS:,} reads in all")
        return result

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return m.indices(self, x)

    def to_onnx(self, w: "Writer", x: str) -> str:
        from ..onnx.export_windows import max_pool_indices

        return max_pool_indices(w, self, x, w.types[0])
