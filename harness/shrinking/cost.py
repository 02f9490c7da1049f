"""Which of two cases is simpler. The reducer only ever moves to a lower cost, so it ends."""

from collections import Counter
from collections.abc import Callable

from ...graph.case import Case, Graph
from ...graph.facts import needs
from ...graph.ops import OPS, Attribute, Choice, Node, Quantization
from ...graph.tensor import DTYPES

Cost = tuple[float, ...]


def input_elements(case: Case) -> int:
    constants = [case.graph.types[node.name] for node in case.graph.nodes if not node.inputs]
    return sum(kind.size for kind in (*case.graph.inputs.values(), *constants))


def all_elements(case: Case) -> int:
    return sum(kind.size for kind in case.graph.types.values())


def work(case: Case) -> int:
    return sum(node.work(*case.graph.operand_types(node)) for node in case.graph.nodes if node.inputs)


def size(case: Case) -> Cost:
    return (*_counts(case), input_elements(case))


def fewest_needs(case: Case) -> Cost:
    """Rids a case of all that the fault does not need, even where that takes more elements."""
    return (*_counts(case), *_needs(case), input_elements(case), *_details(case))


def fewest_elements(case: Case) -> Cost:
    return (*size(case), *_needs(case), *_details(case))


def _counts(case: Case) -> Cost:
    graph = case.graph
    return sum(bool(node.inputs) for node in graph.nodes), len(graph.nodes), len(graph.outputs)


def _needs(case: Case) -> Cost:
    """What the case has beyond the plainest, then how unusual its ops and dtypes are, then its long axes."""
    graph, hints, ops = case.graph, case.hints, list(OPS)
    readers = Counter(name for node in graph.nodes for name in node.inputs)
    quants = {kind.quant for kind in graph.types.values() if kind.quant}
    count = len(hints.stated()) + len(hints.memory) + readers.total() + 2 * (readers.total() - len(readers))
    count += len(quants) + any(x.zero_point for x in quants) + any(x.scale != 1 for x in quants)
    unusual = 0.0
    for node in [node for node in graph.nodes if node.inputs]:
        count += needs(graph, node)
        unusual += ops.index(node.op) + DTYPES.index(graph.dtype_of(node))
        unusual += _weight(graph, node, lambda kind: type(kind) is Choice)
    return count, unusual, sum(extent > 1 for kind in graph.types.values() for extent in kind.shape)


def _details(case: Case) -> Cost:
    graph, types = case.graph, case.graph.types.values()
    weights = [_weight(graph, node, lambda _: True) for node in graph.nodes if node.inputs]
    weights += [Quantization().weight(kind.quant, kind) + DTYPES.index(kind.dtype) for kind in types]
    outer = sum((kind.rank - axis) * (extent > 1) for kind in types for axis, extent in enumerate(kind.shape))
    return all_elements(case), sum(weights) + sum(x.rank for x in types) / 8 + case.hints.window_parts, outer


def _weight(graph: Graph, node: Node, counts: Callable[[Attribute], bool]) -> float:
    types = graph.operand_types(node)
    stated = [(node.attribute_types[name], value) for name, value in node.stated_attributes(*types).items()]
    return sum(kind.weight(value, types[node.signature.main]) for kind, value in stated if counts(kind))
