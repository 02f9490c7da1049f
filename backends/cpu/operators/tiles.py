"""The kernel that transposes, a tile of registers at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..simd.control import cover, fold, repeat, widest
from ..simd.staging import staged
from ..simd.values import Value, bits_of
from ..simd.views import CACHE_LINE, View, shifted
from .sweep import at, in_plane, sweep_row

REGISTER_BITS = 128  # NEON's width, and the width that AVX shuffles within
# In registers. A block writes a cache line in each row, and finishes with its lines before they leave.
BLOCK_WIDTH, BLOCK_HEIGHT = 8 * CACHE_LINE // REGISTER_BITS, 16


def tile_heights(side: int) -> list[int]:
    """Two squares of 32-bit elements fit in the registers, one above the other. 2 is for RGB images."""
    return [2 * side, side, 2] if side == 4 else [side, 2]


def _transpose_tile(views: tuple[View, View], side: int, height: int) -> None:
    """Pairs of squares side by side, each transposed by rounds of interleaving its rows."""
    to, source = views
    columns = [source.read(source.strides[0] * i, height) for i in range(2 * side)]
    low = [square + row + i for square in (0, side) for i in range(side // 2) for row in (0, 2 * side)]
    high = [lane + side // 2 for lane in low]
    for top in range(0, height, side):
        pair = [column + (top + i) % height for column in (0, height) for i in range(side)]
        rows = [columns[i].shuffle(pair, columns[side + i]) for i in range(side)]
        for _ in range(side.bit_length() - 1):
            rows = [
                rows[i].shuffle(half, rows[side // 2 + i]) for i in range(side // 2) for half in (low, high)
            ]
        for y, row in enumerate(rows[:height], top):
            to.write(to.strides[1] * y, row)


def _in_blocks(length: Value, most: int, least: int, body: Callable[[Value, Value], None]) -> None:
    """Call `body` with the start and length of each block. A last one that is too short steps back."""

    def block(offset: Value) -> None:
        start = offset.at_most(length - least)
        body(start, (length - start).at_most(most))

    fold(length.like(0), length, most, block)


def _transpose_plane(views: tuple[View, ...], width: Value, height: Value, side: int, rows: int) -> None:
    line = BLOCK_WIDTH * side

    def block(top: Value, down: Value, left: Value, across: Value) -> None:
        corner = at(views, left, top)

        def row_of_tiles(y: Value) -> None:
            to, source = at(corner, y.like(0), y)
            # The next block reads other lines. On the way down one line, each of them is asked for once.
            ahead = shifted(source, ((y & (line - 1)) + line) * source.strides[0])
            for i in range(rows):
                ahead.prefetch(source.strides[0] * i)
            cover(across, 2 * side, lambda x: _transpose_tile(at((to, source), x, x.like(0)), side, rows))

        cover(down, rows, row_of_tiles)

    def band(top: Value, down: Value) -> None:
        _in_blocks(width, line, 2 * side, partial(block, top, down))

    _in_blocks(height, BLOCK_HEIGHT * side, rows, band)


@staged
def _transpose(views: tuple[View, View], width: Any, height: Any) -> None:
    (to, source), one = views, width.like(1)
    views = to._replace(strides=(one, to.strides[1])), source._replace(strides=(source.strides[0], one))
    side = REGISTER_BITS // bits_of(to.codec.word)
    for rows in widest(height, width >= 2 * side, tile_heights(side)):
        if rows:
            _transpose_plane(views, width, height, side, rows)
        else:
            repeat(height, partial(sweep_row, lambda x: x, views, width, 0))


def transpose_tiles(call: Any) -> None:
    """A copy that is dense along x in the destination, and along y in the source. Its window is `sweep`'s."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer,), _ = call[0]
    for z in range(z_start, z_end):
        _transpose(at(in_plane(tensors, outer, z), x_start, y_start), x_end - x_start, y_end - y_start)
