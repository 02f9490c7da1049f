"""Execution windows, as in the Arm Compute Library: the part of a tensor that one call of a kernel covers.

Dimension 0 varies fastest, so the dimensions are a NumPy shape's axes in reverse.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from msgspec import Struct

from .errors import UsageError

Coordinates = tuple[int, ...]
RowCallback = Callable[[int, int], object]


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

    def collapse(self, first: int, last: int, extents: Sequence[int], *strides: Sequence[int]) -> "Window":
        """Merge dimensions `first` to `last - 1` into `first` if that visits the same addresses in the same
        order, in each tensor of these extents and strides. Otherwise the window is returned as it is.

        Upstream checks neither the strides nor dimension `first`, and so may visit other elements.
        """
        if last - first < 2:
            return self
        inner, outer = self.dimension(first), self.dimension(last - 1)
        table = list(zip(extents, *strides, strict=True))
        sound = (
            inner.step > 0
            and inner.is_valid
            and all(self.dimension(d)[:2] == (0, extents[d]) for d in range(first, last - 1))
            and all(self.dimension(d).step == 1 for d in range(first + 1, last))
            and all(_dense(table[d], table[d + 1]) for d in range(first, last - 1))
        )
        if not sound:
            return self
        length = math.prod(extents[first : last - 1])
        merged = Dimension(outer.start * length, outer.end * length, inner.step)
        spent = (Dimension(),) * (last - first - 1)
        return Window((*self.dimensions[:first], merged, *spent, *self.dimensions[last:]))

    def coordinates(self, index: int) -> Coordinates:
        """Where the window is after `index` iterations."""
        position = []
        for dimension in self.dimensions:
            index, steps = divmod(index, dimension.iterations)
            position.append(dimension.start + steps * dimension.step)
        return tuple(position)

    def visit(
        self, first: int = 0, last: int | None = None, on_row: RowCallback | None = None
    ) -> Iterator[Coordinates]:
        """The window iterator: the coordinates of iterations `first` to `last`, both included.

        `on_row(x_begin, x_end)` comes before the elements that it describes. In each plane it is called for
        a partial first row, once for the whole run of full rows, and for a partial last row.
        """
        stop = self.iterations if last is None else last + 1
        if not 0 <= first <= stop <= self.iterations:
            raise UsageError(f"iterations {first} to {stop - 1} are not among the window's {self.iterations}")
        x = self.dimension(0)
        row = x.iterations
        plane = row * self.dimension(1).iterations
        while first < stop:
            column = first % row
            left = min(stop - first, plane - first % plane)
            count = min(left, row - column) if column or left < row else left - left % row
            if on_row:
                on_row(x.start + column * x.step, x.start + min(column + count, row) * x.step)
            yield from map(self.coordinates, range(first, first + count))
            first += count


def merge_dimensions(table: Iterable[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Collapse a whole window as far as is sound. A dimension is its extent, then each tensor's stride."""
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
