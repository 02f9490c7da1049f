from ..case import Graph
from ..ops import Broadcasting, Constant, Reshape
from ..tensor import Tensor
from .draft import Draft


def add_broadcast_reshapes(graph: Graph) -> Graph:
    """The lower-rank operands of a broadcasting op gain leading 1s."""
    draft, types = Draft(graph), graph.types
    for node in draft.each(Broadcasting):
        rank = len(types[node.name].shape)
        reshapes = {}
        for slot, name in enumerate(node.inputs):
            operand = types[name]
            if len(operand.shape) == rank:
                continue
            shape = (1,) * (rank - operand.rank) + operand.shape
            if constant := draft.private_producer(name, Constant):
                value = Tensor(constant.value.array.reshape(shape), operand.quant)
                draft.replace(constant.replace(value=value))
            else:
                fresh = draft.fresh_name(f"Reshape_for:{node.name}-{slot}")
                reshapes[slot] = Reshape(name=fresh, inputs=(name,), shape=shape)
        if reshapes:
            inputs = [reshapes[i].name if i in reshapes else name for i, name in enumerate(node.inputs)]
            draft.replace(node.replace(inputs=tuple(inputs)), *reshapes.values())
    return draft.finish()
