"""Graphs, and cases: a graph with input values and hints. Both are valid once built, and immutable."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal, get_args

from msgspec import Struct, structs

from .errors import InvalidCase, unknown
from .limits import MAX_GRAPH_ELEMENTS, MAX_NODES, MAX_WINDOW_PARTS
from .ops import Constant, MaxPoolIndices, Node
from .tensor import NUMPY_DTYPE, Array, DType, Tensor, TensorType

Memory = Literal["contiguous", "channels_last", "strided", "padded"]
MEMORIES: tuple[Memory, ...] = get_args(Memory)


class _Immutable:
    __slots__: tuple[str, ...] = ()

    def _fill(self, *fields: object) -> None:
        for name, value in zip(self.__slots__, fields, strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable")


class Graph(_Immutable):
    """Typed inputs, nodes in execution order, and the names of the outputs.

    The nodes are kept with every attribute spelled out, and `types` has the type of each input and node.
    """

    __slots__ = ("inputs", "nodes", "outputs", "types")
    inputs: Mapping[str, TensorType]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    types: Mapping[str, TensorType]

    def __init__(
        self, inputs: Mapping[str, TensorType], nodes: Iterable[Node], outputs: Iterable[str]
    ) -> None:
        types = dict(inputs)
        resolved = _resolve(tuple(nodes), types)
        outputs = tuple(outputs)
        _check_outputs(outputs, types)
        self._fill(MappingProxyType(dict(inputs)), resolved, outputs, MappingProxyType(types))

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (dict(self.inputs), self.nodes, self.outputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self.nodes, self.outputs))

    def __repr__(self) -> str:
        from .text import graph_text

        return graph_text(self)

    def operand_types(self, node: Node) -> list[TensorType]:
        return [self.types[name] for name in node.inputs]

    def dtype_of(self, node: Node) -> DType:
        """The dtype that a node works on: its operands', which need not be its result's."""
        return self.types[node.inputs[node.signature.main] if node.inputs else node.name].dtype

    def consumers(self) -> dict[str, list[Node]]:
        """The nodes that read each value, once for each operand slot."""
        readers: dict[str, list[Node]] = {name: [] for name in self.types}
        for node in self.nodes:
            for name in node.inputs:
                readers[name].append(node)
        return readers

    def foldable(self) -> set[str]:
        """The nodes that depend on no input, so that a compiler can work them out beforehand."""
        names: set[str] = set()
        for node in self.nodes:
            if names.issuperset(node.inputs):
                names.add(node.name)
        return names


def constant_nodes(tensors: Mapping[str, Tensor]) -> list[Node]:
    return [Constant(name=name, value=tensor) for name, tensor in tensors.items()]


def live_nodes(nodes: Iterable[Node], outputs: Iterable[str]) -> list[Node]:
    """The nodes that the outputs depend on."""
    needed, live = set(outputs), []
    for node in reversed(list(nodes)):
        if node.name in needed:
            needed.update(node.inputs)
            live.append(node)
    return live[::-1]


def _resolve(nodes: tuple[Node, ...], types: dict[str, TensorType]) -> tuple[Node, ...]:
    """Check the nodes in order, and add their types to `types`."""
    if len(nodes) > MAX_NODES:
        raise InvalidCase(f"{len(nodes):,} nodes are past the limit of {MAX_NODES:,}")
    resolved, indices = [], set()
    for node in nodes:
        try:
            if node.name in types:
                raise InvalidCase("the name is already taken")
            for name in node.inputs:
                if name not in types:
                    raise InvalidCase(_missing(name, nodes))
                if name in indices:
                    raise InvalidCase(f"reads {name!r}, but max_pool_indices may only be an output")
            node, types[node.name] = resolved_node(node, types)
        except InvalidCase as error:
            raise InvalidCase(f"node {node.name!r} ({node.op}): {error}") from None
        if isinstance(node, MaxPoolIndices):
            indices.add(node.name)
        resolved.append(node)
    return tuple(resolved)


# Building, optimizing and shrinking a graph check the same node objects again and again.
_checked: dict[int, tuple[Node, list[TensorType], TensorType]] = {}
_CHECKED_KEPT = 1024


def resolved_node(node: Node, types: Mapping[str, TensorType]) -> tuple[Node, TensorType]:
    """The node with its attributes spelled out, and the type of its result."""
    operands = [types[name] for name in node.inputs]
    if (earlier := _checked.get(id(node))) and earlier[1] == operands:
        return node, earlier[2]
    node, result = node.resolve(*operands)
    if len(_checked) >= _CHECKED_KEPT:
        _checked.clear()
    if operands:  # a constant is quick to check, and may be large to keep
        _checked[id(node)] = node, operands, result  # holding the node keeps its id from being reused
    return node, result


def _missing(name: str, nodes: tuple[Node, ...]) -> str:
    if any(node.name == name for node in nodes):
        return f"reads {name!r} before it is computed: the nodes form a cycle or are out of order"
    return f"reads {name!r}, which is neither an input nor a node"


def _check_outputs(outputs: tuple[str, ...], types: dict[str, TensorType]) -> None:
    if not outputs:
        raise InvalidCase("a graph needs at least one output")
    for name in outputs:
        if name not in types:
            raise InvalidCase(f"output {name!r} is neither an input nor a node")
    repeats = sum([types[name].size for name in outputs]) if len(set(outputs)) < len(outputs) else 0
    if repeats + sum([value.size for value in types.values()]) > MAX_GRAPH_ELEMENTS:
        raise InvalidCase(f"the graph's tensors are past the limit of {MAX_GRAPH_ELEMENTS:,} elements in all")


class Hints(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to run a case. No hint changes the answer."""

    optimize: bool = True
    mixed_layout: bool = False
    window_parts: int = 1
    memory: dict[str, Memory] = {}

    def __post_init__(self) -> None:
        if not 1 <= self.window_parts <= MAX_WINDOW_PARTS:
            raise InvalidCase(f"window_parts must be from 1 to {MAX_WINDOW_PARTS:,}, not {self.window_parts}")
        for storage in self.memory.values():
            if storage not in MEMORIES:
                raise InvalidCase(unknown("memory", storage, MEMORIES))

    def replace(self, **changes: Any) -> "Hints":
        return structs.replace(self, **changes)

    def stated(self) -> dict[str, Any]:
        """The hints that are not at their default."""
        return {k: v for k, v in structs.asdict(self).items() if v != getattr(NO_HINTS, k)}


