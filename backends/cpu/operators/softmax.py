"""Softmax. The lanes of a vector are neighbouring rows, so nothing is summed across them."""

import math
from functools import partial
from typing import Any

from ....graph import ops
from ..simd.control import State, cover, fold, repeat, widest
from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import Codec, View, shifted
from ..step import Operand, Step
from ..tensor import Tensor
from .movement import Region, move, whole
from .sweep import at, dimensions, in_plane, planes

LANES = 8
_WHOLE = 1.5 * 2**23  # adding it rounds to a whole number, which the low bits then spell out
_LN2 = (0.693359375, math.log(2) - 0.693359375)  # the first part is so short that its multiples are exact


def _exp(d: Value) -> Value:
    """For d ≤ 0, as 2^k·exp(r) with |r| ≤ ln(2)/2. LLVM's own would call the C library for each lane."""
    d = (d < -104).where(d.like(-104), d)  # the result is 0 from there on, and NaN stays
    rounded = d * math.log2(math.e) + _WHOLE
    k = rounded - _WHOLE
    r, series = d - k * _LN2[0] - k * _LN2[1], d.like(0)
    for power in reversed(range(8)):
        series = series.math("fmuladd", r, r.like(1 / math.factorial(power)))
    # In two steps, since 2^k may be subnormal.
    return series * ((rounded.bits() + (127 + 64)) << 23).reinterpret("float32") * 2.0**-64


def _rows(views: tuple[View, ...], axis: tuple[Value, ...], lanes: int, x: Value) -> None:
    to, source = (shifted(view, x * view.strides[0]) for view in views)
    length, to_stride, from_stride = axis
    start = length.like(0)

    def element(index: Value) -> Value:
        return source.load(index * from_stride, lanes)

    def greater(index: Value, top: Value) -> State:
        return (top.maximum(element(index)),)

    (top,) = fold(start, length, 1, greater, element(start))
    (total,) = fold(start, length, 1, lambda index, total: (total + _exp(element(index) - top),), top.like(0))
    repeat(length, lambda index: to.store(index * to_stride, _exp(element(index) - top) / total))


@staged
def _line_of_rows(views: tuple[View, View], axis: Any, width: Any) -> None:
    dense = views[0].strides[0].equals(1) & views[1].strides[0].equals(1)
    for lanes in widest(width, dense, (LANES,)):
        cover(width, lanes, partial(_rows, views, axis, lanes))


def softmax_rows(call: Any) -> None:
    """The window is `sweep`'s, over every axis but that of the softmax."""
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, axis), _ = call[0]
    for z in range(z_start, z_end):
        for y in range(y_start, y_end):
            _line_of_rows(at(in_plane(tensors, outer, z), x_start, y), axis, x_end - x_start)


def softmax(node: ops.Softmax, result: Tensor, x: Tensor) -> list[Step]:
    length = x.shape[node.axis]
    rows = math.prod(x.shape) // length
    if math.prod(x.shape[node.axis + 1 :]) > 1 or rows < LANES:
        return [_along(node.axis, result, x)]
    # Along the innermost axis, rows are no neighbours until they are transposed.
    before, after = Tensor(x.dtype, (length, rows)), Tensor(x.dtype, (length, rows))
    strides = [max(stride // length, 1) for stride in result.strides]
    strides[node.axis] = rows
    return [
        move(x.shape, Region(before, strides), whole(x)),
        _along(0, after, before),
        move(x.shape, whole(result), Region(after, strides)),
    ]


def _along(axis: int, result: Tensor, x: Tensor) -> Step:
    others = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    extents, outer, (to, source) = planes(dimensions(others, result.strides, x.strides))
    codec, length = Codec(x.dtype, "float32", LANES), x.shape[axis]
    operands = Operand(result, codec, to), Operand(x, codec, source)
    parameters = outer, (length, result.strides[axis], x.strides[axis])
    return Step(softmax_rows, extents, operands, parameters, cost=3 * length)
