import math

from ..case import Graph
from ..ops import Arithmetic, Clamp, Constant, Reshape
from ..tensor import FLOATS
from .draft import Draft, lineage

OPPOSITE = {"maximum": "minimum", "minimum": "maximum"}


def max_min_into_clamp(graph: Graph) -> Graph:
    """A maximum and a minimum in a row, each with a constant of one float value, become a clamp."""
    draft, types = Draft(graph), graph.types

    def bounded(node: Arithmetic) -> tuple[str, float] | None:
        """The operand that the node bounds, and the bound. The constant may be on either side."""
        for x, other in (node.inputs, node.inputs[::-1]):
            constant = draft.producer(other, Constant)
            if constant and types[x].size == types[node.name].size:
                bound = constant.value.array.flat[0]
                if (constant.value.array == bound).all():  # never so of NaN
                    return x, float(bound)
        return None

    for outer in draft.each(Arithmetic):
        if outer.op not in OPPOSITE or types[outer.name].dtype not in FLOATS or not (last := bounded(outer)):
            continue
        inner = draft.producer(last[0], Arithmetic)
        if not inner or inner.op != OPPOSITE[outer.op] or not (first := bounded(inner)):
            continue
        low, high = (first[1], last[1]) if inner.op == "maximum" else (last[1], first[1])
        if low > high:  # the later op has the last word
            low = high = last[1]
        x, shape, helpers = first[0], types[outer.name].shape, []
        if types[x].shape != shape:  # a constant has raised the rank
            helpers.append(
                Reshape(name=draft.fresh_name(f"Reshape_for:{outer.name}-0"), inputs=(x,), shape=shape)
            )
        clamp = Clamp(
            name=outer.name,
            inputs=(helpers[0].name if helpers else x,),
            min=None if low == -math.inf else low,
            max=None if high == math.inf else high,
            related=lineage(outer, inner),
        )
        draft.replace(clamp, *helpers)
    return draft.finish()