NO_HINTS = Hints()


class Case(_Immutable):
    """A graph, an array for each of its inputs, and hints."""

    __slots__ = ("graph", "hints", "values")
    graph: Graph
    hints: Hints
    values: Mapping[str, Array]

    def __init__(self, graph: Graph, values: Mapping[str, Array], hints: Hints = NO_HINTS) -> None:
        self._fill(graph, hints, MappingProxyType(dict(values)))
        if self.values.keys() != self.graph.inputs.keys():
            raise InvalidCase(f"needs values for {list(self.graph.inputs)}, not for {list(self.values)}")
        for name, declared in self.graph.inputs.items():
            if (
                self.values[name].shape != declared.shape
                or self.values[name].dtype != NUMPY_DTYPE[declared.dtype]
            ):
                raise InvalidCase(f"input {name!r} must be {declared.dtype} of shape {list(declared.shape)}")
        for name in self.hints.memory:
            if name not in self.values:
                raise InvalidCase(f"the memory hint names {name!r}, which is not an input")

    @classmethod
    def of(
        cls,
        inputs: Mapping[str, Tensor],
        nodes: Iterable[Node],
        outputs: Iterable[str],
        hints: Hints = NO_HINTS,
    ) -> "Case":
        graph = Graph({name: tensor.type for name, tensor in inputs.items()}, nodes, outputs)
        return cls(graph, {name: tensor.array for name, tensor in inputs.items()}, hints)

    def __reduce__(self) -> tuple[Any, ...]:
        return Case, (self.graph, dict(self.values), self.hints)

    def tensors(self) -> dict[str, Tensor]:
        return {name: Tensor(self.values[name], kind.quant) for name, kind in self.graph.inputs.items()}

    def leaves(self) -> dict[str, Tensor]:
        """The inputs and the constants."""
        return self.tensors() | {x.name: x.value for x in self.graph.nodes if isinstance(x, Constant)}

    def with_graph(self, graph: Graph) -> "Case":
        return Case(graph, self.values, self.hints)

    def with_hints(self, **changes: Any) -> "Case":
        return Case(self.graph, self.values, self.hints.replace(**changes))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and (
            (self.graph, self.hints, self.tensors()) == (other.graph, other.hints, other.tensors())
        )

    def __repr__(self) -> str:
        from .text import case_text

        return case_text(self)
