"""A working copy of a graph, for a pass to edit. Each edit takes time in proportion to what it touches."""

from collections.abc import Iterator
from typing import TypeVar

from ..case import Graph
from ..errors import InvalidCase
from ..ops import Node

N = TypeVar("N", bound=Node)


def lineage(*replaced: Node) -> tuple[str, ...]:
    """The `related` of a node that stands for these. One that has related names gives those, not its own."""
    return tuple([name for node in replaced for name in node.related or (node.name,)])


class Draft:
    """A node goes when an edit takes its last reader away. A name that stays keeps its values."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._edited = False
        # Most passes find nothing to do, so these two are filled on first use.
        self._node_table: dict[str, Node] = {}
        self._use_table: dict[str, int] = {}
        self._bypassed: dict[str, str] = {}
        self._helpers: dict[str, list[str]] = {}
        self._suffixes: dict[str, int] = {}

    def each(self, kind: type[N], backwards: bool = False) -> Iterator[N]:
        """Those of the graph's own nodes of one class that are still there, as they now stand."""
        for node in reversed(self._graph.nodes) if backwards else self._graph.nodes:
            if isinstance(node, kind) and (now := self.producer(node.name, kind) if self._edited else node):
                yield now

    def producer(self, name: str, kind: type[N]) -> N | None:
        """The node that computes a value, if it is of this class."""
        node = self._nodes().get(name)
        return self._rewired(node) if isinstance(node, kind) else None

    def private_producer(self, name: str, kind: type[N]) -> N | None:
        """The same, but only if the value has one reader and is not an output."""
        node = self.producer(name, kind)
        return node if node and self._uses()[name] == 1 else None

    def fresh_name(self, stem: str) -> str:
        name, uses = stem, self._uses()
        while name in uses:
            self._suffixes[stem] = self._suffixes.get(stem, 1) + 1
            name = f"{stem}#{self._suffixes[stem]}"
        uses[name] = 0
        return name

    def replace(self, node: Node, *helpers: Node) -> None:
        """Put a node in place of its namesake. The helpers have fresh names, and run just before it."""
        nodes, uses = self._nodes(), self._uses()
        old = nodes[node.name]
        for new in (*helpers, node):
            nodes[new.name] = new
            for name in new.inputs:
                uses[name] += 1
        self._helpers.setdefault(node.name, []).extend([helper.name for helper in helpers])
        self._release(old)

    def bypass(self, node: Node, source: str) -> None:
        """Remove a node, and give its readers an earlier value that is the same."""
        uses = self._uses()
        uses[source] += uses[node.name]
        self._bypassed[node.name] = source
        self._release(self._nodes().pop(node.name))

    def finish(self) -> Graph:
        """The edited graph; the original if there was no edit, or the result would be too large."""
        graph = self._graph
        if not self._edited:
            return graph
        nodes = []
        for old in graph.nodes:
            if old.name in self._bypassed:  # in this order, no chain of bypasses is walked twice
                self._bypassed[old.name] = self._source(old.name)
            for name in (*self._helpers.get(old.name, ()), old.name):
                if node := self._node_table.get(name):
                    nodes.append(self._rewired(node))
        try:
            return Graph(graph.inputs, nodes, map(self._source, graph.outputs))
        except InvalidCase as error:
            if "past the limit" in str(error):
                return graph
            raise

    def _nodes(self) -> dict[str, Node]:
        if not self._node_table and not self._edited:
            self._node_table = {node.name: node for node in self._graph.nodes}
        return self._node_table

    def _uses(self) -> dict[str, int]:
        """For each name ever taken, how many operand slots and outputs read it."""
        if not self._use_table:
            uses = self._use_table = dict.fromkeys(self._graph.types, 0)
            for name in self._graph.outputs:
                uses[name] += 1
            for node in self._graph.nodes:
                for name in node.inputs:
                    uses[name] += 1
        return self._use_table

    def _source(self, name: str) -> str:
        while name in self._bypassed:
            name = self._bypassed[name]
        return name

    def _rewired(self, node: N) -> N:
        if not self._bypassed or self._bypassed.keys().isdisjoint(node.inputs):
            return node
        return node.replace(inputs=tuple(map(self._source, node.inputs)))

    def _release(self, node: Node) -> None:
        """Drop the reads of a node that is gone, and the nodes that only it needed."""
        self._edited = True
        reads = list(node.inputs)
        while reads:
            name = self._source(reads.pop())
            self._use_table[name] -= 1
            if not self._use_table[name] and name in self._node_table:
                reads += self._node_table.pop(name).inputs
