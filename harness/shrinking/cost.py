"""Which of two cases is simpler. The reducer only ever moves to a lower cost, so it ends."""

import math
from collections import Counter
from typing import Any

from ...graph import ops
from ...graph.case import Case
from ...graph.tensor import DTYPES, Quant
from .window_edits import layout_cost

Cost = tuple[float, ...]


def input_elements(case: Case) -> int:
    constants = [node.value.type for node in case.graph.nodes if isinstance(node, ops.Constant)]
    return sum(kind.size for kind in (*case.graph.inputs.values(), *constants))


def all_elements(case: Case) -> int:
    return sum(kind.size for kind in case.graph.types.values())


def fewest_needs(case: Case) -> Cost:
    """Rids a case of all that the fault does not need, even where that takes more elements."""
    nodes, needs, details = _measures(case)
    return (*nodes, *needs, input_elements(case), *details)


def fewest_elements(case: Case) -> Cost:
    nodes, needs, details = _measures(case)
    return (*nodes, input_elements(case), *needs, *details)


def _measures(case: Case) -> tuple[Cost, Cost, Cost]:
    graph, hints = case.graph, case.hints
    working = [node for node in graph.nodes if node.inputs]
    readers = Counter(name for node in working for name in node.inputs)
    needs = (
        len(hints.stated()) + len(hints.memory) + sum(readers.values()) + 2 * (readers.total() - len(readers))
    )
    exotic, details = 0, hints.window_parts + 0.0
    for node in working:
        operands, result = graph.operand_types(node), graph.types[node.name]
        stated = node.stated_attributes(*operands)
        needs += len(stated.keys() - {"layout", "kind", "size", "shape", "perm", "dtype", "quant"})
        exotic += (
            (node.op not in ("add", "reshape"))
            + (node.op == "max_pool_indices")
            + (stated.get("kind") == "l2")
        )
        exotic += DTYPES.index(graph.dtype_of(node))
        details += sum(map(_size, stated.values()))
        if isinstance(node, ops.Broadcasting):
            needs += sum((kind.size < result.size) + (kind.rank < result.rank) for kind in operands)
        elif isinstance(node, ops.Sliding):
            needs += any(axis.size > 1 for axis in node.axes(*operands))
            details += layout_cost(node.layout)
        elif isinstance(node, ops.Transpose):
            details += 8 * sum(axis != source for axis, source in enumerate(node.perm))
    quants = {kind.quant for kind in graph.types.values() if kind.quant}
    needs += (
        len(quants) + any(quant.zero_point for quant in quants) + any(quant.scale != 1 for quant in quants)
    )
    details += sum(map(_size, quants)) + sum(DTYPES.index(kind.dtype) for kind in graph.types.values())
    shapes = [kind.shape for kind in graph.types.values()]
    long_axes = sum(extent > 1 for shape in shapes for extent in shape)
    outer = sum((len(shape) - axis) * (extent > 1) for shape in shapes for axis, extent in enumerate(shape))
    results = sum(graph.types[node.name].size for node in working)
    ranks = sum(len(shape) for shape in shapes) * (not any(isinstance(node, ops.Sliding) for node in working))
    return (
        (len(working), len(graph.nodes), len(graph.outputs)),
        (needs, exotic, long_axes),
        (results, ranks, details, outer),
    )


def _size(value: Any) -> float:
    match value:
        case tuple():
            return sum(map(_size, value))
        case Quant():
            return abs(math.log2(value.scale)) + len(f"{value.scale:.8g}") + abs(value.zero_point) / 16
        case int() | float():
            return (
                min(abs(value), 1e6) + 2 * (math.copysign(1, value) < 0) + 2 * (value % 1 > 0)
                if math.isfinite(value)
                else 2e6
            )
        case _:
            return 0
