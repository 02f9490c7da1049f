"""Cuts a graph down to some of its nodes, which are then fed the reference's values."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ...graph.case import Case, live_nodes
from ...graph.reference import Range
from ...graph.tensor import Tensor
from ..running.trial import Trial
from .draft import Draft


def operations(case: Case) -> list[str]:
    return [node.name for node in case.graph.nodes if node.inputs]


def cut_to(trial: Trial, kept: Collection[str], ranges: Mapping[str, Range] | None = None) -> Case | None:
    """The named nodes alone. What the other nodes read of them, or of their operands, can still be seen.

    They are fed from `ranges`, if given, in place of the trial's own.
    """
    graph, draft = trial.case.graph, Draft(trial.case)
    dropped = [node for name, node in draft.nodes.items() if name not in kept]
    draft.nodes = {name: node for name, node in draft.nodes.items() if name in kept}
    read = {name for node in draft.nodes.values() for name in node.inputs}
    for node in dropped:
        if node.name in read:
            kind = graph.types[node.name]
            draft.leaves[node.name] = Tensor(
                (ranges or trial.ranges())[node.name].typical(kind.dtype), kind.quant
            )
    seen = [*graph.outputs, *(name for node in dropped for name in node.inputs)]
    unread = [name for name in draft.nodes if name not in read]
    outputs = [name for name in [*seen, *unread] if name in draft.nodes or name in read]
    draft.outputs = tuple(dict.fromkeys(outputs))
    return draft.case()


def ancestors(case: Case, name: str) -> list[str]:
    return [node.name for node in live_nodes(case.graph.nodes, [name]) if node.inputs]


def subsets(names: Sequence[str], suspects: Sequence[str]) -> Iterator[Sequence[str]]:
    """Proper subsets to try, as delta debugging orders them. A fault usually lies in one node."""
    if len(names) < 2:
        return
    if len(names) <= 12:
        yield from ([name] for name in dict.fromkeys([*suspects, *names]))
    if 1 < len(suspects) < len(names):
        yield suspects
    size = len(names)
    while size > 1:
        size = (size + 1) // 2
        starts = range(0, len(names), size)
        yield from (names[start : start + size] for start in starts)
        yield from ([*names[:start], *names[start + size :]] for start in starts)
