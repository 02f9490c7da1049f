import math

from ..case import Graph
from ..ops import Pool
from ..tensor import FINITE_RANGE, FLOATS
from .draft import Draft
from .pad_folding import fold_pads


def fold_pad_into_pool(graph: Graph) -> Graph:
    """A pad of the pool's neutral value around the spatial axes joins the pool's own padding."""
    draft = Draft(graph)
    for pool in draft.each(Pool):
        x = graph.types[pool.inputs[0]]
        if pool.kind == "max":
            fold_pads(graph, draft, pool, -math.inf if x.dtype in FLOATS else FINITE_RANGE[x.dtype][0])
        # The pad's cells count in the divisor, so any padding that the pool already has must count too.
        elif not (pool.exclude_padding and any(map(any, pool.padding))):
            fold_pads(graph, draft, pool.replace(exclude_padding=False), x.quant.zero_point if x.quant else 0)
    return draft.finish()
