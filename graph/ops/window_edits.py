"""Other windows along one axis, for shrinking and explaining. Each comes with where its data starts."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from .attributes import nearby, smaller
from .window_axis import WindowAxis

Slide = tuple[WindowAxis, int]

_LEAST = {"size": 1, "stride": 1, "before": 0, "after": 0, "dilation": 1}
_SMALL = sorted(
    [WindowAxis(*fields) for fields in product((1, 2, 3), (1, 2, 3), (1, 2, 3), range(3), range(3), (1, 2))],
    key=sum,
)
_SMALL = [x for x in _SMALL if x.span <= min(3, x.padded) and max(x.before, x.after, x.dilation - 1) < x.span]
_SMALL = [x for x in _SMALL if x.extent == 1 or (sum(x) <= 9 and x.stride < 3)]


def only_windows(axis: WindowAxis, first: int, count: int) -> Slide:
    """The axis cut to a run of its windows, each of which still sees what it saw, or grown to have more."""
    if count > axis.windows:
        return axis._replace(extent=axis.extent + (count - axis.windows) * axis.stride), 0
    begin = first * axis.stride - axis.before
    end = min(begin + (count - 1) * axis.stride + axis.span, axis.extent + axis.after)
    start, stop = max(begin, 0), min(end, axis.extent)
    return axis._replace(extent=stop - start, before=start - begin, after=end - stop), start


def other_windows(axes: Sequence[WindowAxis], bold: bool) -> Iterator[list[Slide]]:
    """One axis changes, or all do alike, for faults that need the window to stay square."""
    kept = [(axis, 0) for axis in axes]
    for index, axis in reversed(list(enumerate(axes))):
        for slide in _others(axis, bold):
            yield [*kept[:index], slide, *kept[index + 1 :]]
    busiest = max(axes, key=sum)
    alike = len({axis[1:] for axis in axes}) == 1
    yield from ([slide] * len(axes) for slide in _others(busiest, bold) if alike and len(axes) > 1)
    yield [(busiest, 0)] * len(axes)
    yield [(axis._replace(before=0, after=0), 0) for axis in axes]
    yield [(WindowAxis(axis.extent), 0) for axis in axes]
    if bold:  # the smallest windows of all let one fault end at one case
        volume = math.prod([axis.size for axis in axes])
        for window in (WindowAxis(volume, volume), WindowAxis(math.prod([x.extent for x in axes])), *_SMALL):
            yield from _on_one_axis(window, len(axes))


@lru_cache(2**10)
def _on_one_axis(window: WindowAxis, rank: int) -> list[list[Slide]]:
    return [[(window if axis == busy else WindowAxis(1), 0) for axis in range(rank)] for busy in range(rank)][
        ::-1
    ]


@lru_cache(2**10)
def _others(axis: WindowAxis, bold: bool) -> list[Slide]:
    return list(dict.fromkeys(_changed(axis, bold)))


def _changed(axis: WindowAxis, bold: bool) -> Iterator[Slide]:
    if bold:
        yield from ((WindowAxis(1), start) for start in (0, axis.extent - 1))
    yield axis._replace(extent=axis.padded, before=0, after=0), -axis.before
    for field, least in _LEAST.items():
        for number in (smaller if bold else nearby)(getattr(axis, field), least):
            change: dict[str, Any] = {field: number}
            other = axis._replace(**change)
            # The data makes up for the change, so that there are as many windows.
            reach = [(axis.windows - 1) * x.stride + x.span - x.before - x.after for x in (axis, other)]
            gained = reach[1] - reach[0]
            starts = dict.fromkeys([0, -gained * bold])
            yield from ((other._replace(extent=axis.extent + gained), start) for start in starts if gained)
            yield other, 0
            if field == "size":  # or the padding does
                yield other._replace(before=max(0, axis.before + gained)), 0
                yield other._replace(after=max(0, axis.after + gained)), 0
    yield axis._replace(before=axis.after, after=axis.before), 0
    yield axis._replace(before=max(axis.before, axis.after), after=max(axis.before, axis.after)), 0
    for extent in smaller(axis.extent)[: 3 * bold]:  # padding takes the place of data
        lost = axis.extent - extent
        for before in dict.fromkeys([0, lost, lost // 2]):
            yield (
                axis._replace(extent=extent, before=axis.before + before, after=axis.after + lost - before),
                before,
            )
