from ..case import Graph
from ..ops import Reshape
from .draft import Draft, lineage


def merge_reshapes(graph: Graph) -> Graph:
    """A chain of reshapes becomes one, or none if it ends at the shape it began with."""
    draft = Draft(graph)
    for last in draft.each(Reshape, backwards=True):
        chain = [last]
        while earlier := draft.private_producer(chain[-1].inputs[0], Reshape):
            chain.append(earlier)
        if len(chain) == 1:
            continue
        (source,) = chain[-1].inputs
        if graph.types[source].shape == last.shape:
            draft.bypass(last, source)
        else:
            draft.replace(last.replace(inputs=(source,), related=lineage(*chain)))
    return draft.finish()
