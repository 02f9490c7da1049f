import numpy as np

from ..case import Graph
from ..ops import Constant, Dequantize
from ..tensor import Tensor
from .draft import Draft, lineage


def fold_dequantize_into_constant(graph: Graph) -> Graph:
    """A dequantized constant becomes a new float32 constant. Other readers keep the codes."""
    draft = Draft(graph)
    for node in draft.each(Dequantize):
        codes = draft.producer(node.inputs[0], Constant)
        if codes and (quant := codes.value.type.quant):
            with np.errstate(over="ignore"):
                real = (codes.value.array.astype(np.float32) - quant.zero_point) * np.float32(quant.scale)
            draft.replace(Constant(name=node.name, value=Tensor(np.asarray(real)), related=lineage(node)))
    return draft.finish()
