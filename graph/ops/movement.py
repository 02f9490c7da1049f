"""Ops that only move data."""

import math
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np

from ..errors import InvalidCase
from ..tensor import DTYPES, Array, Shape, Tensor, TensorType
from .attributes import Element, Geometry, nearby, smaller
from .edits import Edit, Order, Picks, picks_for, span
from .facts import PADDING, Fact
from .node import Node
from .registry import op
from .signature import Labels, Signature, broadcast_shape, run_of
from .sliding import Padding

if TYPE_CHECKING:
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals


def _swaps(items: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    pairs = combinations(range(len(items)), 2)
    return [(*items[:a], items[b], *items[a + 1 : b], items[a], *items[b + 1 :]) for a, b in pairs]


class _ResultShape(Geometry):
    def others(self, value: Shape, x: TensorType) -> list[Shape]:
        return [x.shape, (math.prod(value),), *_swaps(value), (1, *value), (*value, 1)]

    simpler = others


class _Permutation(Geometry):
    def others(self, value: tuple[int, ...], x: TensorType) -> list[tuple[int, ...]]:
        return [tuple(sorted(value)), *_swaps(value)]

    simpler = others

    def weight(self, value: tuple[int, ...], x: TensorType) -> float:
        return 8 * sum(axis != source for axis, source in enumerate(value))

    def rearranged(self, value: tuple[int, ...], order: Order) -> tuple[int, ...]:
        moved = iter([order.index(axis) for axis in value if axis in order])
        return tuple([index if axis is None else next(moved) for index, axis in enumerate(order)])


class _Padding(Geometry):
    def others(self, value: Padding, x: TensorType, bold: bool = False) -> list[Padding]:
        found, numbers = [((0, 0),) * len(value)], smaller if bold else nearby
        for axis, (before, after) in enumerate(value):
            pairs = [(0, 0), (after, before), (max(before, after),) * 2]
            pairs += [(n, after) for n in numbers(before, 0)] + [(before, n) for n in numbers(after, 0)]
            found += [(*value[:axis], pair, *value[axis + 1 :]) for pair in pairs]
        return found + _swaps(value)

    def simpler(self, value: Padding, x: TensorType) -> list[Padding]:
        return self.others(value, x, bold=True)

    def rearranged(self, value: Padding, order: Order) -> Padding:
        return tuple([(0, 0) if axis is None else value[axis] for axis in order])


def _with_size(shape: Shape, size: int) -> Shape:
    """A shape of `size` elements that keeps the rank, and as many axes above 1 as it can."""
    old = math.prod(shape)
    for axis, extent in enumerate(shape):
        if extent * size % old == 0 and extent * size // old > 1 and extent > 1:
            return (*shape[:axis], extent * size // old, *shape[axis + 1 :])
    extents = [1] * max(size > 1, len(shape))
    *outer, last = [axis for axis, extent in enumerate(shape) if extent > 1] or [-1]
    for axis in outer:
        extents[axis] = next((factor for factor in (2, 3, 5, 7) if size % factor == 0 and size > factor), 1)
        size //= extents[axis]
    return tuple([size if axis == last % len(extents) else n for axis, n in enumerate(extents)])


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
    shape: Annotated[Shape, _ResultShape()]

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

    def cropped(self, picks: Picks, *operands: TensorType) -> Edit:
        old = operands[0].shape or (1,)
        size = math.prod([len(picks[axis]) if axis in picks else n for axis, n in enumerate(self.shape)])
        if size > 1:
            return Edit(self, [picks_for(_with_size(old, size), old)])
        flat = np.ravel_multi_index([picks.get(axis, [0]) for axis in range(len(self.shape))], self.shape)
        return Edit(self, [dict(enumerate(np.unravel_index(flat, old)))])

    def fitted(self, result: Shape, *operands: TensorType) -> Self:
        return self.replace(shape=_with_size(result, operands[0].size))


def identity(name: str, source: str, kind: TensorType) -> Node:
    """The plainest node that passes a value on as it is."""
    return Reshape(name=name, inputs=(source,), shape=kind.shape)


@op("transpose")
class Transpose(Rearranging, frozen=True, kw_only=True):
    """Output axis i is input axis perm[i]."""

    signature = Signature("x: T[*s] -> T[*s]", T=DTYPES)
    facts = (
        *Node.facts,
        Fact("moved", "{} axes moved", lambda at: sum(a != b for a, b in enumerate(at.node.perm))),
    )

    op: str = "transpose"
    perm: Annotated[tuple[int, ...], _Permutation()]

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
    shape: Annotated[Shape, _ResultShape()]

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

    def fitted(self, result: Shape, *operands: TensorType) -> Self:
        return self.replace(shape=result)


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
    padding: Annotated[Padding, _Padding()]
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

    def cropped(self, picks: Picks, *operands: TensorType) -> Edit:
        """An axis keeps at least one element of the data."""
        padding, kept = list(self.padding), {}
        for axis in [axis for axis in picks if any(padding[axis])]:
            (before, after), extent, count = padding[axis], operands[0].shape[axis], len(picks[axis])
            begin = int(picks[axis][0]) - before
            padding[axis] = (
                min(max(-begin, 0), count - 1),
                min(max(begin + count - extent, 0), after, count - 1),
            )
            kept[axis] = span(count - sum(padding[axis]), extent, max(begin, 0))
        return Edit(self.replace(padding=tuple(padding)), [kept])
