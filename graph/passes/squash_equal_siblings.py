from ..case import Graph
from ..ops import Node, Reshape, Transpose
from .draft import Draft


def squash_equal_siblings(graph: Graph) -> Graph:
    """Of several equal reshapes or transposes of one value, the first serves all their readers."""
    draft = Draft(graph)
    firsts: dict[object, str] = {}
    for node in draft.each(Node):
        if isinstance(node, (Reshape, Transpose)):
            key = (node.op, node.inputs, node.shape if isinstance(node, Reshape) else node.perm)
            first = firsts.setdefault(key, node.name)
            if first != node.name:
                draft.bypass(node, first)
    return draft.finish()
