"""Ops that only move data. Each is a copy between two sets of strides."""

from collections.abc import Sequence

from msgspec import Struct

from ....graph import ops
from ....graph.tensor import Shape
from ..step import Operand, Step
from ..tensor import Tensor, dense_strides
from .codecs import BITS
from .sweep import dimensions, planes, sweep
from .tiles import transpose_tiles


class Region(Struct, gc=False):
    """Elements of a tensor, under other strides than its own."""

    tensor: Tensor
    strides: Sequence[int]
    offset: int = 0


def move(shape: Shape, to: Region, source: Region) -> Step:
    table = dimensions(shape, to.strides, source.strides)
    dense_in_source = [index for index, (_, _, stride) in enumerate(table) if stride == 1]
    transposes = table[0][1] == 1 and table[0][2] > 1 and bool(dense_in_source)
    if transposes:
        table.insert(1, table.pop(dense_in_source[0]))
    extents, outer, (to_strides, from_strides) = planes(table)
    bits = BITS[to.tensor.dtype]
    operands = (
        Operand(to.tensor, bits, to_strides, to.offset),
        Operand(source.tensor, bits, from_strides, source.offset),
    )
    if transposes:
        return Step(transpose_tiles, extents, operands, (outer,))
    return Step(sweep, extents, operands, (outer, (0,)), "copy")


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


def concat(node: ops.Concat, result: Tensor, *parts: Tensor) -> list[Step]:
    steps, offset = [], 0
    for part in parts:
        steps.append(move(part.shape, Region(result, result.strides, offset), whole(part)))
        offset += part.shape[node.axis] * result.strides[node.axis]
    return steps


def surround(result: Tensor, x: Tensor, corner: Sequence[int], value: float) -> list[Step]:
    """Put x at these coordinates of the result, and the value everywhere else."""
    offset = sum([index * stride for index, stride in zip(corner, result.strides, strict=True)])
    return [
        fill(result.shape, whole(result), value),
        move(x.shape, Region(result, result.strides, offset), whole(x)),
    ]
