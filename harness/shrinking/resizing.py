"""Carries a change of shape through a graph, along the axes that the ops' labels tie together."""

from collections import defaultdict
from collections.abc import Mapping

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


def edited(draft: Draft, edit: Edit) -> Draft:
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
            if changes := self._changes[name]:
                array = leaf.array
                for axis, positions in sorted(changes.items(), reverse=True):
                    array = array.take(0 if positions is None else positions, axis)
                other.set_array(name, array)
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
    types = {name: leaf.type for name, leaf in other.leaves.items()}
    for name, node in draft.nodes.items():
        if draft.operand_types(node)[node.signature.main].rank == rank:
            node = node.rearranged(order)
        shape = draft.types[name].shape
        shape = tuple([1 if axis is None else shape[axis] for axis in order]) if len(shape) == rank else shape
        other.nodes[name], types[name] = resolved_node(
            node.fitted(shape, *[types[x] for x in node.inputs]), types
        )
    return other
