"""Ops that only move data."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from ..errors import InvalidCase
from ..tensor import DTYPES, Array, Shape, Tensor, TensorType
from .attributes import Element, Geometry
from .facts import PADDING, Fact
from .node import Node
from .registry import op
from .signature import Labels, Signature, broadcast_shape, run_of
from .sliding import Padding

if TYPE_CHECKING:
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals


@op("constant")
class Constant(Node, frozen=True, kw_only=True):
    signature = Signature("-> T[*_]", T=DTYPES)
    on_codes = True

    op: str = "constant"
    value: Annotated[Tensor, Geometry()]

    def free_extents(self, *operands: TensorType) -> Shape:
        return self.value.type.shape

    def result_type(self, *operands: TensorType) -> TensorType:
        return self.value.type

    def reference(self, m: "Intervals") -> "Range":
        return m.exactly(self.value.array)


class Rearranging(Node, frozen=True, kw_only=True):
    """An op whose result holds elements of its one operand, and nothing else."""

    on_codes = True

    def moved(self, array: Array) -> Array:
        raise NotImplementedError

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return x.map(self.moved)


@op("reshape")
class Reshape(Rearranging, frozen=True, kw_only=True):
    signature = Signature("x: T[*_] -> T[*_]", T=DTYPES)

    op: str = "reshape"
    shape: Annotated[Shape, Geometry()]

    def free_extents(self, *operands: TensorType) -> Shape:
        return self.shape

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        result = x.with_shape(self.shape)
        if result.size != x.size:
            raise InvalidCase(f"cannot reshape {list(x.shape)} to {list(self.shape)}")
        return result

    def moved(self, array: Array) -> Array:
        return array.reshape(self.shape)

    def to_onnx(self, w: "Writer", x: str) -> str:
        return w.reshape(x, *self.shape)


@op("transpose")
class Transpose(Rearranging, frozen=True, kw_only=True):
    """Output axis i is input axis perm[i]."""

    signature = Signature("x: T[*s] -> T[*s]", T=DTYPES)
    facts = (
        *Node.facts,
        Fact("moved", "{} axes moved", lambda at: sum(a != b for a, b in enumerate(at.node.perm))),
    )

    op: str = "transpose"
    perm: Annotated[tuple[int, ...], Geometry()]

    def labels(self, *operands: TensorType) -> Labels:
        labels = run_of("s", len(self.perm))
        return Labels((labels,), tuple([labels[axis] for axis in self.perm]))

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if sorted(self.perm) != list(range(x.rank)):
            raise InvalidCase(f"perm {list(self.perm)} is not a permutation of {x.rank} axes")
        return x.with_shape(tuple([x.shape[axis] for axis in self.perm]))

    def moved(self, array: Array) -> Array:
        return array.transpose(self.perm)

    def to_onnx(self, w: "Writer", x: str) -> str:
        return w.op("Transpose", x, perm=self.perm) if self.perm else x


@op("broadcast_to")
class BroadcastTo(Rearranging, frozen=True, kw_only=True):
    signature = Signature("x: T[#s] -> T[#s]", T=DTYPES)

    op: str = "broadcast_to"
    shape: Annotated[Shape, Geometry()]

    def labels(self, *operands: TensorType) -> Labels:
        """An axis that is stretched or added has no label."""
        shape = operands[0].shape
        kept = [("s", k) if n == self.shape[k] else None for k, n in enumerate(shape, -len(shape))]
        return Labels((tuple(kept),), (*[None] * (len(self.shape) - len(shape)), *kept))

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        result = x.with_shape(self.shape)
        if broadcast_shape(x.shape, self.shape) != self.shape:
            raise InvalidCase(f"cannot broadcast {list(x.shape)} to {list(self.shape)}")
        return result

    def moved(self, array: Array) -> Array:
        return np.broadcast_to(array, self.shape)

    def to_onnx(self, w: "Writer", x: str) -> str:
        return w.op("Expand", x, w.constant(self.shape))


@op("pad")
class Pad(Node, frozen=True, kw_only=True):
    signature = Signature("x: T[*s] -> T[*s]", T=DTYPES)
    on_codes = True
    facts = (
        *Node.facts,
        *PADDING,
        Fact("value", "value ≠ 0", lambda at: at.node.value != 0, feature="value"),
    )

    op: str = "pad"
    padding: Annotated[Padding, Geometry()]
    value: Annotated[float, Element(0, 1, 2, -1)] = 0

    def labels(self, *operands: TensorType) -> Labels:
        """An axis that is padded has no label."""
        pairs = enumerate(self.padding, -len(self.padding))
        labels = tuple([None if any(pair) else ("s", place) for place, pair in pairs])
        return Labels((labels,), labels)

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if len(self.padding) != x.rank:
            raise InvalidCase(f"padding needs one [before, after] for each of {x.rank} axes")
        if any(min(pair) < 0 for pair in self.padding):
            raise InvalidCase("padding must not be negative")
        return x.with_shape(tuple([n + sum(pair) for n, pair in zip(x.shape, self.padding, strict=True)]))

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return m.embedded(x, tuple([before for before, _ in self.padding]), self.value)

    def to_onnx(self, w: "Writer", x: str) -> str:
        if not self.padding:
            return x
        before, after = zip(*self.padding, strict=True)
        return w.op("Pad", x, w.constant(before + after), w.constant(self.value, w.result.dtype))
