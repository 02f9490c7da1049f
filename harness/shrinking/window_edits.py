"""Edits to pooling and convolution windows, made together with the extents that they slide over."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...graph import ops
from ...graph.ops import LAYOUTS, Layout, WindowAxis
from ...graph.ops.sliding import join_shape, layout_perm, split_shape
from ...graph.tensor import Array
from .draft import Draft, Edits
from .refitting import refitted
from .shape_edits import smaller

ELEMENTWISE = (ops.Broadcasting, ops.Clamp, ops.Quantize, ops.Dequantize)


class Slide(NamedTuple):
    """A spatial axis of the edited node, and where its data comes from."""

    window: WindowAxis
    source: int | None  # the old spatial axis; None for a new one
    start: int = 0


def slides(draft: Draft, node: ops.Sliding) -> list[Slide]:
    axes = node.axes(*[draft.types[name] for name in node.inputs])
    return [Slide(axis, index) for index, axis in enumerate(axes)]


def with_slides(draft: Draft, node: ops.Sliding, new: Sequence[Slide], layout: Layout | None = None) -> Draft:
    layout = layout or node.layout
    windows = [slide.window for slide in new]
    node_after = node.replace(
        layout=layout,
        stride=tuple(axis.stride for axis in windows),
        padding=tuple((axis.before, axis.after) for axis in windows),
        dilation=tuple(axis.dilation for axis in windows),
        **({"size": tuple(axis.size for axis in windows)} if isinstance(node, ops.Pooling) else {}),
    )
    other = draft.with_node(node_after)
    for slot, name in enumerate(node.inputs[:2]):
        wanted = [np.arange(s.window.size) if slot else np.arange(s.window.extent) + s.start for s in new]
        for leaf in _sources(draft, name):
            other.set_array(leaf, _rearranged(draft.leaves[leaf].array, node.layout, layout, new, wanted))
    return other if len(draft.nodes) == 1 else refitted(other)


def _sources(draft: Draft, name: str) -> list[str]:
    """The leaves that give a value its shape, through nodes that work element by element."""
    pending = {name: None}
    for node in reversed(draft.nodes.values()):
        if node.name in pending and isinstance(node, ELEMENTWISE):
            pending |= {x: None for x in node.inputs if draft.types[x].shape == draft.types[name].shape}
    return [leaf for leaf in pending if leaf in draft.leaves]


def _rearranged(array: Array, old: Layout, new: Layout, axes: Sequence[Slide], wanted: list[Array]) -> Array:
    batch, channels, spatial = split_shape(old, array.shape)
    grid = np.ix_(*map(np.arange, (batch, channels)), *wanted)
    positions: list[Array | int] = [0] * len(spatial)
    for slide, picks in zip(axes, grid[2:], strict=True):
        if slide.source is not None:
            positions[slide.source] = picks % spatial[slide.source]
    index = (grid[0], *positions, grid[1]) if old[-1] == "C" else (*grid[:2], *positions)
    planes = np.broadcast_to(array[index], (batch, channels, *map(len, wanted)))
    result = np.moveaxis(planes, 1, -1) if new[-1] == "C" else planes
    assert result.shape == join_shape(new, batch, channels, [*map(len, wanted)])
    return result


def in_layout(draft: Draft, node: ops.Sliding, layout: Layout) -> Edits:
    """The same node in another layout. Spatial axes of extent 1 are added or removed to suit."""
    if len(draft.nodes) > 1 and layout != node.layout and len(layout) == len(node.layout):
        yield _all_permuted(draft, node.layout, layout)
    old = slides(draft, node)
    busy = [slide for slide in old if slide.window[:6] != WindowAxis(1)[:6]]
    rank = len(layout) - 2
    kept = old if rank >= len(old) else busy
    if len(kept) <= rank:
        yield with_slides(draft, node, [Slide(WindowAxis(1), None)] * (rank - len(kept)) + kept, layout)


def _all_permuted(draft: Draft, old: Layout, new: Layout) -> Draft:
    """The whole graph in the other layout of the same rank, so that a node's neighbours still suit it."""
    perm, rank = layout_perm(old, new), len(new)
    other = draft.map_leaves(lambda x: np.array(x, ndmin=rank).transpose(perm) if 1 < x.ndim <= rank else x)
    for name, node in draft.nodes.items():
        if isinstance(node, ops.Sliding) and node.layout == old:
            other.nodes[name] = node.replace(layout=new)
        elif isinstance(node, ops.Pad) and len(node.padding) == rank:
            other.nodes[name] = node.replace(padding=tuple(node.padding[axis] for axis in perm))
        elif isinstance(node, ops.Reshape | ops.BroadcastTo) and len(node.shape) == rank:
            other.nodes[name] = node.replace(shape=tuple(node.shape[axis] for axis in perm))
    return other


