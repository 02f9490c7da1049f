"""A last step that lets Hypothesis remove any one node without disturbing the draws of the others."""

from ..graph.case import Case
from ..graph.tensor import Tensor
from . import data
from .choices import Choices

KEPT = 0.96


def pruned(choices: Choices, case: Case) -> Case:
    """Each node stays unless its choice is the simplest one. An input then takes its place."""
    graph = case.graph
    kept = [node for node in graph.nodes if choices.chance(KEPT)] or [graph.nodes[0]]
    if len(kept) == len(graph.nodes):
        return case
    names, read = {node.name for node in kept}, {name for node in kept for name in node.inputs}
    outputs = [name for name in graph.outputs if name in names]
    outputs += [node.name for node in kept if node.name not in read and node.name not in outputs]
    given = case.tensors()
    inputs = {
        name: given.get(name) or Tensor(data.values(choices, kind, "counting"), kind.quant)
        for name, kind in graph.types.items()
        if name in read - names
    }
    memory = {name: storage for name, storage in case.hints.memory.items() if name in inputs}
    return Case.of(inputs, kept, outputs, case.hints.replace(memory=memory))
