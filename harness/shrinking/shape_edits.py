"""Edits that crop extents and remove axes."""

import math
from collections.abc import Iterator

import numpy as np

from ...graph import ops
from ...graph.tensor import Array
from .draft import Draft, Edits
from .refitting import refitted, resized, with_size, without_axis

_LIKELY_THRESHOLDS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257)


def smaller(number: int, least: int = 1) -> list[int]:
    """Numbers to try in its place: likely thresholds first, and then ever closer to it."""
    closer = [number - (number >> shift) for shift in range(1, number.bit_length())]
    near = [number - step for step in (64, 32, 16, 8, 4, 3, 2, 1)]
    return [n for n in dict.fromkeys([least, *_LIKELY_THRESHOLDS, *closer, *near]) if least <= n < number]


def crops(extent: int) -> Iterator[Array]:
    """Positions to keep: from either end, since the wrong element may be at the other."""
    lengths = smaller(extent)
    for length in dict.fromkeys([1, 2, (extent + 1) // 2, *lengths]):
        if length < extent:
            yield np.arange(length)
            yield np.arange(extent - length, extent)
    if extent > 2:
        yield np.array([0, extent - 1])


def long_axes(draft: Draft) -> list[tuple[str, int, int]]:
    axes = [(name, *axis) for name, leaf in draft.leaves.items() for axis in enumerate(leaf.type.shape)]
    return sorted((axis for axis in axes if axis[2] > 1), key=lambda axis: -axis[2])


def halved(draft: Draft) -> Edits:
    """The few crops that pay most, for use while attempts are still slow."""
    for name, axis, extent in long_axes(draft):
        half = (extent + 1) // 2
        for picks in (np.arange(1), np.arange(half), np.arange(extent - half, extent)):
            yield resized(draft, name, axis, picks)


def cropped(draft: Draft) -> Edits:
    for name, axis, extent in long_axes(draft):
        for picks in crops(extent):
            yield resized(draft, name, axis, picks)
    for node in draft.nodes.values():
        if isinstance(node, ops.BroadcastTo):
            for axis, extent in enumerate(node.shape):
                for less in smaller(extent):
                    yield refitted(
                        draft.with_node(
                            node.replace(shape=(*node.shape[:axis], less, *node.shape[axis + 1 :]))
                        )
                    )
        elif isinstance(node, ops.Reshape) and (leaf := draft.leaves.get(node.inputs[0])):
            for size in (n for n in (2, 4, 6, 8, 12, 16) if n < leaf.type.size):
                array = leaf.array.flat[:size].reshape(with_size(leaf.type.shape, size))
                yield refitted(draft.with_arrays({node.inputs[0]: array}))


def fewer_axes(draft: Draft) -> Edits:
    shaped = [name for name, node in draft.nodes.items() if isinstance(node, ops.Reshape | ops.BroadcastTo)]
    for name in (*draft.leaves, *shaped):
        for axis, extent in enumerate(draft.types[name].shape):
            if extent == 1:
                yield without_axis(draft, name, axis)
    yield refitted(draft.map_leaves(np.ravel))
    for name, leaf in draft.leaves.items():
        shape = leaf.type.shape
        for source, target in ((a, b) for a in range(len(shape)) for b in range(len(shape)) if a != b):
            if shape[source] > 1 and (shape[target] > 1 or target > source):
                merged = [1 if axis == source else n for axis, n in enumerate(shape)]
                merged[target] *= shape[source]
                yield refitted(draft.with_arrays({name: leaf.array.reshape(merged)}))
    for node in draft.nodes.values():
        if isinstance(node, ops.Reshape):
            yield refitted(draft.with_node(node.replace(shape=(math.prod(node.shape),))))


def less_broadcasting(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        shape = draft.types[node.name].shape
        leaves = {name: draft.leaves[name].array for name in node.inputs if name in draft.leaves}
        if not isinstance(node, ops.Broadcasting):
            continue
        yield draft.with_arrays({name: np.broadcast_to(array, shape) for name, array in leaves.items()})
        for name, array in leaves.items():
            yield draft.with_arrays({name: np.broadcast_to(array, shape)})
            yield draft.with_arrays({name: array.reshape((1,) * (len(shape) - array.ndim) + array.shape)})


def more_broadcasting(draft: Draft) -> Edits:
    """The reverse, for the smallest case: one operand shrinks and the other does not."""
    for name, axis, extent in long_axes(draft):
        for position in (0, extent - 1):
            yield draft.with_arrays({name: draft.leaves[name].array.take([position], axis)})
