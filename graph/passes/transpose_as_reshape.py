from ..case import Graph
from ..ops import Reshape, Transpose
from .draft import Draft, lineage


def transpose_as_reshape(graph: Graph) -> Graph:
    """A transpose that keeps the order of the axes longer than 1 moves no data, and becomes a reshape."""
    draft = Draft(graph)
    for node in draft.each(Transpose):
        shape = graph.types[node.name].shape
        long_axes = [axis for axis, extent in zip(node.perm, shape, strict=True) if extent > 1]
        if long_axes == sorted(long_axes):
            draft.replace(Reshape(name=node.name, inputs=node.inputs, shape=shape, related=lineage(node)))
    return draft.finish()
