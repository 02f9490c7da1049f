"""A case being edited. Inputs and constants are alike here: both are leaves that hold a tensor."""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np

from ...graph.case import Case, live_nodes
from ...graph.errors import InvalidCase
from ...graph.ops import Constant, Node
from ...graph.tensor import Array, Tensor

Edits = Iterator["Draft"]


class Draft:
    """Each editing method returns a new draft. `types` stay those of the case that it was made from."""

    def __init__(self, case: Case) -> None:
        graph = case.graph
        constants = {node.name: node.value for node in graph.nodes if isinstance(node, Constant)}
        self.leaves = case.tensors() | constants
        self.constants = frozenset(constants)
        self.nodes = {node.name: node for node in graph.nodes if node.name not in constants}
        self.outputs, self.hints, self.types = graph.outputs, case.hints, graph.types

    def copy(self) -> "Draft":
        other = copy(self)
        other.leaves, other.nodes = dict(self.leaves), dict(self.nodes)
        return other

    def with_node(self, node: Node) -> "Draft":
        other = self.copy()
        other.nodes[node.name] = node
        return other

    def with_arrays(self, arrays: dict[str, Array]) -> "Draft":
        other = self.copy()
        for name, array in arrays.items():
            other.set_array(name, array)
        return other

    def with_hints(self, **changes: object) -> "Draft":
        other = self.copy()
        other.hints = self.hints.replace(**changes)
        return other

    def map_leaves(self, change: Callable[[Array], Array]) -> "Draft":
        return self.with_arrays({name: change(leaf.array) for name, leaf in self.leaves.items()})

    def set_array(self, name: str, array: Array) -> None:
        self.leaves[name] = Tensor(np.asarray(array), self.leaves[name].type.quant)

    def rewired(self, old: str, new: str) -> "Draft":
        """Whatever read `old` reads `new`."""
        other = self.copy()
        for node in self.nodes.values():
            if old in node.inputs:
                other.nodes[node.name] = node.replace(
                    inputs=tuple(new if x == old else x for x in node.inputs)
                )
        other.outputs = tuple(new if name == old else name for name in self.outputs)
        return other

    def unused_name(self, stem: str) -> str:
        while stem in self.leaves or stem in self.nodes:
            stem += "_"
        return stem

    def case(self) -> Case | None:
        """The case without what no output depends on, or None if the edits broke a rule."""
        constants = [
            Constant(name=name, value=leaf) for name, leaf in self.leaves.items() if name in self.constants
        ]
        nodes = live_nodes([*constants, *self.nodes.values()], self.outputs)
        used = {name for node in nodes for name in node.inputs}.union(self.outputs) - self.constants
        inputs = {name: leaf for name, leaf in self.leaves.items() if name in used}
        memory = {name: storage for name, storage in self.hints.memory.items() if name in inputs}
        try:
            return Case.of(inputs, nodes, self.outputs, self.hints.replace(memory=memory))
        except InvalidCase:
            return None
