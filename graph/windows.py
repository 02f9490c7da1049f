"""Execution windows, as in the Arm Compute Library: the part of a tensor that one call of a kernel covers.

Dimension 0 varies fastest, so the dimensions are a NumPy shape's axes in reverse.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from msgspec import Struct

from .errors import UsageError

Coordinates = tuple[int, ...]


class Dimension(NamedTuple):
    """From `start` up to but not including `end`. A step of 0 stands still, as a broadcast operand does."""

    start: int = 0
    end: int = 1
    step: int = 1

    @property
    def is_valid(self) -> bool:
        length = self.end - self.start
        return length >= 0 and self.step >= 0 and (self.step == 0 or length % self.step == 0)

    @property
    def iterations(self) -> int:
        if self.step == 0:
            raise UsageError(f"{self} stands still, so it cannot be iterated")
        return max(0, (self.end - self.start) // self.step)

    def split(self, part: int, parts: int) -> "Dimension":
        """One of `parts` nearly equal shares of the iterations. The first ones take the remainder."""
        if not 0 <= part < parts:
            raise UsageError(f"there is no part {part} of {parts}")
        share, rest = divmod(self.iterations, parts)
        start = self.start + (part * share + min(part, rest)) * self.step
        return Dimension(start, start + (share + (part < rest)) * self.step, self.step)


class Window(Struct, frozen=True):
    """A box of coordinates. It may be built invalid, as upstream's tests do; see `is_valid`."""

    dimensions: tuple[Dimension, ...] = ()

    @classmethod
    def of(cls, *dimensions: tuple[int, int, int]) -> Self:
        return cls(tuple([Dimension(*dimension) for dimension in dimensions]))

    @classmethod
    def over(cls, extents: Sequence[int]) -> Self:
        """The window that visits every element."""
        return cls(tuple([Dimension(0, extent, 1) for extent in extents]))

    def dimension(self, index: int) -> Dimension:
        """An absent dimension has one iteration."""
        return self.dimensions[index] if index < len(self.dimensions) else Dimension()

    def with_dimension(self, index: int, dimension: Dimension) -> "Window":
        before = self.dimensions[:index] + (Dimension(),) * (index - len(self.dimensions))
        return Window((*before, dimension, *self.dimensions[index + 1 :]))

    @property
    def is_valid(self) -> bool:
        return all(dimension.is_valid for dimension in self.dimensions)

    @property
    def shape(self) -> tuple[int, ...]:
        """The iterations of each dimension."""
        return tuple([dimension.iterations for dimension in self.dimensions])

    @property
    def iterations(self) -> int:
        return math.prod(self.shape)

    def split(self, index: int, part: int, parts: int) -> "Window":
        """One part along a dimension. The parts are disjoint and cover the window; some may be empty."""
        return self.with_dimension(index, self.dimension(index).split(part, parts))

    def coordinates(self, index: int) -> Coordinates:
        """Where the window is after `index` iterations."""
        position = []
        for dimension in self.dimensions:
            index, steps = divmod(index, dimension.iterations)
            position.append(dimension.start + steps * dimension.step)
        return tuple(position)

    def visit(self, first: int = 0, last: int | None = None) -> Iterator["Window"]:
        """The window iterator: iterations `first` to `last`, both included, as the fewest boxes in order.

        So a range gives a partial first row, its run of full rows, and a partial last row, and likewise for
        planes. Upstream announces each of these to a callback, and then steps through its elements.
        """
        stop = self.iterations if last is None else last + 1
        if not 0 <= first <= stop <= self.iterations:
            raise UsageError(f"iterations {first} to {stop - 1} are not among the window's {self.iterations}")
        while first < stop:
            box, covered, pitch = [], 1, 1
            for at, dimension in zip(self.coordinates(first), self.dimensions, strict=True):
                ahead = dimension._replace(start=at).iterations
                # A box extends along a dimension only if it spans all of the faster ones.
                count = min(ahead, (stop - first) // pitch) if covered == pitch else 1
                box.append(Dimension(at, at + count * dimension.step, dimension.step))
                covered, pitch = covered * count, pitch * dimension.iterations
            yield Window(tuple(box))
            first += covered


def merge_dimensions(table: Iterable[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Collapse a whole window as far as is sound. A dimension is its extent, then each tensor's stride.

    Upstream's `collapse` does not check the strides, and so may visit other elements.
    """
    merged: list[tuple[int, ...]] = []
    for dimension in table:
        if dimension[0] == 1:
            continue
        if merged and _dense(merged[-1], dimension):
            merged[-1] = (merged[-1][0] * dimension[0], *merged[-1][1:])
        else:
            merged.append(dimension)
    return merged


def _dense(inner: tuple[int, ...], outer: tuple[int, ...]) -> bool:
    """Whether, in every tensor, a step in the outer dimension goes on where the inner one ends."""
    extent = inner[0]
    return [stride * extent for stride in inner[1:]] == [*outer[1:]]
