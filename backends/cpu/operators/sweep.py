"""The loop that all ops without a sliding window share: rows of vectors, in tensors of any strides.

The window has three dimensions: along a row, the rows of a plane, and all the planes.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ....graph.tensor import Shape
from ....graph.windows import merge_dimensions
from ..simd.staging import staged
from ..simd.values import Value, choose
from ..simd.views import View, lanes_of, load, shifted, store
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
    """The views moved to a plane. The outer dimensions' strides are the last ones."""
    offsets = [plane.like(0)] * len(views)
    for index, extent in enumerate(outer, -len(outer)):
        # Divisions are slow, and most tensors have few dimensions.
        rest = choose(plane < extent, lambda p=plane: p.like(0), lambda p=plane, e=extent: p / e)  # type: ignore[misc]
        position, plane = plane - rest * extent, rest
        offsets = [
            offset + position * view.strides[index] for offset, view in zip(offsets, views, strict=True)
        ]
    return tuple(map(shifted, views, offsets))


@staged
def _compute(
    body: Callable[..., Value], options: Any, views: tuple[View, ...], x: Any, y: Any, end: Any
) -> None:
    destination, *sources = views
    count = (end - x).at_most(destination.codec.lanes)

    def operand(index: int) -> Value:
        view = sources[index]
        return load(view, x * view.strides[0] + y * view.strides[1], view.strides[0], count)

    store(destination, x + y * destination.strides[1], body(operand, count, *options), count)


def sweep(call: Any) -> None:
    """The variant computes one vector of the destination, whose rows are dense."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, options), body = call[0]
    for z in range(z_start, z_end):
        views = in_plane(tensors, outer, z)
        for y in range(y_start, y_end):
            for x in range(x_start, x_end, lanes_of(views[0])):
                _compute(body, options, views, x, y, x_end)


def copy(operand: Callable[[int], Value], count: Value, _: Value) -> Value:
    return operand(0)
