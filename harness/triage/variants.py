"""Neighbours of a minimal case. Those that fail as well show what does not matter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...graph import ops
from ...graph.case import MEMORIES
from ...graph.ops import LAYOUTS, WindowAxis
from ...graph.tensor import DTYPES, FLOATS
from ..shrinking.attribute_edits import BROADCASTING_OPS, with_kind, with_op
from ..shrinking.draft import Draft, Edits
from ..shrinking.refitting import refitted, resized
from ..shrinking.type_edits import dtypes_in, retyped
from ..shrinking.value_edits import counted, from_offsets, is_counted, offsets
from ..shrinking.window_edits import Slide, in_layout, slides, with_slides

_MOST_GROWN_AXES = 8
_KINDS_OF_VALUES = (
    (1, 3, 1),
    (1, 63, 1),
    (0, 1, 1),
    (-9, -1, 1),
    (17, 2047, 2**-10),
    (64, 255, 1),
    (64, 30_000, 1),
    (-30_000, -64, 1),
)
_DRAWS_OF_EACH = 5


class Variant(NamedTuple):
    draft: Draft
    other_kernel: bool  # it may run other code, and so fail for a reason of its own


def variants(draft: Draft) -> Iterator[Variant]:
    for editor in (_other_attributes, _other_windows, _other_values, _other_storage):
        yield from (Variant(edited, False) for edited in editor(draft))
    for editor in (_other_dtypes, _other_layouts, _other_ops):
        yield from (Variant(edited, True) for edited in editor(draft))
    yield from (Variant(edited, False) for edited in _larger(draft))


def _other_ops(draft: Draft) -> Edits:
    if not draft.nodes:  # is it passing an input through that fails, or anything at all?
        (source, *_), name = draft.outputs, draft.unused_name("y")
        other = draft.rewired(source, name)
        yield other.with_node(ops.Reshape(name=name, inputs=(source,), shape=draft.types[source].shape))
    for node in draft.nodes.values():
        if isinstance(node, ops.Broadcasting):
            for op in BROADCASTING_OPS:
                yield from with_op(draft, node, op)
        elif isinstance(node, ops.Pooling):
            for kind in ("max", "avg", "l2", "indices"):
                yield from with_kind(draft, node, kind)


def _other_dtypes(draft: Draft) -> Edits:
    return (retyped(draft, old, new) for old in dtypes_in(draft) for new in DTYPES if new != old)


def _other_layouts(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        if isinstance(node, ops.Sliding):
            for layout in LAYOUTS:
                yield from in_layout(draft, node, layout)


def _other_attributes(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        if isinstance(node, ops.Pooling):
            rounding = "ceil" if node.rounding == "floor" else "floor"
            yield refitted(draft.with_node(node.replace(rounding=rounding)))
            yield draft.with_node(node.replace(exclude_padding=not node.exclude_padding))
        elif isinstance(node, ops.Broadcasting):
            yield draft.with_node(node.replace(inputs=(*node.inputs[:-2], *node.inputs[:-3:-1])))
            rank = draft.types[node.name].rank
            yield draft.with_arrays(
                {name: np.array(x.array, ndmin=rank).T for name, x in draft.leaves.items()}
            )
        elif isinstance(node, ops.Clamp) and (node.min is None) != (node.max is None):
            yield counted(draft.with_node(node.replace(min=99, max=None)))
            yield counted(draft.with_node(node.replace(min=None, max=0)))
        elif isinstance(node, ops.Pad):
            yield refitted(
                draft.with_node(node.replace(padding=tuple((max(p), max(p)) for p in node.padding)))
            )
            yield refitted(draft.with_node(node.replace(padding=tuple((sum(p), 0) for p in node.padding))))


def _other_windows(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        if not isinstance(node, ops.Sliding):
            continue
        old = slides(draft, node)
        busiest = max(old, key=lambda slide: sum(slide.window))
        yield with_slides(draft, node, [Slide(busiest.window, slide.source) for slide in old])
        yield with_slides(draft, node, old[::-1])
        for changed in zip(*(_neighbours(slide.window, busiest.window.size) for slide in old), strict=True):
            yield with_slides(draft, node, [Slide(window, index) for index, window in enumerate(changed)])
        first, *rest = old
        yield with_slides(draft, node, [Slide(_wider(first.window, 1), first.source), *rest])


def _wider(axis: WindowAxis, taps: int) -> WindowAxis:
    return axis._replace(size=axis.size + taps, extent=axis.extent + taps * axis.dilation)


def _neighbours(axis: WindowAxis, largest_size: int) -> Iterator[WindowAxis]:
    yield axis._replace(before=max(axis.before, axis.after), after=max(axis.before, axis.after))
    yield axis._replace(before=0)
    yield axis._replace(after=0)
    yield axis._replace(extent=axis.extent + axis.stride * (axis.padded > 1))
    yield axis._replace(extent=axis.extent + axis.stride)
    yield axis._replace(extent=axis.extent + axis.windows, stride=axis.stride + 1)
    yield axis._replace(size=axis.size + 1, before=axis.before + axis.dilation)
    for more in (1, 2, largest_size):
        yield _wider(axis, more * (axis.size > 1))
    yield axis._replace(
        size=axis.size + (axis.before > 0), before=axis.before + (axis.before > 0) * axis.dilation
    )
    yield axis._replace(
        size=axis.size + (axis.after > 0), after=axis.after + (axis.after > 0) * axis.dilation
    )
    for more in (axis.stride > 1, 2 * (axis.stride > 1)):
        yield axis._replace(stride=axis.stride + more, extent=axis.extent + more * (axis.windows - 1))


def _larger(draft: Draft) -> Edits:
    axes = [
        (name, *axis)
        for name, leaf in draft.leaves.items()
        for axis in enumerate(leaf.type.shape)
        if axis[1] > 1
    ]
    if not axes:
        for extent in (1, 3):
            yield refitted(
                draft.with_arrays(
                    {
                        name: np.tile(x.array, extent).reshape(*x.type.shape[:-1], -1)
                        for name, x in draft.leaves.items()
                    }
                )
            )
    for name, axis, extent in axes[:_MOST_GROWN_AXES]:
        for larger in dict.fromkeys([extent + 1, extent + 2, 2 * extent, 2 * extent + 1]):
            yield resized(draft, name, axis, np.arange(larger) % extent)


def _other_values(draft: Draft) -> Edits:
    leaves = {name: offsets(leaf) for name, leaf in draft.leaves.items() if leaf.type.dtype in FLOATS}
    if not all(np.isfinite(numbers).all() for numbers in leaves.values()):
        for special in (np.nan, np.inf, -np.inf):
            changed = {
                name: np.where(np.isfinite(numbers), numbers, special) for name, numbers in leaves.items()
            }
            yield draft.with_arrays(
                {name: from_offsets(draft.leaves[name], x) for name, x in changed.items()}
            )
    yield draft.with_arrays({name: from_offsets(leaf, -offsets(leaf)) for name, leaf in draft.leaves.items()})
    if is_counted(draft):
        return
    # Values of one kind at a time: a kind is needed only if no other brings the failure about.
    rng = np.random.default_rng(0)
    for least, greatest, unit in _KINDS_OF_VALUES * _DRAWS_OF_EACH:
        drawn = {
            name: rng.integers(least, greatest + 1, x.type.size) * unit for name, x in draft.leaves.items()
        }
        yield draft.with_arrays({name: from_offsets(draft.leaves[name], x) for name, x in drawn.items()})


def _other_storage(draft: Draft) -> Edits:
    return (draft.with_hints(memory=dict.fromkeys(draft.hints.memory, storage)) for storage in MEMORIES[1:])
