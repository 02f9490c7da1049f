"""Matrix multiplication, which a convolution rests on too. It accumulates in float32."""

import math
from typing import Any

from ....graph import ops
from ..simd.control import State, cover, fold, widest
from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import Codec, View, allocate, release, shifted
from ..step import MAX_DIMENSIONS, Operand, Step
from ..tensor import Tensor
from .movement import Region, move, surround, whole
from .sweep import in_plane

# A tile of the result stays in registers: 12 of AVX2's 16, or 24 of NEON's 32.
TILE_ROWS, TILE_COLUMNS = 6, 16


@staged
def _copy_row(to: View, source: View, count: Any) -> None:
    for lanes in widest(count, count > 0, (TILE_COLUMNS, 4)):
        cover(count, lanes, lambda offset: to.store(offset, source.load(offset, lanes)))  # noqa: B023


@staged
def _prefetch_next_panel(row: View) -> None:
    row.prefetch(row.address.like(2 * TILE_COLUMNS - 1))


@staged
def _multiply(tile: View, a: View, panel: View, rows: Any, depth: Any) -> None:
    # Rows past the last repeat it.
    left = [shifted(a, (rows - 1).at_most(row) * a.strides[1]) for row in range(TILE_ROWS)]

    def add_products(k: Value, *totals: Value) -> State:
        right, at = panel.read(k * TILE_COLUMNS, TILE_COLUMNS), k * a.strides[0]
        return tuple(
            [right.math("fmuladd", row.load(at), total) for row, total in zip(left, totals, strict=True)]
        )

    zeros = [depth.constant(0, "float32", TILE_COLUMNS)] * TILE_ROWS
    for row, total in enumerate(fold(depth.like(0), depth, 1, add_products, *zeros)):
        tile.write(depth.like(row * TILE_COLUMNS), total)


def matmul(call: Any) -> None:
    """result = a × b in each plane. Strides go across, then down.

    The window is (filters, pixels, planes) whichever are the columns, so that threads share out the pixels.
    """
    (filters, pixels, (z_start, z_end)), tensors, (outer, (depth, channels_last)), _ = call[0]
    (x_start, x_end), (y_start, y_end) = (filters, pixels) if channels_last else (pixels, filters)
    panel, tile = allocate(tensors[2], depth * TILE_COLUMNS), allocate(tensors[2], TILE_ROWS * TILE_COLUMNS)
    for z in range(z_start, z_end):
        result, a, b = in_plane(tensors, outer, z)
        for x in range(x_start, x_end, TILE_COLUMNS):
            columns = min(TILE_COLUMNS, x_end - x)
            for k in range(depth):
                row_of_b = shifted(b, x + k * b.strides[1])
                _copy_row(shifted(panel, k * TILE_COLUMNS), row_of_b, columns)
                _prefetch_next_panel(row_of_b)
            for y in range(y_start, y_end, TILE_ROWS):
                rows = min(TILE_ROWS, y_end - y)
                _multiply(tile, shifted(a, y * a.strides[1]), panel, rows, depth)
                for row in range(rows):
                    to = shifted(result, x + (y + row) * result.strides[1])
                    _copy_row(to, shifted(tile, row * TILE_COLUMNS), columns)
    release(tile)
    release(panel)


def product(node: ops.Matmul, result: Tensor, a: Tensor, b: Tensor, bias: Tensor | None = None) -> list[Step]:
    (*batch, height, width), depth, steps = result.shape, a.shape[-1] + bool(bias), []
    if bias or b.strides[-1] != 1:  # the kernel reads b along dense rows
        b, given = Tensor(b.dtype, (*b.shape[:-2], depth, width)), b
        steps.append(move(given.shape, whole(b), whole(given)))
    if bias:  # it is a last row of b, and meets a column of ones
        last_row = Region(b, b.strides, (depth - 1) * width)
        shape = (*b.shape[:-2], 1, width)
        steps.append(move(shape, last_row, Region(bias, bias.broadcast_strides(len(shape)))))
        a, given = Tensor(a.dtype, (*a.shape[:-1], depth)), a
        steps += surround(a, given, [0] * len(a.shape), 1)
    codec = Codec(a.dtype, "float32", TILE_COLUMNS)
    operands = [Operand(x, codec, x.broadcast_strides(len(result.shape))[::-1]) for x in (result, a, b)]
    outer = (*batch[::-1], *[1] * (MAX_DIMENSIONS - len(result.shape)))
    extents = (width, height, math.prod(batch))
    return [*steps, Step(matmul, extents, operands, (outer, (depth, 1)), cost=depth)]