def simpler_layouts(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        if isinstance(node, ops.Sliding):
            for layout in sorted(LAYOUTS, key=layout_cost):
                yield from in_layout(draft, node, layout)
            yield with_slides(draft, node, sorted(slides(draft, node), key=lambda slide: sum(slide.window)))


def layout_cost(layout: Layout) -> int:
    """Two dimensions are what most readers and libraries know."""
    return 2 * (4, 3, 5).index(len(layout)) + (layout[-1] == "C")


def simpler_windows(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        if not isinstance(node, ops.Sliding):
            continue
        old = slides(draft, node)
        for index, slide in enumerate(old):
            for window, start in _simpler(slide.window):
                if is_sane(window):
                    yield with_slides(
                        draft, node, [*old[:index], Slide(window, index, start), *old[index + 1 :]]
                    )
        # All axes at once, for faults that need the window to stay square.
        for changed in zip(*(_steps(slide.window) for slide in old), strict=True):
            if all(map(is_sane, changed)):
                yield with_slides(draft, node, [Slide(window, index) for index, window in enumerate(changed)])
        yield from _on_one_axis(draft, node, old)


def _on_one_axis(draft: Draft, node: ops.Sliding, old: list[Slide]) -> Edits:
    """Only one axis does anything. The smallest windows of all let one fault end at one case."""
    ceil = old[0].window.ceil
    volume = math.prod(slide.window.size for slide in old)
    for window in (WindowAxis(volume, volume), *_SMALL_WINDOWS):
        for index in reversed(range(len(old))):
            axes = [Slide(WindowAxis(1, ceil=ceil), other) for other in range(len(old))]
            axes[index] = Slide(window._replace(ceil=ceil), index)
            yield with_slides(draft, node, axes)


def padding_for_data(draft: Draft) -> Edits:
    """For the smallest case: padding takes the place of some of the input."""
    for node in draft.nodes.values():
        if isinstance(node, ops.Sliding):
            old = slides(draft, node)
            for index, slide in enumerate(old):
                for window, start in _mostly_padding(slide.window):
                    yield with_slides(
                        draft, node, [*old[:index], Slide(window, index, start), *old[index + 1 :]]
                    )


def _mostly_padding(axis: WindowAxis) -> Iterator[tuple[WindowAxis, int]]:
    for extent in smaller(axis.extent)[:3]:
        lost = axis.extent - extent
        for before in dict.fromkeys([0, lost, lost // 2]):
            yield (
                axis._replace(extent=extent, before=axis.before + before, after=axis.after + lost - before),
                before,
            )
    if 1 < axis.extent < 5:
        for size, stride, before, after in product((2, 3), (1, 2, 3), (0, 1, 2), (0, 1, 2)):
            yield WindowAxis(1, size, stride, before, after, axis.dilation, axis.ceil), 0


def is_sane(axis: WindowAxis) -> bool:
    return min(axis.extent, axis.size, axis.stride, axis.dilation) >= 1 and min(axis.before, axis.after) >= 0


def _simpler(axis: WindowAxis) -> Iterator[tuple[WindowAxis, int]]:
    """Simpler windows, each with the position in the old data where its own begins."""
    for start in (0, axis.extent - 1):
        yield WindowAxis(1, ceil=axis.ceil), start
    for count in dict.fromkeys([1, (axis.windows + 1) // 2, 2, axis.windows - 1]):
        for first in (0, axis.windows - count) if 0 < count < axis.windows else ():
            yield only_windows(axis, first, count)
    yield axis._replace(extent=axis.padded, before=0, after=0), -axis.before
    yield axis._replace(extent=axis.extent + axis.before, before=0), -axis.before
    yield axis._replace(extent=axis.extent + axis.after, after=0), 0
    for window in _steps(axis):
        yield window, 0
    for size in smaller(axis.size):
        lost = (axis.size - size) * axis.dilation
        for start in (0, lost):
            yield axis._replace(size=size, extent=axis.extent - lost), start
        yield axis._replace(size=size, before=min(axis.before, size - 1), after=min(axis.after, size - 1)), 0
    yield axis._replace(before=axis.after, after=axis.before), 0
    yield from ((axis._replace(stride=stride), 0) for stride in smaller(axis.stride))
    for dilation in smaller(axis.dilation):
        lost = (axis.dilation - dilation) * (axis.size - 1)
        yield from ((axis._replace(dilation=dilation, extent=axis.extent - cut), 0) for cut in (lost, 0))
    yield from ((axis._replace(before=before), 0) for before in smaller(axis.before, 0))
    yield from ((axis._replace(after=after), 0) for after in smaller(axis.after, 0))
    for window in _SMALL_WINDOWS:
        if sum(window[:6]) < sum(axis[:6]) and (window.dilation == 1 or axis.dilation > 1):
            yield window._replace(ceil=axis.ceil), 0


def _steps(axis: WindowAxis) -> list[WindowAxis]:
    return [
        axis._replace(before=0, after=0),
        axis._replace(extent=axis.padded, before=0, after=0),
        axis._replace(before=0),
        axis._replace(after=0),
        axis._replace(stride=1),
        axis._replace(stride=1, extent=axis.extent - (axis.windows - 1) * (axis.stride - 1)),
        axis._replace(dilation=1),
        axis._replace(dilation=1, extent=axis.extent - (axis.span - axis.size)),
        axis._replace(size=2, extent=2, stride=1, before=0, after=0, dilation=1),
        axis._replace(size=axis.size - 1, extent=axis.extent - axis.dilation),
        axis._replace(size=axis.size - 1, before=axis.before - 1),
        axis._replace(size=axis.size - 1, after=axis.after - 1),
        axis._replace(size=axis.size - 1),
        axis._replace(stride=axis.stride - 1),
        axis._replace(stride=axis.stride - 1, extent=axis.extent - 1),
        axis._replace(extent=axis.extent - 1),
    ]


def only_windows(axis: WindowAxis, first: int, count: int) -> tuple[WindowAxis, int]:
    """The axis cut to a run of its windows, each of which still sees what it saw."""
    begin = first * axis.stride - axis.before
    end = min(begin + (count - 1) * axis.stride + axis.span, axis.extent + axis.after)
    start, stop = max(begin, 0), min(end, axis.extent)
    return axis._replace(extent=stop - start, before=start - begin, after=end - stop), start


_SMALL_WINDOWS = sorted(
    (
        axis
        for axis in (
            WindowAxis(*fields) for fields in product((1, 2, 3), (1, 2, 3), (1, 2), (0, 1), (0, 1), (1, 2))
        )
        if axis.span <= axis.padded and (axis.dilation == 1 or axis.size == 2) and sum(axis[:6]) <= 9
    ),
    key=sum,
)
