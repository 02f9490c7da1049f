from ..case import Graph
from ..ops import Transpose
from .draft import Draft


def cancel_inverse_transposes(graph: Graph) -> Graph:
    """A transpose that undoes the one before it goes, and so does that one unless it has other readers."""
    draft = Draft(graph)
    for second in draft.each(Transpose):
        first = draft.producer(second.inputs[0], Transpose)
        if first and all(first.perm[axis] == place for place, axis in enumerate(second.perm)):
            draft.bypass(second, first.inputs[0])
    return draft.finish()
