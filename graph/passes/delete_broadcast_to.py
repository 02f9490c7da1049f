from ..case import Graph
from ..ops import Broadcasting, BroadcastTo
from ..ops.elementwise import broadcast_shape
from .draft import Draft


def delete_broadcast_to(graph: Graph) -> Graph:
    """A broadcasting op reads past a broadcast_to, if its other operands supply the stretched extents."""
    draft, types = Draft(graph), graph.types
    if not any(draft.each(BroadcastTo)):
        return graph
    for node in draft.each(Broadcasting):
        for slot, name in enumerate(node.inputs):
            if stretch := draft.producer(name, BroadcastTo):
                inputs = (*node.inputs[:slot], *stretch.inputs, *node.inputs[slot + 1 :])
                if broadcast_shape(*[types[x].shape for x in inputs]) == types[node.name].shape:
                    node = node.replace(inputs=inputs)
                    draft.replace(node)
    return draft.finish()
