"""The general pooling kernel, which takes two passes for each output row.

It reduces the input rows under the output row to one line, and then pools along that line. The line is dense
and carries its own padding, so both passes are vector loops in either layout, with no test for a border.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...simd.control import State, choose, cover, fold, repeat, widest, with_narrow_tail
from ...simd.staging import staged
from ...simd.values import Value
from ...simd.views import Codec, View, allocate, release, shifted
from ..sweep import in_plane
from .geometry import Axis, offset_of, taps
from .reductions import finish, merge, neutral, reciprocal, term

BLOCK = 2048  # elements; a block of lines stays in the first-level cache


class Runs(NamedTuple):
    """What a pass goes through: runs of elements, which are `stride` apart where it reads them."""

    count: Any
    length: Any
    stride: Any
    from_step: Any  # from one run to the next
    to_step: Any


def vector_widths(codec: Codec) -> list[int]:
    return [codec.lanes >> halvings for halvings in range(4)]


def _for_vectors(runs: Runs, dense: Value, to: View, source: View, compute: Callable[..., Value]) -> None:
    """Store `compute(lanes, run, offset, the source moved there)` all over the runs."""

    def do_run(lanes: int, start: Value, length: Value, run: Value) -> None:
        result, first = shifted(to, run * runs.to_step), shifted(source, run * runs.from_step)

        def do_vector(offset: Value) -> None:
            offset += start
            result.store(offset, compute(lanes, run, offset, shifted(first, offset * runs.stride)))

        cover(length, lanes, do_vector)

    def do_piece(start: Value, length: Value) -> None:
        for lanes in widest(length, dense, widths):
            repeat(runs.count, partial(do_run, lanes, start, length))

    widths = vector_widths(to.codec)
    with_narrow_tail(runs.length, dense, widths[:3], do_piece)


@staged
def _reduce_rows(kind: str, lines: View, source: View, runs: Runs, rows: Any, slices: Any) -> None:
    """`rows` and `slices` are each a count of taps and the offset between them."""
    (row_count, row_step), (slice_count, slice_step) = rows, slices
    zero, one = row_count.like(0), row_count.like(1)

    def compute(lanes: int, run: Value, offset: Value, first: View) -> Value:
        def tap(_: Value, total: Value, at: Value, row: Value) -> State:
            wraps = row.equals(row_count)
            at += wraps.where(slice_step - (row_count - 1) * row_step, row_step)
            return merge(kind, total, term(kind, first, at, lanes)), at, wraps.where(one, row + 1)

        return fold(one, row_count * slice_count, 1, tap, term(kind, first, zero, lanes), zero, one)[0]

    _for_vectors(runs, runs.stride.equals(1), lines, source, compute)


@staged
def _reduce_lines(kind: str, to: View, lines: View, runs: Runs, columns: Any, divisors: Any) -> None:
    """`columns` is the count of taps and the offset between them.

    `divisors` is the columns' reciprocals, 1 if the lanes are columns, and the other axes' factor.
    """
    (count, step), (by_column, along_x, counted) = columns, divisors
    by_row = reciprocal(counted)

    def compute(lanes: int, run: Value, offset: Value, first: View) -> Value:
        def tap(spacing: int, at: Value) -> Value:
            elements = first.read(at, spacing * lanes)
            return elements.even_lanes() if spacing == 2 else elements

        def reduce(spacing: int) -> Value:
            start = tap(spacing, step.like(0))
            return fold(step, count * step, step, lambda at, t: (merge(kind, t, tap(spacing, at)),), start)[0]

        def share() -> Value:
            return choose(
                along_x.equals(1),
                lambda: by_column.read(offset, lanes) * by_row,
                lambda: (by_column.read(run) * by_row).splat(lanes),
            )

        total = choose(runs.stride.equals(1), lambda: reduce(1), lambda: reduce(2)) if lanes else reduce(1)
        return finish(kind, total, share)

    _for_vectors(runs, runs.stride <= 2, to, lines, compute)


@staged
def _blank_lines(kind: str, like: View, count: Any) -> View:
    """Scratch memory full of the value that changes no result, with a vector to spare."""
    lanes, scratch = like.codec.lanes, allocate(like, count + like.codec.lanes)
    blank = count.constant(neutral(kind, like.codec.element), like.codec.element, lanes)
    fold(count.like(0), count, lanes, lambda offset: scratch.store(offset, blank))
    return scratch


@staged
def _reciprocals(like: View, axis: Axis, start: Any, count: Any) -> View:
    table = allocate(like._replace(codec=Codec("float32", "float32", 0)), count)
    repeat(count, lambda i: table.store(i, reciprocal(taps(axis, start + i).counted)))
    return table


def pool_rows(call: Any) -> None:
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
    last_whole = (y_axis.extent + y_axis.before - y_axis.size * y_axis.dilation) // y_axis.stride
    lines = _blank_lines(kind, tensors[1], min(block, y_end - y_start) * pitch)
    reciprocals = _reciprocals(lines, x_axis, x_start, columns)

    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z, row = taps(z_axis, plane % outer[0]), y_start
        while row < y_end:
            y = taps(y_axis, row)
            rows = max(1, min(block, y_end - row, last_whole + 1 - row)) if y.count == y_axis.size else 1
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
                shifted(source, offset_of(source.strides, c_start, first, y.first, z.first)),
                down,
                (y.count, y_axis.dilation * from_y),
                (z.count, z_axis.dilation * from_z),
            )
            _reduce_lines(
                kind,
                shifted(to, offset_of(to.strides, c_start, x_start, row, 0)),
                lines,
                across,
                (x_axis.size, x_axis.dilation * channels),
                (reciprocals, to_x, y.counted * z.counted),
            )
            row += rows
    release(reciprocals)
    release(lines)
