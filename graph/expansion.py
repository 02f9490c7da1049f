"""Formula ops written out, for backends that have no kernel for them."""

from collections.abc import Callable

from .case import Graph
from .ops import Node
from .ops.formulas import steps_of


def expanded(graph: Graph, keep: Callable[[Node], bool] = lambda _: False) -> Graph:
    """The graph with each formula node, but those to `keep`, as nodes of plain ops. Every name stays."""
    wanted = {node.name for node in graph.nodes if node.is_formula and not keep(node)}
    if not wanted:
        return graph
    nodes, taken = [], set(graph.types)
    for node in graph.nodes:
        if node.name in wanted:
            nodes += [step.node for step in steps_of(node, graph.operand_types(node), taken)]
        else:
            nodes.append(node)
    return Graph(graph.inputs, nodes, graph.outputs)
