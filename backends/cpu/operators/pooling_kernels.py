"""The pooling kernels. One- and two-dimensional pools run as three-dimensional ones.

Their window is (channels, output columns, output rows, planes), and the planes are (output depth, channels,
batch). The channels count in the first dimension if they are innermost, and among the planes if not.
"""

import math
from typing import Any, NamedTuple

from ..simd.staging import staged
from ..simd.values import Value, bits_of, by_lane, choose
from ..simd.views import View, allocate, lanes_of, load, load_one, release, shifted, store, store_one
from .sweep import in_plane


class Axis(NamedTuple):
    extent: Any
    span: Any
    stride: Any
    before: Any
    dilation: Any
    counted_start: Any  # the positions that an average divides by
    counted_end: Any


@staged
def _taps(axis: Axis, output: Any) -> Any:
    """Where the real positions of an output's window start and end, and its share of the divisor."""
    start = output * axis.stride - axis.before
    end = start + axis.span
    first = choose(start >= 0, lambda: start, lambda: (start % axis.dilation + axis.dilation) % axis.dilation)
    return first, end.at_most(axis.extent), end.at_most(axis.counted_end) - start.at_least(axis.counted_start)


def _neutral(kind: str, element: str) -> float:
    if kind != "max":
        return 0
    return -math.inf if element.startswith("float") else -(1 << bits_of(element) - 1)


@staged
def _empty(kind: str, view: View) -> Value:
    element, lanes = view.codec.element, view.codec.lanes
    blank: Value = view.address.constant(0, element, lanes)
    return blank.like(_neutral(kind, element))


@staged
def _merge(kind: str, total: Value, part: Value) -> Value:
    return part.maximum(total) if kind == "max" else total + part


@staged
def _take(kind: str, total: Value, elements: Value) -> Value:
    return elements.math("fmuladd", elements, total) if kind == "l2" else _merge(kind, total, elements)


@staged
def _finish(kind: str, total: Value, divisor: Value | float) -> Value:
    if kind == "max":
        return total
    return (total / divisor).math("sqrt") if kind == "l2" else total / divisor


@staged
def _allocate_divisors(like: View, count: Any) -> View:
    return allocate(like._replace(codec=type(like.codec)("float32", "float32", like.codec.lanes)), count)


@staged
def _divisor(divisors: View, column: Any, stride: Any, count: Any, share: Value) -> Value:
    return load(divisors, column, stride, count) * share


@staged
def _load_line(line: View, offset: Any, stride: Any, count: Any) -> Value:
    lanes = line.codec.lanes

    def sparse() -> Value:
        return choose(
            stride.equals(2),
            lambda: line.read(offset, 2 * lanes).shuffle(range(0, 2 * lanes, 2)),
            lambda: by_lane(line.codec.word, lanes, count, lambda lane: line.read(offset + lane * stride)),
        )

    return choose(stride.equals(1), lambda: line.read(offset, lanes), sparse)


