import math

from ..case import Graph
from ..ops import Arithmetic, Clamp, Constant
from ..tensor import FLOATS
from .draft import Draft, lineage

OPPOSITE = {"maximum": "minimum", "minimum": "maximum"}


def max_min_into_clamp(graph: Graph) -> Graph:
    """A maximum and a minimum in a row, each with a one-element float constant, become a clamp."""
    draft, types = Draft(graph), graph.types

    def bounded(node: Arithmetic) -> tuple[str, float] | None:
        """The operand that the node bounds, and the bound. The constant may be on either side."""
        for x, other in (node.inputs, node.inputs[::-1]):
            constant = draft.producer(other, Constant)
            if constant and constant.value.type.size == 1 and types[x] == types[node.name]:
                return x, float(constant.value.array.flat[0])
        return None

    for outer in draft.each(Arithmetic):
        if outer.op not in OPPOSITE or types[outer.name].dtype not in FLOATS or not (last := bounded(outer)):
            continue
        inner = draft.private_producer(last[0], Arithmetic)
        if not inner or inner.op != OPPOSITE[outer.op] or not (first := bounded(inner)):
            continue
        low, high = (first[1], last[1]) if inner.op == "maximum" else (last[1], first[1])
        if low <= high:  # false for a NaN too
            clamp = Clamp(
                name=outer.name,
                inputs=(first[0],),
                min=None if low == -math.inf else low,
                max=None if high == math.inf else high,
                related=lineage(outer, inner),
            )
            draft.replace(clamp)
    return draft.finish()
