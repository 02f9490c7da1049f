"""A case being edited. Inputs and constants are alike here: both are leaves that hold a tensor."""

from collections.abc import Callable
from copy import copy

import numpy as np

from ...graph.case import Case, constant_nodes, live_nodes
from ...graph.errors import InvalidCase
from ...graph.ops import Labels, Node
from ...graph.tensor import Array, Tensor, TensorType


class Draft:
    """Each editing method returns a new draft. `types` stay those of the case that it was made from."""

    def __init__(self, case: Case) -> None:
        graph = case.graph
        self.leaves = case.leaves()
        self.constants = frozenset(self.leaves.keys() - graph.inputs.keys())
        self.nodes = {node.name: node for node in graph.nodes if node.inputs}
        self.outputs, self.hints, self.types = graph.outputs, case.hints, graph.types

    def operand_types(self, node: Node) -> list[TensorType]:
        return [self.types[name] for name in node.inputs]

    def labels(self, node: Node) -> Labels:
        return node.labels(*self.operand_types(node))

    def but(self, **fields: object) -> "Draft":
        other = self.copy()
        vars(other).update(fields)
        return other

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
        return self.but(hints=self.hints.replace(**changes))

    def with_operand(self, node: Node, slot: int, leaf: Tensor) -> "Draft":
        """The node reads a new leaf in that slot."""
        name = self.unused_name("x")
        other = self.with_node(node.replace(inputs=(*node.inputs[:slot], name, *node.inputs[slot + 1 :])))
        other.leaves[name] = leaf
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
        constants = constant_nodes({name: x for name, x in self.leaves.items() if name in self.constants})
        nodes = live_nodes([*constants, *self.nodes.values()], self.outputs)
        used = {name for node in nodes for name in node.inputs}.union(self.outputs) - self.constants
        inputs = {name: leaf for name, leaf in self.leaves.items() if name in used}
        memory = {name: storage for name, storage in self.hints.memory.items() if name in inputs}
        try:
            return Case.of(inputs, nodes, self.outputs, self.hints.replace(memory=memory))
        except InvalidCase:
            return None
