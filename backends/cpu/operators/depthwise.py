"""The convolution kernel for groups of one channel, whose matrices are too thin for `matmul`.

It reads each patch where it lies. Its window is `sweep`'s.
"""

from functools import partial
from typing import Any, NamedTuple

from ..simd.control import State, choose, cover, fold, repeat, widest
from ..simd.staging import staged
from ..simd.values import Value
from ..simd.views import View, shifted
from .sweep import at, in_plane, load_along_row, rows_are_dense


class Patch(NamedTuple):
    height: Any
    width: Any
    y_step: Any  # between the taps in x
    x_step: Any
    row_step: Any  # between the rows of the reshaped weights
    has_bias: Any


def _convolve_row(views: tuple[View, ...], patch: Patch, width: Value, lanes: int, y: Value) -> None:
    def convolve(x: Value) -> None:
        to, source, matrix = at(views, x, y)
        zero = x.like(0)

        def weights(row: Value) -> Value:
            return load_along_row(shifted(matrix, row * patch.row_step), zero, lanes)

        def add_tap(j: Value, i: Value, total: Value) -> State:
            taps = load_along_row(shifted(source, j * patch.y_step + i * patch.x_step), zero, lanes)
            return (taps.math("fmuladd", weights(j * patch.width + i), total),)

        def add_row(j: Value, total: Value) -> State:
            return fold(zero, patch.width, 1, partial(add_tap, j), total)

        nothing = x.constant(0, "float32", lanes)
        bias = choose(patch.has_bias.equals(1), lambda: weights(patch.height * patch.width), lambda: nothing)
        to.store(zero, *fold(zero, patch.height, 1, add_row, bias))

    cover(width, lanes, convolve)


@staged
def _convolve_plane(views: tuple[View, ...], patch: Patch, width: Any, height: Any) -> None:
    for lanes in widest(width, rows_are_dense(views), (32, 16, 8)):
        repeat(height, partial(_convolve_row, views, patch, width, lanes))


def depthwise(call: Any) -> None:
    ((x_start, x_end), (y_start, y_end), (z_start, z_end)), tensors, (outer, patch), _ = call[0]
    for z in range(z_start, z_end):
        _convolve_plane(
            at(in_plane(tensors, outer, z), x_start, y_start), patch, x_end - x_start, y_end - y_start
        )
