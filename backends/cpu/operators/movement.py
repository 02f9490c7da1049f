"""Ops that only move data. Each is a copy between two sets of strides."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ....graph import ops
from ....graph.tensor import Shape
from ..simd.staging import staged
from ..simd.values import bits_of
from ..simd.views import View, load, store
from ..step import Operand, Step
from ..tensor import Tensor, dense_strides
from .codecs import BITS
from .sweep import copy, dimensions, in_plane, planes, sweep

REGISTER_BITS = 128  # NEON's width, and the width that AVX shuffles within


class Region(NamedTuple):
    """Elements of a tensor, under other strides than its own."""

    tensor: Tensor
    strides: Sequence[int]
    offset: int = 0


@staged
def _tile_height(view: View) -> int:
    return REGISTER_BITS // bits_of(view.codec.word)


@staged
def _transpose_tile(destination: View, source: View, x: Any, y: Any) -> None:
    """Two squares side by side, each transposed by rounds of interleaving its rows."""
    side = _tile_height(source)
    columns = [source.read((x + i) * source.strides[0] + y, side) for i in range(2 * side)]
    rows = [columns[i].shuffle(range(2 * side), columns[side + i]) for i in range(side)]
    low = [square + row + i for square in (0, side) for i in range(side // 2) for row in (0, 2 * side)]
    high = [lane + side // 2 for lane in low]
    for _ in range(side.bit_length() - 1):
        rows = [rows[i].shuffle(half, rows[side // 2 + i]) for i in range(side // 2) for half in (low, high)]
    for i, row in enumerate(rows):
        destination.write(x + (y + i) * destination.strides[1], row)


def shuffle(call: Any) -> None:
    """A copy whose rows are not dense in both tensors: in tiles if it is a transpose, or else one by one."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer,), _ = call[0]
    height = _tile_height(tensors[0])
    width = 2 * height
    for z in range(z_start, z_end):
        to, source = in_plane(tensors, outer, z)
        (to_x, to_y), (from_x, from_y) = to.strides[:2], source.strides[:2]
        if to_x == 1 and from_y == 1 and x_end - x_start >= width and y_end - y_start >= height:
            # The last tiles step back over their neighbours, so there are no edges to do apart.
            for y in range(y_start, y_end, height):
                for x in range(x_start, x_end, width):
                    _transpose_tile(to, source, min(x, x_end - width), min(y, y_end - height))
        else:
            for y in range(y_start, y_end):
                for x in range(x_start, x_end):
                    store(to, x * to_x + y * to_y, load(source, x * from_x + y * from_y))


def move(shape: Shape, to: Region, source: Region) -> Step:
    table = dimensions(shape, to.strides, source.strides)
    by_rows = table[0][1] == 1 and table[0][2] in (0, 1)
    if not by_rows:
        dense = next((index for index, (_, _, stride) in enumerate(table) if stride == 1), 0)
        table.insert(1, table.pop(dense or 1))
    extents, outer, strides = planes(table)
    bits = BITS[to.tensor.dtype]
    operands = [
        Operand(to.tensor, bits, strides[0], to.offset),
        Operand(source.tensor, bits, strides[1], source.offset),
    ]
    if by_rows:
        return Step(sweep, extents, operands, (outer, (0,)), copy)
    return Step(shuffle, extents, operands, (outer,))


def fill(shape: Shape, to: Region, value: float) -> Step:
    return move(shape, to, Region(Tensor.scalar(value, to.tensor.dtype), [0] * len(shape)))


def whole(tensor: Tensor) -> Region:
    return Region(tensor, tensor.strides)


def reshape(node: ops.Reshape, result: Tensor, x: Tensor) -> list[Step]:
    return [move(x.shape, Region(result, dense_strides(x.shape)), whole(x))]


def transpose(node: ops.Transpose, result: Tensor, x: Tensor) -> list[Step]:
    return [move(result.shape, whole(result), Region(x, [x.strides[axis] for axis in node.perm]))]


def broadcast_to(node: ops.BroadcastTo, result: Tensor, x: Tensor) -> list[Step]:
    return [move(result.shape, whole(result), Region(x, x.broadcast_strides(len(result.shape))))]


def pad(node: ops.Pad, result: Tensor, x: Tensor) -> list[Step]:
    return surround(result, x, [before for before, _ in node.padding], node.value)


def surround(result: Tensor, x: Tensor, corner: Sequence[int], value: float) -> list[Step]:
    """Put x at these coordinates of the result, and the value everywhere else."""
    offset = sum([index * stride for index, stride in zip(corner, result.strides, strict=True)])
    return [
        fill(result.shape, whole(result), value),
        move(x.shape, Region(result, result.strides, offset), whole(x)),
    ]
