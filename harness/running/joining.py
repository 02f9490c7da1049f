"""Several cases as one of disjoint subgraphs, so that a compiler's fixed cost is paid once for them all."""

from collections.abc import Sequence
from itertools import islice

from ...backends.protocol import Reply
from ...graph.case import Case, Graph, Memory
from ...graph.ops import Node
from ...graph.tensor import Array, TensorType
from .runner import Answer


def joined(cases: Sequence[Case]) -> Case:
    """It has the hints of the first, but for each input's own storage."""
    inputs: dict[str, TensorType] = {}
    values: dict[str, Array] = {}
    memory: dict[str, Memory] = {}
    nodes: list[Node] = []
    outputs: list[str] = []
    for number, case in enumerate(cases):
        graph = case.graph
        new = {name: _prefix(number) + name for name in graph.types}
        inputs |= {new[name]: kind for name, kind in graph.inputs.items()}
        values |= {new[name]: array for name, array in case.values.items()}
        memory |= {new[name]: storage for name, storage in case.hints.memory.items()}
        nodes += [
            node.replace(name=new[node.name], inputs=tuple([new[x] for x in node.inputs]), related=())
            for node in graph.nodes
        ]
        outputs += [new[name] for name in graph.outputs]
    return Case(Graph(inputs, nodes, outputs), values, cases[0].hints.replace(memory=memory))


def shares(answer: Answer, cases: Sequence[Case]) -> list[Answer] | None:
    """Each case's own part of the answer, unless it is one that concerns them all."""
    reply, counts = answer.reply, [len(case.graph.outputs) for case in cases]
    if not isinstance(reply, Reply) or reply.error is not None or len(reply.outputs or ()) != sum(counts):
        return None
    outputs = iter(reply.outputs or ())
    parts = []
    for prefix, count in zip(map(_prefix, range(len(cases))), counts, strict=True):
        composed = tuple(name.removeprefix(prefix) for name in reply.composed if name.startswith(prefix))
        parts.append(answer._replace(reply=Reply(list(islice(outputs, count)), composed=composed)))
    return parts


def _prefix(number: int) -> str:
    return f"g{number}_"
