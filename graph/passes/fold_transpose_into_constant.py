from ..case import Graph
from ..ops import Constant, Transpose
from ..tensor import Tensor
from .draft import Draft, lineage


def fold_transpose_into_constant(graph: Graph) -> Graph:
    """A transposed constant becomes a new constant. Other readers keep the original."""
    draft = Draft(graph)
    for node in draft.each(Transpose):
        if constant := draft.producer(node.inputs[0], Constant):
            value = Tensor(constant.value.array.transpose(node.perm).copy(), constant.value.type.quant)
            draft.replace(Constant(name=node.name, value=value, related=lineage(node)))
    return draft.finish()
