"""Edits to extents and ranks."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np

from ....graph.ops.attributes import nearby, smaller
from ....graph.ops.edits import span
from ....graph.tensor import Array
from ..draft import Draft
from ..resizing import resized
from . import Edits


def free_axes(draft: Draft) -> list[tuple[str, int, int]]:
    """One axis of each set that labels tie together, as its value, number and extent, the longest first."""
    found = [(name, axis) for name, leaf in draft.leaves.items() for axis in range(leaf.type.rank)]
    for name, node in draft.nodes.items():
        labels, first = draft.labels(node), dict[object, tuple[str, int]]()
        found += [(name, axis) for axis, label in enumerate(labels.result) if not label]
        for operand, own in zip(node.inputs, labels.operands, strict=True):
            for axis, label in enumerate(own):
                place = operand, axis
                if label and first.setdefault(label, place) != place and place in found[1:]:
                    found.remove(place)
    return sorted([(name, axis, draft.types[name].shape[axis]) for name, axis in found], key=lambda x: -x[2])


def _picks(extent: int, bold: bool) -> Iterator[Array]:
    """A bold crop is from either end, since the wrong element may be at the other."""
    if not bold:
        yield from (span(count, extent) for count in nearby(extent))
        return
    for count in dict.fromkeys([1, 2, (extent + 1) // 2, *smaller(extent)]):
        yield from (span(count, extent, start) for start in (0, extent - count) if count < extent)
    if extent > 2:
        yield np.array([0, extent - 1])


def extents(draft: Draft, bold: bool) -> Edits:
    found = free_axes(draft)
    for name, axis, extent in found:
        yield from (partial(resized, draft, {name: {axis: picks}}) for picks in _picks(extent, bold))
    lengths = [extent for _, _, extent in found]
    for extent in dict.fromkeys(n for n in lengths if n > 1 and lengths.count(n) > 1):
        # Extents that are equal stay so, which a fault may need.
        for picks in _picks(extent, bold):
            changes = {
                name: {a: picks for x, a, n in found if (x, n) == (name, extent)} for name, _, _ in found
            }
            yield partial(resized, draft, changes)


def _stacked(count: int, array: Array) -> Array:
    return np.stack([array] * count)


def axes(draft: Draft, bold: bool) -> Edits:
    """An axis of extent 1 goes or comes, or elements move from one axis to another."""

    def merged(name: str, source: int, target: int, fewer: int) -> Draft:
        shape = draft.types[name].shape
        picks = {source: span(1, 1), target: span(shape[source] * shape[target] - fewer, shape[target])}
        other = resized(draft, {name: picks})
        return other.with_arrays({name: np.resize(draft.leaves[name].array, other.leaves[name].type.shape)})

    def folded(name: str, axis: int, extent: int) -> Draft:
        half = resized(draft, {name: {axis: span((extent + 1) // 2, extent)}})
        return half.map_leaves(lambda array: _stacked(2, array) if array.ndim else array)

    yield from (partial(resized, draft, {name: {axis: None}}) for name, axis, n in free_axes(draft) if n == 1)
    yield partial(draft.map_leaves, np.ravel)
    for count in () if bold else (1, 2, 3):
        yield partial(draft.map_leaves, partial(_stacked, count))
    yield from (partial(folded, *longest) for longest in free_axes(draft)[:1] if not bold)
    for name, leaf in draft.leaves.items():
        for source, target in permutations(range(leaf.type.rank), 2):
            if leaf.type.shape[source] > 1:
                yield from (partial(merged, name, source, target, fewer) for fewer in range(1 + bold))


def broadcasting(draft: Draft, bold: bool) -> Edits:
    """An operand that broadcasts is written out in full, or one alone gains or loses an axis or extent."""
    for node in draft.nodes.values():
        slots = zip(node.inputs, node.signature.slots(len(node.inputs)), strict=True)
        runs = {x: y.least_rank for x, y in slots if x in draft.leaves and y.axes and y.axes[0].broadcasts}
        result, full = draft.types[node.name].shape, {}
        for name, inner in runs.items():
            array = draft.leaves[name].array
            full[name] = np.broadcast_to(
                array, result[: len(result) - inner] + array.shape[array.ndim - inner :]
            )
            others = [full[name], np.array(array, ndmin=len(result)), array[0] if array.ndim else array[None]]
            others += [array.take([end], axis) for axis in range(array.ndim - inner) for end in (0, -1)]
            others += [] if bold else [_stacked(2, full[name])]
            yield from (partial(draft.with_arrays, {name: other}) for other in others)
        yield partial(draft.with_arrays, full)
