"""The matrix multiplication under a convolution. It accumulates in float32."""

from typing import Any

from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import View, allocate, load, load_one, release, store
from .sweep import in_plane

# A tile of the result stays in registers: 12 of AVX2's 16, or 24 of NEON's 32.
TILE_ROWS, TILE_COLUMNS = 6, 16


@staged
def _zero_tile(panel: View) -> tuple[Value, ...]:
    return (panel.address.constant(0, "float32", TILE_COLUMNS),) * TILE_ROWS


@staged
def _add_product(
    tile: tuple[Value, ...], a: View, panel: View, row: Any, end: Any, k: Any
) -> tuple[Value, ...]:
    right = panel.read(k * TILE_COLUMNS, TILE_COLUMNS)
    # Rows past the end repeat the last one, and are not stored.
    rows = [(row + i).at_most(end - 1) for i in range(TILE_ROWS)]
    left = [load_one(a, k * a.strides[0] + i * a.strides[1]) for i in rows]
    return tuple([right.math("fmuladd", scalar, total) for scalar, total in zip(left, tile, strict=True)])


def matmul(call: Any) -> None:
    """result = a × b in each plane. The window is (columns, rows, planes); strides go across, then down."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, (depth,)), _ = call[0]
    panel = allocate(tensors[2], depth * TILE_COLUMNS)
    for z in range(z_start, z_end):
        result, a, b = in_plane(tensors, outer, z)
        for x in range(x_start, x_end, TILE_COLUMNS):
            count = min(TILE_COLUMNS, x_end - x)
            for k in range(depth):
                store(panel, k * TILE_COLUMNS, load(b, x + k * b.strides[1], 1, count), TILE_COLUMNS)
            for y in range(y_start, y_end, TILE_ROWS):
                tile = _zero_tile(panel)
                for k in range(depth):
                    tile = _add_product(tile, a, panel, y, y_end, k)
                for i in range(min(TILE_ROWS, y_end - y)):
                    store(result, x + (y + i) * result.strides[1], tile[i], count)
    release(panel)
