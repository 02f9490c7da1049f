"""The kernel that transposes, a tile of registers at a time."""

from typing import Any

from ..simd.control import cover
from ..simd.staging import staged
from ..simd.values import bits_of
from ..simd.views import View
from .sweep import at, in_plane, sweep_plane

REGISTER_BITS = 128  # NEON's width, and the width that AVX shuffles within
BLOCK_WIDTH, BLOCK_HEIGHT = 8, 32  # in registers; a block finishes with its cache lines before they leave


@staged
def _side(view: View) -> int:
    return REGISTER_BITS // bits_of(view.codec.word)


def _transpose_tile(to: View, source: View) -> None:
    """Two squares side by side, each transposed by rounds of interleaving its rows."""
    side = _side(source)
    columns = [source.read(source.strides[0] * i, side) for i in range(2 * side)]
    rows = [columns[i].shuffle(range(2 * side), columns[side + i]) for i in range(side)]
    low = [square + row + i for square in (0, side) for i in range(side // 2) for row in (0, 2 * side)]
    high = [lane + side // 2 for lane in low]
    for _ in range(side.bit_length() - 1):
        rows = [rows[i].shuffle(half, rows[side // 2 + i]) for i in range(side // 2) for half in (low, high)]
    for i, row in enumerate(rows):
        to.write(to.strides[1] * i, row)


@staged
def _transpose_block(views: tuple[View, View], width: Any, height: Any) -> None:
    side = _side(views[0])
    cover(height, side, lambda y: cover(width, 2 * side, lambda x: _transpose_tile(*at(views, x, y))))


@staged
def _copy_block(views: tuple[View, View], width: Any, height: Any) -> None:
    sweep_plane("copy", width.like(0), views, width, height)


def transpose_tiles(call: Any) -> None:
    """A copy that is dense along x in the destination, and along y in the source. Its window is `sweep`'s."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer,), _ = call[0]
    side = _side(tensors[0])
    for z in range(z_start, z_end):
        views = in_plane(tensors, outer, z)
        if x_end - x_start < 2 * side or y_end - y_start < side:
            _copy_block(at(views, x_start, y_start), x_end - x_start, y_end - y_start)
            continue
        for y in range(y_start, y_end, BLOCK_HEIGHT * side):
            for x in range(x_start, x_end, BLOCK_WIDTH * side):
                left, top = min(x, x_end - 2 * side), min(y, y_end - side)
                width, height = min(BLOCK_WIDTH * side, x_end - left), min(BLOCK_HEIGHT * side, y_end - top)
                _transpose_block(at(views, left, top), width, height)
