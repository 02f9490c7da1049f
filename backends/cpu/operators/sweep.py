"""The loop that all ops without a sliding window share: rows of vectors, in tensors of any strides.

The window has three dimensions: along a row, the rows of a plane, and all the planes.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from ....graph.tensor import Shape
from ....graph.windows import merge_dimensions
from ..simd.control import choose, cover
from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import View, shifted
from ..step import MAX_DIMENSIONS

Table = list[tuple[int, ...]]  # for each dimension, fastest first: its extent, then each tensor's stride


def dimensions(shape: Shape, *strides: Sequence[int]) -> Table:
    """The fewest dimensions that visit `shape`, and at least two."""
    table = merge_dimensions(reversed([*zip(shape, *strides, strict=True)]))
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
def sweep_row(
    body: Callable[..., Value], op: Any, views: tuple[View, ...], x: Any, y: Any, length: Any
) -> None:
    """Set a part of a row of the first view to `body(op, *the others)`."""
    to, *sources = [shifted(view, x * view.strides[0] + y * view.strides[1]) for view in views]

    def load(view: View, offset: Value, lanes: int) -> Value:
        if not lanes:
            return view.load(offset * view.strides[0])
        broadcast = view.strides[0].equals(0)
        return choose(
            broadcast, lambda: view.load(offset.like(0)).splat(lanes), lambda: view.load(offset, lanes)
        )

    def compute(offset: Value, lanes: int) -> None:
        result = body(op, *[load(view, offset, lanes) for view in sources])
        to.store(offset if lanes else offset * to.strides[0], result)

    dense = reduce(Value.__and__, [(view.strides[0] & ~1).equals(0) for view in (to, *sources)])
    cover(length, dense, sorted({to.codec.lanes, 8}, reverse=True), compute)


def sweep(call: Any) -> None:
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, (op,)), body = call[0]
    for z in range(z_start, z_end):
        views = in_plane(tensors, outer, z)
        for y in range(y_start, y_end):
            sweep_row(body, op, views, x_start, y, x_end - x_start)


def copy(_: Value, x: Value) -> Value:
    return x