def pool_rows(call: Any) -> None:
    """For each output row, reduce the input rows under it to one line, and then pool along that line.

    The line is dense and carries its own padding, so both passes are vector loops in either layout.
    """
    window, tensors, (x_axis, y_axis, z_axis, outer), kind = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    to_x, to_y = tensors[0].strides[1:3]
    from_c, from_x, from_y, from_z = tensors[1].strides[:4]
    channels, columns, lanes = c_end - c_start, x_end - x_start, lanes_of(tensors[1])

    line_start = x_start * x_axis.stride - x_axis.before
    line_end = line_start + (columns - 1) * x_axis.stride + x_axis.span
    first, last = max(line_start, 0), min(line_end, x_axis.extent)
    line = allocate(tensors[1], (line_end - line_start) * channels)
    for i in range(0, (line_end - line_start) * channels, lanes):
        store(line, i, _empty(kind, line), lanes)
    divisors = _allocate_divisors(line, columns)
    for x in range(columns):
        store_one(divisors, x, _taps(x_axis, x_start + x)[2])

    # Each pass goes through runs of elements that are evenly spaced.
    if channels == 1:
        in_runs, in_length, in_stride = 1, last - first, from_x
    elif from_x == channels * from_c:
        in_runs, in_length, in_stride = 1, (last - first) * channels, from_c
    else:
        in_runs, in_length, in_stride = last - first, channels, from_c
    if to_x == 1:
        out_runs, out_length, out_stride, along_x = 1, columns, x_axis.stride, 1
    else:
        out_runs, out_length, out_stride, along_x = columns, channels, 1, 0

    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        to, source = shifted(to, c_start + x_start * to_x), shifted(source, c_start * from_c + first * from_x)
        z_first, z_end, z_share = _taps(z_axis, plane % outer[0])
        for row in range(y_start, y_end):
            y_first, y_last, y_share = _taps(y_axis, row)
            for run in range(in_runs):
                for i in range(0, in_length, lanes):
                    count, total, z = min(lanes, in_length - i), _empty(kind, line), z_first
                    while z < z_end:
                        y = y_first
                        while y < y_last:
                            at = z * from_z + y * from_y + run * from_x + i * in_stride
                            total = _take(kind, total, load(source, at, in_stride, count))
                            y += y_axis.dilation
                        z += z_axis.dilation
                    store(line, (first - line_start + run) * channels + i, total, count)
            for run in range(out_runs):
                for i in range(0, out_length, lanes):
                    count, total, x = min(lanes, out_length - i), _empty(kind, line), 0
                    while x < x_axis.span:
                        at = (run * x_axis.stride + x) * channels + i * out_stride
                        total = _merge(kind, total, _load_line(line, at, out_stride, count))
                        x += x_axis.dilation
                    divisor = _divisor(divisors, run + i * along_x, along_x, count, z_share * y_share)
                    store(to, row * to_y + run * to_x + i, _finish(kind, total, divisor), count)
    release(divisors)
    release(line)


@staged
def _padded(kind: str, elements: Value, count: Any) -> Value:
    neutral = _neutral(kind, elements.element)
    return choose(count.equals(elements.lanes), lambda: elements, lambda: elements.first(count, neutral))


@staged
def _across_lanes(kind: str, total: Value) -> Value:
    while total.lanes > 1:
        total = _merge(kind, *total.halves())
    return total


def pool_planes(call: Any) -> None:
    """Global pooling of dense planes. The window is (channels, batch)."""
    ((c_start, c_end), (n_start, n_end)), (to, source), ((size,),), kind = call[0]
    lanes = lanes_of(source)
    for n in range(n_start, n_end):
        for c in range(c_start, c_end):
            total, plane = _empty(kind, source), c * source.strides[0] + n * source.strides[1]
            for i in range(0, size, lanes):
                count = min(lanes, size - i)
                total = _take(kind, total, _padded(kind, load(source, plane + i, 1, count), count))
            store_one(to, c + n * to.strides[1], _finish(kind, _across_lanes(kind, total), size))


def pool_indices(call: Any) -> None:
    """`item` has the strides of a dense batch item, in which offsets are indices."""
    window, tensors, (x_axis, y_axis, z_axis, outer, item), _ = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z_first, z_last, _z = _taps(z_axis, plane % outer[0])
        for row in range(y_start, y_end):
            y_first, y_last, _y = _taps(y_axis, row)
            for column in range(x_start, x_end):
                x_first, x_last, _x = _taps(x_axis, column)
                for c in range(c_start, c_end):
                    index = _offset(item, c, x_first, y_first, z_first)
                    best = load_one(source, _offset(source.strides, c, x_first, y_first, z_first))
                    for z in range(z_first, z_last, z_axis.dilation):
                        for y in range(y_first, y_last, y_axis.dilation):
                            for x in range(x_first, x_last, x_axis.dilation):
                                value = load_one(source, _offset(source.strides, c, x, y, z))
                                if value > best or value != value:
                                    best, index = value, _offset(item, c, x, y, z)
                    store_one(to, _offset(to.strides, c, column, row, 0), index)


@staged
def _offset(strides: Any, c: Any, x: Any, y: Any, z: Any) -> Any:
    return c * strides[0] + x * strides[1] + y * strides[2] + z * strides[3]
