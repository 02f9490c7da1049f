"""The pooling kernels. One- and two-dimensional pools run as three-dimensional ones.

Their window is (channels, output columns, output rows, planes), where the planes are (output depth, channels,
batch) and the channels count in just one of the two places. Strides are (channel, x, y, z, *of the planes).
"""

import math
from typing import Any, NamedTuple

from ..simd.control import State, choose, cover, fold
from ..simd.staging import staged
from ..simd.values import Value, bits_of
from ..simd.views import Codec, View, allocate, load, release, shifted, store
from .sweep import in_plane

BLOCK = 2048  # elements; a block of lines stays in the first-level cache


class Axis(NamedTuple):
    extent: Any
    size: Any
    stride: Any
    before: Any
    dilation: Any
    counted_start: Any  # the positions that an average divides by
    counted_end: Any


class Taps(NamedTuple):
    """The real positions in one output's window, along one axis."""

    first: Any
    count: Any
    counted: Any


@staged
def _taps(axis: Axis, output: Any) -> Taps:
    start = output * axis.stride - axis.before
    end = start + axis.size * axis.dilation

    def steps(distance: Value) -> Value:
        distance = distance.at_least(0)
        return choose(
            axis.dilation.equals(1), lambda: distance, lambda: (distance + axis.dilation - 1) / axis.dilation
        )

    skipped = steps(start * -1)
    count = steps(axis.extent - start).at_most(axis.size) - skipped
    return Taps(
        start + skipped * axis.dilation,
        count,
        end.at_most(axis.counted_end) - start.at_least(axis.counted_start),
    )


def _neutral(kind: str, element: str) -> float:
    if kind != "max":
        return 0
    return -math.inf if element.startswith("float") else -(1 << bits_of(element) - 1)


def _term(kind: str, elements: Value) -> Value:
    return elements * elements if kind == "l2" else elements


def _merge(kind: str, total: Value, part: Value) -> Value:
    return part.maximum(total) if kind == "max" else total + part


def _finish(kind: str, total: Value, reciprocal: Value) -> Value:
    if kind == "max":
        return total
    return (total * reciprocal).math("sqrt") if kind == "l2" else total * reciprocal


def _reciprocal(count: Value) -> Value:
    return count.constant(1, "float32") / count


def _widths(view: View) -> list[int]:
    return [view.codec.lanes >> halvings for halvings in range(4)]


@staged
def _padding(kind: str, like: View, count: Any) -> View:
    """Scratch memory, full of the value that changes no result."""
    lanes, scratch = like.codec.lanes, allocate(like, count + like.codec.lanes)
    neutral = count.constant(_neutral(kind, like.codec.element), like.codec.element, lanes)
    fold(count.like(0), count, lanes, lambda offset: scratch.store(offset, neutral))
    return scratch


@staged
def _reciprocals(like: View, axis: Axis, start: Any, count: Any) -> View:
    table = allocate(like._replace(codec=Codec("float32", "float32", 0)), count)
    fold(count.like(0), count, 1, lambda i: table.store(i, _reciprocal(_taps(axis, start + i).counted)))
    return table


@staged
def _reduce_rows(
    kind: str, line: View, source: View, length: Any, stride: Any, rows: Any, slices: Any
) -> None:
    """`rows` and `slices` are each a count of taps and the offset between them."""
    (row_count, row_step), (slice_count, slice_step) = rows, slices

    def reduce(offset: Value, lanes: int) -> None:
        first = shifted(source, offset if lanes else offset * stride)

        def tap(_: Value, total: Value, at: Value, row: Value) -> State:
            wraps = row.equals(row_count)
            at += wraps.where(slice_step - (row_count - 1) * row_step, row_step)
            return (
                _merge(kind, total, _term(kind, first.load(at, lanes))),
                at,
                wraps.where(row.like(1), row + 1),
            )

        zero, one = offset.like(0), offset.like(1)
        total = _term(kind, first.load(zero, lanes))
        line.store(offset, fold(one, row_count * slice_count, 1, tap, total, zero, one)[0])

    cover(length, stride.equals(1), _widths(line), reduce)


@staged
def _reduce_line(kind: str, to: View, line: View, length: Any, stride: Any, taps: Any, divisors: Any) -> None:
    count, step = taps
    reciprocals, varies, counted = divisors
    share = _reciprocal(counted)

    def reduce(offset: Value, lanes: int) -> None:
        first = shifted(line, offset * stride)

        def total(spacing: int) -> Value:
            def tap(at: Value) -> Value:
                elements = first.read(at, spacing * lanes)
                return elements.shuffle(range(0, elements.lanes, 2)) if spacing == 2 else elements

            return fold(
                step, count * step, step, lambda at, total: (_merge(kind, total, tap(at)),), tap(step.like(0))
            )[0]

        result = choose(stride.equals(1), lambda: total(1), lambda: total(2)) if lanes else total(1)
        if kind != "max":
            reciprocal = choose(
                varies.equals(1),
                lambda: reciprocals.read(offset, lanes) * share,
                lambda: (reciprocals.read(offset.like(0)) * share).splat(lanes),
            )
            result = _finish(kind, result, reciprocal)
        to.store(offset, result)

    cover(length, stride <= 2, _widths(line), reduce)


