"""Edits of a finished case, with which Hypothesis shrinks it and disturbs no other choice."""

from collections.abc import Collection

import numpy as np

from ..graph.case import Case
from ..graph.ops import Constant
from ..graph.tensor import Tensor
from .data import counting

# Each value belongs to one of so many edits, a byte each. It goes by the value and not by the position, so
# that what a failure needs is still spared once the shape has shrunk.
EDITS = 32
ZERO, ONE, WHOLE, UNCHANGED = range(4)


def simplified(case: Case, dropped: Collection[str], edits: bytes) -> Case:
    """The case with an input in place of each dropped node, and with its values edited."""
    if not dropped and min(edits, default=UNCHANGED) >= UNCHANGED:
        return case
    graph, given = case.graph, case.tensors()
    kept = [node for node in graph.nodes if node.name not in dropped] or [graph.nodes[0]]
    names, read = {node.name for node in kept}, {name for node in kept for name in node.inputs}
    outputs = [name for name in graph.outputs if name in names]
    outputs += [node.name for node in kept if node.name not in read and node.name not in outputs]
    inputs = {
        name: _edited(given.get(name) or Tensor(counting(kind), kind.quant), edits)
        for name, kind in graph.types.items()
        if name in read - names
    }
    kept = [n.replace(value=_edited(n.value, edits)) if isinstance(n, Constant) else n for n in kept]
    memory = {name: storage for name, storage in case.hints.memory.items() if name in inputs}
    return Case.of(inputs, kept, outputs, case.hints.replace(memory=memory))


def _edited(tensor: Tensor, edits: bytes) -> Tensor:
    real = tensor.array.astype(np.float64)
    own = np.frombuffer(edits, np.uint8)[real.view(np.uint64) % 1009 % EDITS]
    edited = np.choose(own, [0, 1, np.trunc(real), real], mode="clip")
    return Tensor(np.asarray(edited).astype(tensor.array.dtype), tensor.type.quant)
