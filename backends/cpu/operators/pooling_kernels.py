"""The pooling kernels. One- and two-dimensional pools run as three-dimensional ones.

Their window is (channels, output columns, output rows, planes), where the planes are (output depth, channels,
batch) and the channels count in just one of the two places. Strides are (channel, x, y, z, *of the planes).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..simd.control import State, choose, cover, fold, repeat, widest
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


def _term(kind: str, source: View, offset: Value, lanes: int) -> Value:
    elements = source._replace(scale=source.scale.like(1)).load(
        offset, lanes
    )  # the destination's scale is in codes too
    return elements * elements if kind == "l2" else elements


def _merge(kind: str, total: Value, part: Value) -> Value:
    return part.maximum(total) if kind == "max" else total + part


def _finish(kind: str, total: Value, reciprocal: Callable[[], Value]) -> Value:
    if kind == "max":
        return total
    mean = total * reciprocal()
    return mean.math("sqrt") if kind == "l2" else mean


def _reciprocal(count: Value) -> Value:
    return count.constant(1, "float32") / count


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
    repeat(count, lambda i: table.store(i, _reciprocal(_taps(axis, start + i).counted)))
    return table


class Runs(NamedTuple):
    """What a pass goes through: runs of elements, which are `stride` apart where it reads them."""

    count: Any
    length: Any
    stride: Any
    from_step: Any  # from one run to the next
    to_step: Any


def _for_vectors(runs: Runs, dense: Value, to: View, source: View, compute: Callable[..., Value]) -> None:
    """Store `compute(lanes, run, offset, the source moved there)` all over the runs."""

    def do_run(lanes: int, run: Value) -> None:
        result, start = shifted(to, run * runs.to_step), shifted(source, run * runs.from_step)
        cover(
            runs.length,
            lanes,
            lambda i: result.store(i, compute(lanes, run, i, shifted(start, i * runs.stride))),
        )

    for lanes in widest(runs.length, dense, [to.codec.lanes >> halvings for halvings in range(4)]):
        repeat(runs.count, partial(do_run, lanes))


@staged
def _reduce_rows(kind: str, lines: View, source: View, runs: Runs, rows: Any, slices: Any) -> None:
    """`rows` and `slices` are each a count of taps and the offset between them."""
    (row_count, row_step), (slice_count, slice_step) = rows, slices
    zero, one = row_count.like(0), row_count.like(1)

    def compute(lanes: int, run: Value, offset: Value, first: View) -> Value:
        def tap(_: Value, total: Value, at: Value, row: Value) -> State:
            wraps = row.equals(row_count)
            at += wraps.where(slice_step - (row_count - 1) * row_step, row_step)
            return _merge(kind, total, _term(kind, first, at, lanes)), at, wraps.where(one, row + 1)

        return fold(one, row_count * slice_count, 1, tap, _term(kind, first, zero, lanes), zero, one)[0]

    _for_vectors(runs, runs.stride.equals(1), lines, source, compute)


@staged
def _reduce_lines(kind: str, to: View, lines: View, runs: Runs, columns: Any, divisors: Any) -> None:
    (count, step), (reciprocals, along_x, counted) = columns, divisors
    share = _reciprocal(counted)

    def compute(lanes: int, run: Value, offset: Value, first: View) -> Value:
        def total(spacing: int) -> Value:
            def tap(at: Value) -> Value:
                elements = first.read(at, spacing * lanes)
                return elements.shuffle(range(0, elements.lanes, 2)) if spacing == 2 else elements

            return fold(
                step, count * step, step, lambda at, total: (_merge(kind, total, tap(at)),), tap(step.like(0))
            )[0]

        def reciprocal() -> Value:
            return choose(
                along_x.equals(1),
                lambda: reciprocals.read(offset, lanes) * share,
                lambda: (reciprocals.read(run) * share).splat(lanes),
            )

        return _finish(
            kind,
            choose(runs.stride.equals(1), lambda: total(1), lambda: total(2)) if lanes else total(1),
            reciprocal,
        )

    _for_vectors(runs, runs.stride <= 2, to, lines, compute)


def pool_rows(call: Any) -> None:
    """For each output row, reduce the input rows under it to one line, and then pool along that line.

    The line is dense and carries its own padding, so both passes are vector loops in either layout.
    """
    window, tensors, (x_axis, y_axis, z_axis, outer), kind = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    to_x, to_y = tensors[0].strides[1:3]
    from_c, from_x, from_y, from_z = tensors[1].strides[:4]
    channels, columns, along_x = c_end - c_start, x_end - x_start, to_x == 1

    line_start = x_start * x_axis.stride - x_axis.before
    line_end = line_start + (columns - 1) * x_axis.stride + (x_axis.size - 1) * x_axis.dilation + 1
    first, last = max(line_start, 0), min(line_end, x_axis.extent)
    pitch = (line_end - line_start) * channels
    # Rows without channels are short, so those whose windows are alike go through each pass together.
    block = BLOCK // pitch + 1 if along_x else 1
    alike_end = min(
        y_end, (y_axis.extent + y_axis.before - y_axis.size * y_axis.dilation) // y_axis.stride + 1
    )
    lines = _padding(kind, tensors[1], min(block, y_end - y_start) * pitch)
    reciprocals = _reciprocals(lines, x_axis, x_start, columns)

    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z, row = _taps(z_axis, plane % outer[0]), y_start
        while row < y_end:
            y = _taps(y_axis, row)
            rows = max(1, min(block, alike_end - row)) if y.count == y_axis.size else 1
            if along_x:
                down = Runs(rows, last - first, from_x, y_axis.stride * from_y, pitch)
                across = Runs(rows, columns, x_axis.stride, pitch, to_y)
            else:
                dense = from_x == channels * from_c
                runs, length = (1, (last - first) * channels) if dense else (last - first, channels)
                down = Runs(runs, length, from_c, from_x, channels)
                across = Runs(columns, channels, 1, x_axis.stride * channels, to_x)
            _reduce_rows(
                kind,
                shifted(lines, (first - line_start) * channels),
                shifted(source, _offset(source.strides, c_start, first, y.first, z.first)),
                down,
                (y.count, y_axis.dilation * from_y),
                (z.count, z_axis.dilation * from_z),
            )
            _reduce_lines(
                kind,
                shifted(to, _offset(to.strides, c_start, x_start, row, 0)),
                lines,
                across,
                (x_axis.size, x_axis.dilation * channels),
                (reciprocals, to_x, y.counted * z.counted),
            )
            row += rows
    release(reciprocals)
    release(lines)


@staged
def _reduce_plane(kind: str, plane: View, size: Any) -> Value:
    lanes = plane.codec.lanes

    def terms(offset: Value) -> Value:
        return _term(kind, plane, offset, lanes)

    # The first vector gives only the elements that the whole vectors after it leave over.
    total, spare = terms(size.like(0)), ((size - 1) & (lanes - 1)) + 1
    if kind != "max":
        total = (total.lane_numbers() < spare).where(total, 0)
    (total,) = fold(spare, size, lanes, lambda offset, total: (_merge(kind, total, terms(offset)),), total)
    while total.lanes > 1:
        total = _merge(kind, *total.halves())
    return _finish(kind, total.first_lane(), lambda: _reciprocal(size))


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