def pool_rows(call: Any) -> None:
    """For each output row, reduce the input rows under it to one line, and then pool along that line.

    The line is dense and carries its own padding, so both passes are vector loops in either layout.
    """
    window, tensors, (x_axis, y_axis, z_axis, outer), kind = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    to_x, to_y = tensors[0].strides[1:3]
    from_c, from_x, from_y, from_z = tensors[1].strides[:4]
    channels, columns = c_end - c_start, x_end - x_start

    line_start = x_start * x_axis.stride - x_axis.before
    line_end = line_start + (columns - 1) * x_axis.stride + (x_axis.size - 1) * x_axis.dilation + 1
    first, last = max(line_start, 0), min(line_end, x_axis.extent)
    pitch = (line_end - line_start) * channels
    block = min(BLOCK // pitch + 1, y_end - y_start)
    lines = _padding(kind, tensors[1], block * pitch)
    reciprocals = _reciprocals(lines, x_axis, x_start, columns)

    # Each pass goes through runs of evenly spaced elements.
    if channels == 1:
        in_runs, in_length, in_stride = 1, last - first, from_x
    elif from_x == channels * from_c:
        in_runs, in_length, in_stride = 1, (last - first) * channels, from_c
    else:
        in_runs, in_length, in_stride = last - first, channels, from_c
    if to_x == 1:
        out_runs, out_length, out_stride = 1, columns, x_axis.stride
    else:
        out_runs, out_length, out_stride = columns, channels, 1

    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z = _taps(z_axis, plane % outer[0])
        for top in range(y_start, y_end, block):
            bottom = min(top + block, y_end)
            for row in range(top, bottom):
                y = _taps(y_axis, row)
                for run in range(in_runs):
                    line = shifted(lines, (row - top) * pitch + (first - line_start + run) * channels)
                    under = shifted(
                        source,
                        c_start * from_c + (first + run) * from_x + y.first * from_y + z.first * from_z,
                    )
                    rows, slices = (y.count, y_axis.dilation * from_y), (z.count, z_axis.dilation * from_z)
                    _reduce_rows(kind, line, under, in_length, in_stride, rows, slices)
            for row in range(top, bottom):
                counted = z.counted * _taps(y_axis, row).counted
                for run in range(out_runs):
                    line = shifted(lines, (row - top) * pitch + run * x_axis.stride * channels)
                    result = shifted(to, c_start + (x_start + run) * to_x + row * to_y)
                    taps, divisors = (
                        (x_axis.size, x_axis.dilation * channels),
                        (shifted(reciprocals, run), to_x, counted),
                    )
                    _reduce_line(kind, result, line, out_length, out_stride, taps, divisors)
    release(reciprocals)
    release(lines)


@staged
def _reduce_plane(kind: str, plane: View, size: Any) -> Value:
    lanes = plane.codec.lanes

    def terms(offset: Value) -> Value:
        return _term(kind, plane.load(offset, lanes))

    # The first vector gives only the elements that the whole vectors after it leave over.
    total, spare = terms(size.like(0)), ((size - 1) & (lanes - 1)) + 1
    if kind != "max":
        total = (total.lane_numbers() < spare).where(total, 0)
    (total,) = fold(spare, size, lanes, lambda offset, total: (_merge(kind, total, terms(offset)),), total)
    while total.lanes > 1:
        total = _merge(kind, *total.halves())
    return _finish(kind, total.lane(0), _reciprocal(size))


def pool_planes(call: Any) -> None:
    """Global pooling of dense planes that fill a vector. The window is (channels, batch)."""
    ((c_start, c_end), (n_start, n_end)), (to, source), ((size,),), kind = call[0]
    for n in range(n_start, n_end):
        for c in range(c_start, c_end):
            plane = shifted(source, c * source.strides[0] + n * source.strides[1])
            store(to, c + n * to.strides[1], _reduce_plane(kind, plane, size))


@staged
def _offset(strides: Any, c: Any, x: Any, y: Any, z: Any) -> Any:
    return c * strides[0] + x * strides[1] + y * strides[2] + z * strides[3]


def pool_indices(call: Any) -> None:
    """`item` has the strides of a dense batch item, in which offsets are indices."""
    window, tensors, (x_axis, y_axis, z_axis, outer, item), _ = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z = _taps(z_axis, plane % outer[0])
        for row in range(y_start, y_end):
            y = _taps(y_axis, row)
            for column in range(x_start, x_end):
                x = _taps(x_axis, column)
                for c in range(c_start, c_end):
                    index = _offset(item, c, x.first, y.first, z.first)
                    best = load(source, _offset(source.strides, c, x.first, y.first, z.first))
                    for k in range(z.count):
                        for j in range(y.count):
                            for i in range(x.count):
                                at = (
                                    x.first + i * x_axis.dilation,
                                    y.first + j * y_axis.dilation,
                                    z.first + k * z_axis.dilation,
                                )
                                value = load(source, _offset(source.strides, c, *at))
                                if value > best or value != value:
                                    best, index = value, _offset(item, c, *at)
                    store(to, _offset(to.strides, c, column, row, 0), index)
