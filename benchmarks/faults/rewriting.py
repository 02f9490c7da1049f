"""What the faulty passes share. Each rewrites its first match, and returns the same graph if it has none."""

from collections.abc import Iterator, Mapping
from typing import Any

from graphparity.graph.case import Graph, live_nodes
from graphparity.graph.ops import Constant, Node
from graphparity.graph.tensor import Tensor


def edges(graph: Graph, first: type[Node], second: type[Node]) -> Iterator[tuple[Any, Any]]:
    """Each node of the first class, with each node of the second that reads it."""
    consumers = graph.consumers()
    for producer in graph.nodes:
        if isinstance(producer, first):
            yield from (
                (producer, reader) for reader in consumers[producer.name] if isinstance(reader, second)
            )


def is_shared(graph: Graph, name: str) -> bool:
    return len(graph.consumers()[name]) + graph.outputs.count(name) > 1


def exclusive_edges(graph: Graph, first: type[Node], second: type[Node]) -> Iterator[tuple[Any, Any]]:
    """The edges that are their producer's only use."""
    return (edge for edge in edges(graph, first, second) if not is_shared(graph, edge[0].name))


def constants(graph: Graph) -> dict[str, Tensor]:
    return {node.name: node.value for node in graph.nodes if isinstance(node, Constant)}


def rewritten(graph: Graph, *nodes: Node, bypass: Mapping[str, str] = {}) -> Graph:
    """The graph with nodes put in, readers moved from each key of `bypass` to its value, and dead nodes gone.

    A node replaces the one of its name. One with a new name goes just before the next that replaces.
    """
    replacements, pending = {}, []
    for node in nodes:
        pending.append(node)
        if node.name in graph.types:
            replacements[node.name], pending = pending, []
    result = [
        node.replace(inputs=tuple(bypass.get(name, name) for name in node.inputs))
        for old in graph.nodes
        for node in replacements.get(old.name, [old])
    ]
    outputs = [bypass.get(name, name) for name in graph.outputs]
    return Graph(graph.inputs, live_nodes(result, outputs), outputs)
