"""The cases near a given one. The reducer takes those that cost less, and the explainer tries them all."""

from collections.abc import Iterator
from random import Random

from ...graph.case import Case
from .cost import work
from .draft import Draft
from .edits import Editor, graph, made, nodes, shapes, types

# Attributes and types go before extents: while tensors are large, a fault has many elements to show in.
EDITORS: tuple[Editor, ...] = (
    graph.outputs,
    graph.hints,
    graph.fewer_nodes,
    graph.constants,
    graph.operands,
    nodes.ops,
    types.dtypes,
    nodes.operand_counts,
    types.quants,
    shapes.broadcasting,
    nodes.attributes,
    shapes.extents,
    shapes.axes,
    graph.stand_ins,
)
_RANDOM_EDITORS = (
    *EDITORS[4:-1],
    graph.operands,
    graph.operands,
    nodes.attributes,
    nodes.attributes,
    shapes.extents,
)
_DRAWS = 4  # for each step, to find an edit that applies and leaves the case valid
_LITTLE_WORK = 2**16


def neighbours(case: Case) -> Iterator[Case]:
    """The valid cases that differ in about one thing, in every direction, each once."""
    draft, seen = Draft(case), {case.graph: [case]}
    for editor in EDITORS:
        for other in map(made, editor(draft, False)):
            if other and _is_affordable(other, case) and other not in seen.setdefault(other.graph, []):
                seen[other.graph].append(other)
                yield other


def strayed(case: Case, rng: Random, steps: int) -> Case:
    """The case after a few edits that are picked at random."""
    start = case
    for _ in range(_DRAWS * steps):
        edits = list(rng.choice(_RANDOM_EDITORS)(Draft(case), rng.random() < 0.6))
        if edits and (other := made(rng.choice(edits))) and other != case and _is_affordable(other, start):
            case, steps = other, steps - 1
        if not steps:
            break
    return case


def _is_affordable(other: Case, case: Case) -> bool:
    """One edit can square the work, as a wide window on a long row does, and would use up the time."""
    return work(other) <= max(_LITTLE_WORK, 4 * work(case))
