"""The loop that all ops without a sliding window share: rows of vectors, in tensors of any strides.

The window has three dimensions: along a row, the rows of a plane, and all the planes.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from ....graph.tensor import Shape
from ....graph.windows import merge_dimensions
from ..simd.control import choose, cover, repeat, switch, widest
from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import View, shifted
from ..step import MAX_DIMENSIONS
from .formulas import FAMILIES, SCALAR, Formula

SMALL_PLANE = 256  # elements; finding a plane takes as long as a few vectors do
Table = list[tuple[int, ...]]  # for each dimension, fastest first: its extent, then each tensor's stride


def dimensions(shape: Shape, *strides: Sequence[int]) -> Table:
    """The fewest dimensions that visit `shape`, and at least two."""
    table = merge_dimensions([*zip(shape, *strides, strict=True)][::-1])
    if len(table) > 2 and table[0][0] * table[1][0] < SMALL_PLANE and table[2][0] > table[1][0]:
        table[1], table[2] = table[2], table[1]
    return table + [(1,) * (1 + len(strides))] * (2 - len(table))


def planes(table: Table) -> tuple[Shape, Shape, list[Shape]]:
    """The window's extents, the extents that make up its third dimension, and each tensor's strides."""
    (width, height, *outer), *strides = zip(*table, strict=True)
    return (width, height, math.prod(outer)), (*outer, *[1] * (MAX_DIMENSIONS - len(table))), strides


@staged
def in_plane(views: Any, outer: Any, plane: Any) -> Any:
    """The views moved to a plane. The strides of the outer dimensions are the last ones."""
    for index, extent in enumerate(outer, -len(outer)):
        plane, position = _divmod(plane, extent)
        views = tuple([shifted(view, position * view.strides[index]) for view in views])
    return views


def _divmod(number: Value, extent: Value) -> tuple[Value, Value]:
    """Divisions are slow, and most of these are of a number that is less already."""
    quotient = choose(number < extent, lambda: number.like(0), lambda: number / extent)
    return quotient, number - quotient * extent


@staged
def at(views: Any, x: Any, y: Any) -> Any:
    return tuple([shifted(view, x * view.strides[0] + y * view.strides[1]) for view in views])


def rows_are_dense(views: Sequence[View]) -> Value:
    """Whether each view's stride along a row is 1, or 0 for a broadcast."""
    dense: list[Value] = [(view.strides[0] & ~1).equals(0) for view in views]
    return reduce(Value.__and__, dense)


def load_along_row(view: View, x: Value, lanes: int) -> Value:
    if not lanes:
        return view.load(x * view.strides[0])
    broadcast = view.strides[0].equals(0)
    return choose(broadcast, lambda: view.load(x.like(0)).splat(lanes), lambda: view.load(x, lanes))


@staged
def _sweep_plane(family: str, op: Any, views: tuple[View, ...], width: Any, height: Any) -> None:
    """Set the first view to the op's formula of the others."""
    dense, widths = rows_are_dense(views), sorted({views[1].codec.lanes, 8}, reverse=True)
    for name, formula in switch(op, [*FAMILIES[family].items()]):
        for lanes in widest(width, dense, () if name in SCALAR else widths):
            repeat(height, partial(sweep_row, formula, views, width, lanes))


def sweep_row(formula: Formula, views: Sequence[View], width: Value, lanes: int, y: Value) -> None:
    to, *sources = [shifted(view, y * view.strides[1]) for view in views]

    def compute(x: Value) -> None:
        to.store(
            x if lanes else x * to.strides[0], formula(*[load_along_row(view, x, lanes) for view in sources])
        )

    cover(width, lanes, compute)


def sweep(call: Any) -> None:
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, (op,)), family = call[0]
    for z in range(z_start, z_end):
        views = at(in_plane(tensors, outer, z), x_start, y_start)
        _sweep_plane(family, op, views, x_end - x_start, y_end - y_start)
