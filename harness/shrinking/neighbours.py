"""The cases near a given one. The reducer takes those that cost less, and the explainer tries them all."""

from collections.abc import Iterator

from ...graph.case import Case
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


def neighbours(case: Case) -> Iterator[Case]:
    """The valid cases that differ in about one thing, in every direction, each once."""
    draft, seen = Draft(case), {case.graph: [case]}
    for editor in EDITORS:
        for other in map(made, editor(draft, False)):
            if other and other not in seen.setdefault(other.graph, []):
                seen[other.graph].append(other)
                yield other
