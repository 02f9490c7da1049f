"""Where a pool's windows lie.

The execution window is (channels, output columns, output rows, planes). The planes are (output depth,
channels, batch), and the channels count in just one of the two places. Strides are (channel, x, y, z) and
then those of the planes.
"""

from typing import Any, NamedTuple

from ...simd.control import choose
from ...simd.staging import staged
from ...simd.values import Value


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
    counted: Any  # this axis's factor in an average's divisor


@staged
def taps(axis: Axis, output: Any) -> Taps:
    start, dilation = output * axis.stride - axis.before, axis.dilation

    def taps_before(position: Value) -> Value:
        distance = (position - start).at_least(0)
        return choose(dilation.equals(1), lambda: distance, lambda: (distance + dilation - 1) / dilation)

    skipped = taps_before(start.like(0))
    count = taps_before(axis.extent).at_most(axis.size) - skipped
    counted = (start + axis.size).at_most(axis.counted_end) - start.at_least(axis.counted_start)
    return Taps(start + skipped * dilation, count, counted)


@staged
def offset_of(strides: Any, c: Any, x: Any, y: Any, z: Any) -> Any:
    return c * strides[0] + x * strides[1] + y * strides[2] + z * strides[3]
