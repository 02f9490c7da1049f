"""What a case covers: for each node, cells of op × dtype × layout × feature."""

from collections.abc import Collection, Iterator

from ...graph.case import Case
from ...graph.facts import features
from ...graph.ops import Node
from ..runs.tally import COMPOSED, NONE


def cells(case: Case) -> list[str]:
    """Those that are the same on every backend."""
    graph = case.graph
    return [_stem(case, node) + name for node in graph.nodes for name in (NONE, *features(graph, node))]


def backend_cells(case: Case, hints: Collection[str], composed: Collection[str]) -> list[str]:
    """Those of the nodes that a backend composed, and of the hints that it lists, alone or as "hint:op"."""
    found = [_stem(case, node) + COMPOSED for node in case.graph.nodes if node.name in composed]
    for node in case.graph.nodes if hints else ():
        for hint, feature in _hints_on(case, node):
            if hint in hints or f"{hint}:{node.op}" in hints:
                found.append(_stem(case, node) + feature)
    return found


def _hints_on(case: Case, node: Node) -> Iterator[tuple[str, str]]:
    """The hints that can change how this node is run, each with the feature that it counts as."""
    hints, types = case.hints, case.graph.types
    if hints.mixed_layout and hasattr(node, "layout"):
        yield "mixed_layout", "mixed_layout"
    if hints.window_parts > 1 and node.inputs and types[node.name].size > 1:
        yield "window_parts", "window_parts"
    stored = [(hints.memory[name], types[name]) for name in node.inputs if name in hints.memory]
    for storage in {storage for storage, kind in stored if _differs(storage, kind.shape)}:
        yield "memory", storage


def _differs(storage: str, shape: tuple[int, ...]) -> bool:
    """Whether a tensor of this shape lies any differently than a contiguous one."""
    if storage == "channels_last":
        return len(shape) > 2 and shape[1] > 1 and max(shape[2:]) > 1
    return storage != "contiguous" and bool(shape)


def _stem(case: Case, node: Node) -> str:
    return f"{node.op}/{case.graph.dtype_of(node)}/{getattr(node, 'layout', NONE)}/"
