"""Carries a change of shape through a graph, along the axes that the ops' labels tie together."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from ...graph.case import resolved_node
from ...graph.ops import Node
from ...graph.ops.edits import Edit, Order, picks_for
from ...graph.ops.signature import Label
from ...graph.tensor import Array, Shape
from .draft import Draft

Changes = Mapping[int, Array | None]  # the positions to keep of some axes; None drops one of extent 1


def resized(draft: Draft, changes: Mapping[str, Changes]) -> Draft:
    """It raises InvalidCase if the graph cannot follow."""
    resizing = _Resizing(draft)
    for name, own in changes.items():
        resizing.take(name, own)
    return resizing.finished()


def edited(draft: Draft, make: Callable[[], Edit]) -> Draft:
    edit = make()
    if edit.order is not None:
        return _rearranged(draft, draft.operand_types(edit.node)[edit.node.signature.main].rank, edit.order)
    resizing = _Resizing(draft)
    resizing.apply(edit)
    return resizing.finished()


class _Resizing:
    """Axes keep their old numbers until the end. The first change to reach an axis is the one that holds."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._nodes = draft, dict(draft.nodes)
        self._labels = {name: draft.labels(node) for name, node in draft.nodes.items()}
        self._changes: dict[str, dict[int, Array | None]] = defaultdict(dict)

    def apply(self, edit: Edit) -> None:
        self._nodes[edit.node.name] = edit.node
        for name, picks in zip(edit.node.inputs, edit.picks, strict=False):
            self.take(name, picks)

    def take(self, name: str, changes: Changes) -> None:
        """Change a value, and whatever it is computed from."""
        known = self._changes[name]
        new = {
            axis: x
            for axis, x in changes.items()
            if axis not in known and axis < self._draft.types[name].rank
        }
        known |= new
        if new and (node := self._nodes.get(name)):
            if picks := {axis: positions for axis, positions in new.items() if positions is not None}:
                self.apply(node.cropped(picks, *self._draft.operand_types(node)))
            self._spread(node, {self._labels[name].result[axis]: x for axis, x in new.items()})

    def finished(self) -> Draft:
        other, count = self._draft.copy(), -1
        while count < (count := sum(map(len, self._changes.values()))):  # a late change may reach back
            other.nodes = {name: self._followed(node) for name, node in self._nodes.items()}
        for name, leaf in self._draft.leaves.items():
            array, picks = leaf.array, {k: x for k, x in self._changes[name].items() if x is not None}
            for axis in sorted(picks, key=lambda k: len(picks[k]) > leaf.type.shape[k]):  # crop, then grow
                array = array.take(picks[axis], axis)
            if self._changes[name]:
                other.set_array(name, array.reshape(self._shape(name)))
        return other

    def _spread(self, node: Node, by_label: Mapping[Label, Array | None]) -> None:
        for name, labels in zip(node.inputs, self._labels[node.name].operands, strict=True):
            self.take(name, {axis: by_label[x] for axis, x in enumerate(labels) if x and x in by_label})

    def _shape(self, name: str) -> Shape:
        axes = (
            self._changes[name].get(axis, range(n)) for axis, n in enumerate(self._draft.types[name].shape)
        )
        return tuple([len(positions) for positions in axes if positions is not None])

    def _followed(self, node: Node) -> Node:
        """The node as its operands now need it. Its result's changes are noted for its readers."""
        labels, own, old = self._labels[node.name], self._changes[node.name], self._draft.types
        pairs = zip(node.inputs, labels.operands, strict=True)
        by_label = {axes[axis]: x for name, axes in pairs for axis, x in self._changes[name].items()}
        self._spread(node, by_label)
        own |= {axis: by_label[x] for axis, x in enumerate(labels.result) if x and x in by_label}
        types = {name: old[name].with_shape(self._shape(name)) for name in node.inputs}
        if types[main := node.inputs[node.signature.main]].rank < old[main].rank:
            kept = [axis for axis in range(old[main].rank) if self._changes[main].get(axis, ()) is not None]
            node = node.rearranged(tuple(kept))
        if own or by_label:
            node = node.fitted(self._shape(node.name), *[types[name] for name in node.inputs])
        node, result = resolved_node(node, types)
        if result.rank == old[node.name].rank and result.shape != self._shape(node.name):
            own |= picks_for(result.shape, old[node.name].shape)
        return node


def _rearranged(draft: Draft, rank: int, order: Order) -> Draft:
    """Every tensor of one rank with its axes in another order, and those that broadcast against them."""

    def moved(array: Array) -> Array:
        kept = [axis for axis in order if axis is not None]
        array = np.array(array, ndmin=rank)[
            tuple([slice(None if axis in kept else 1) for axis in range(rank)])
        ]
        shape = [1 if axis is None else array.shape[axis] for axis in order]
        return array.transpose(*kept, *(axis for axis in range(rank) if axis not in kept)).reshape(shape)

    other = draft.with_arrays(
        {name: moved(x.array) for name, x in draft.leaves.items() if 1 < x.type.rank <= rank}
    )
    shapes = {name: kind.shape for name, kind in draft.types.items() if kind.rank == rank}
    for name, node in draft.nodes.items():
        if node.inputs[node.signature.main] in shapes:
            other.nodes[name] = node.rearranged(order)
    return refitted(
        other, {k: tuple([1 if axis is None else x[axis] for axis in order]) for k, x in shapes.items()}
    )


def refitted(draft: Draft, shapes: Mapping[str, Shape]) -> Draft:
    """Each node made to suit its operands, and to give these shapes or its old ones if it has the choice."""
    other, types = draft.copy(), {name: leaf.type for name, leaf in draft.leaves.items()}
    for name, node in draft.nodes.items():
        node = node.fitted(shapes.get(name, draft.types[name].shape), *[types[x] for x in node.inputs])
        other.nodes[name], types[name] = resolved_node(node, types)
    return other
