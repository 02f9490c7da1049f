"""What a case covers: for each node, cells of op × dtype × layout × feature."""

from collections.abc import Collection, Iterator

from ...graph import ops
from ...graph.case import Case
from ...graph.tensor import TensorType
from ..runs.tally import COMPOSED, NONE


def cells(case: Case) -> list[str]:
    graph, hints = case.graph, case.hints
    shared = [NONE, *(["mixed_layout"] * hints.mixed_layout), *(["window_parts"] * (hints.window_parts > 1))]
    found = []
    for node in graph.nodes:
        stem = _stem(case, node)
        storage = {hints.memory[name] for name in node.inputs if name in hints.memory}
        own = _features(node, graph.operand_types(node), graph.types[node.name])
        found += [stem + feature for feature in (*shared, *storage, *own)]
    return found


def composed_cells(case: Case, composed: Collection[str]) -> list[str]:
    return [_stem(case, node) + COMPOSED for node in case.graph.nodes if node.name in composed]


def _stem(case: Case, node: ops.Node) -> str:
    return f"{node.op}/{case.graph.dtype_of(node)}/{getattr(node, 'layout', NONE)}/"


def _features(node: ops.Node, operands: list[TensorType], result: TensorType) -> Iterator[str]:
    flags = {
        "requantized": any(result.quant and kind.quant and kind.quant != result.quant for kind in operands)
    }
    if isinstance(node, ops.Broadcasting):
        flags["broadcast"] = any(kind.size < result.size for kind in operands)
    if isinstance(node, ops.Sliding):
        flags["padding"] = any(map(any, node.padding))
        flags["asymmetric"] = any(before != after for before, after in node.padding)
        flags["stride"], flags["dilation"] = max(node.stride) > 1, max(node.dilation) > 1
    if isinstance(node, ops.Pooling):
        flags["ceil"], flags["exclude_padding"] = node.rounding == "ceil", node.exclude_padding
        flags["global"] = node.size == operands[0].shape[2 - node.channels_last :][: len(node.size)]
        flags[getattr(node, "kind", "max")] = True
    if isinstance(node, ops.Conv2d | ops.WeightsReshape):
        flags["groups"], flags["bias"] = node.groups > 1, len(operands) == node.arity[1]
    return (name for name, present in flags.items() if present)
