"""After one tensor changes shape, makes the rest of the graph agree with it."""

import math
from collections.abc import Mapping

import numpy as np

from ...graph import ops
from ...graph.errors import InvalidCase
from ...graph.ops.sliding import join_shape, split_shape
from ...graph.tensor import Array, Shape, TensorType
from .draft import Draft


def resized(draft: Draft, leaf: str, axis: int, picks: Array) -> Draft:
    """The leaf with only the picked positions along an axis. Leaves tied to that axis follow."""
    array = draft.leaves[leaf].array
    return refitted(draft.with_arrays({leaf: array.take(picks, axis)}), {array.shape[axis]: picks})


def refitted(draft: Draft, picks: Mapping[int, Array] | None = None, padding: float | None = None) -> Draft:
    """`picks` says, for an old extent, which positions to keep.

    A window that no longer fits is cut down, or else padded: `padding` is the share that goes before.
    """
    draft = draft.copy()
    for _ in range(3):  # a leaf that changes late may also feed an earlier node
        leaves = dict(draft.leaves)
        fitter = _Fitter(draft, picks or {}, padding)
        try:
            for node in list(draft.nodes.values()):
                fitter.fit(node)
        except InvalidCase:
            pass
        if all(draft.leaves[name] is leaf for name, leaf in leaves.items()):
            break
    return draft


class _Fitter:
    def __init__(self, draft: Draft, picks: Mapping[int, Array], padding: float | None) -> None:
        self.draft, self.picks, self.padding = draft, picks, padding
        self.results: dict[str, TensorType] = {}

    def type(self, name: str) -> TensorType:
        return self.results.get(name) or self.draft.leaves[name].type

    def changed(self, name: str) -> bool:
        return name in self.draft.types and self.type(name).shape != self.draft.types[name].shape

    def conform(self, name: str, shape: Shape) -> None:
        if (
            name in self.draft.leaves
            and self.type(name).shape != shape
            and self.type(name).rank == len(shape)
        ):
            array = self.draft.leaves[name].array
            for axis, (old, new) in enumerate(zip(array.shape, shape, strict=True)):
                if old != new:
                    picks = self.picks.get(old)
                    array = array.take(
                        picks if picks is not None and len(picks) == new else np.arange(new) % old, axis
                    )
            self.draft.set_array(name, array)

    def fit(self, node: ops.Node) -> None:
        if self.padding is not None or any(map(self.changed, node.inputs)):
            node = self.draft.nodes[node.name] = self._fitted(node)
        self.results[node.name] = node.resolve(*map(self.type, node.inputs))[1]

    def _fitted(self, node: ops.Node) -> ops.Node:
        x = self.type(node.inputs[0])
        match node:
            case ops.Reshape():
                return node.replace(shape=with_size(node.shape, x.size))
            case ops.BroadcastTo():
                return node.replace(shape=self._follow(node, node.shape, everywhere=True))
            case ops.Broadcasting():
                for name in node.inputs:
                    self.conform(name, self._follow(node, self.type(name).shape, everywhere=False))
            case ops.Pooling() if x.rank == len(node.layout):
                axes = [self._fitted_window(axis) for axis in node.axes(x)]
                padding = tuple((axis.before, axis.after) for axis in axes)
                return node.replace(size=tuple(axis.size for axis in axes), padding=padding)
            case ops.Conv2d() if x.rank == 4 == self.type(node.inputs[1]).rank:
                node = self._fit_weights(node)
        if isinstance(node, ops.Conv2d | ops.WeightsReshape) and len(node.inputs) == node.arity[1]:
            self.conform(node.inputs[-1], self.type(node.inputs[-2]).shape[:1])
        return node

    def _follow(self, node: ops.Node, shape: Shape, everywhere: bool) -> Shape:
        """`shape`, changed on each axis where an operand has changed and it spanned the result."""
        extents, result = list(shape), self.draft.types[node.name].shape
        for name in filter(self.changed, node.inputs):
            old, new = self.draft.types[name].shape, self.type(name).shape
            for axis in range(-min(len(old), len(new), len(shape), len(result)), 0):
                if old[axis] != new[axis] and (everywhere or extents[axis] == result[axis]):
                    extents[axis] = new[axis]
        return tuple(extents)

    def _fit_weights(self, node: ops.Conv2d) -> ops.Conv2d:
        x, weights = node.inputs[:2]
        batch, channels, spatial = split_shape(node.layout, self.type(x).shape)
        filters, depth, _ = split_shape(node.layout, self.type(weights).shape)
        axes = [self._fitted_window(axis) for axis in node.axes(self.type(x), self.type(weights))]
        if self.padding is not None:
            node = node.replace(padding=tuple((axis.before, axis.after) for axis in axes))
        if self.changed(x):
            sizes = [axis.size for axis in axes]
            groups = math.gcd(channels, node.groups)
            filters = max(1, filters // node.groups) * groups
            self.conform(weights, join_shape(node.layout, filters, channels // groups, sizes))
            return node.replace(groups=groups)
        self.conform(x, join_shape(node.layout, batch, depth * node.groups, spatial))
        return node

    def _fitted_window(self, axis: ops.WindowAxis) -> ops.WindowAxis:
        if self.padding is None:
            return _within_input(axis)
        lacking = max(0, axis.span - axis.padded)
        before = round(lacking * self.padding)
        return axis._replace(before=axis.before + before, after=axis.after + lacking - before)


def _within_input(axis: ops.WindowAxis) -> ops.WindowAxis:
    if axis.span <= axis.padded:
        return axis
    axis = axis._replace(size=(axis.padded - 1) // axis.dilation + 1)
    return axis._replace(before=min(axis.before, axis.span - 1), after=min(axis.after, axis.span - 1))


def with_size(shape: Shape, size: int) -> Shape:
    """A shape of `size` elements that keeps the rank, and as many axes above 1 as it can."""
    old = math.prod(shape)
    if old == size:
        return shape
    for axis, extent in enumerate(shape):
        if extent * size % old == 0 and extent * size // old > 1 and extent > 1:
            return (*shape[:axis], extent * size // old, *shape[axis + 1 :])
    extents = [1] * max(1, len(shape))
    *outer, last = [axis for axis, extent in enumerate(shape) if extent > 1] or [-1]
    for axis in outer:
        extents[axis] = next((factor for factor in (2, 3, 5, 7) if size % factor == 0 and size > factor), 1)
        size //= extents[axis]
    extents[last] = size
    return tuple(extents)


def without_axis(draft: Draft, start: str, axis: int) -> Draft:
    """Remove an axis from a leaf or from a node's `shape`, and from all that it flows into."""
    draft, dropped = draft.copy(), {}

    def drop(name: str, axis: int) -> None:
        dropped[name] = axis
        if name in draft.leaves:
            draft.set_array(name, draft.leaves[name].array.take(0, axis))
        elif isinstance(node := draft.nodes[name], ops.Reshape | ops.BroadcastTo):
            draft.nodes[name] = node.replace(shape=node.shape[:axis] + node.shape[axis + 1 :])

    drop(start, axis)
    for node in list(draft.nodes.values()):
        source = next((name for name in node.inputs if name in dropped), None)
        if source is None or isinstance(node, ops.Reshape):
            continue
        axis = dropped[source]
        back = draft.types[source].rank - axis
        if isinstance(node, ops.Transpose):
            draft.nodes[node.name] = node.replace(perm=tuple(p - (p > axis) for p in node.perm if p != axis))
            dropped[node.name] = node.perm.index(axis)
            continue
        if isinstance(node, ops.Pad):
            draft.nodes[node.name] = node.replace(padding=node.padding[:axis] + node.padding[axis + 1 :])
        for name in (*node.inputs, node.name):
            follows = name in draft.leaves or name == node.name
            if follows and name not in dropped and draft.types[name].rank >= back:
                drop(name, draft.types[name].rank - back)
    return refitted(draft)
