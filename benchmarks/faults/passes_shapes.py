"""Unsound rewrites of reshapes, transposes and broadcasts."""

from graphparity.graph.case import Graph
from graphparity.graph.ops import Arithmetic, Broadcasting, BroadcastTo, Constant, Reshape, Transpose
from graphparity.graph.ops.elementwise import broadcast_shape
from graphparity.graph.tensor import Tensor

from .cases import case, constant, node, ramp
from .catalogue import suspected, upstream
from .rewriting import edges, exclusive_edges, rewritten

DELETE_BROADCAST = "Arm NN DeleteBroadcastTo.hpp"
RAISE_RANK = node("broadcast_to", "x", name="b", shape=(1,))


@upstream(
    "pass",
    "Arm NN OptimizeConsecutiveReshapes.hpp, 1d18e6f7 against 749294b2",
    case(
        node("reshape", "x", name="r", shape=(1,)),
        node("reshape", "r", shape=()),
        outputs=("r", "y"),
        x=ramp(),
    ),
)
def merge_shared_reshapes(graph: Graph) -> Graph:
    """Two reshapes are merged though the first has other readers. That they get the new shape is a guess."""
    for first, second in edges(graph, Reshape, Reshape):
        return rewritten(graph, first.replace(shape=second.shape), bypass={second.name: first.name})
    return graph


@suspected(
    "pass",
    "Arm NN AddBroadcastReshapeLayerTests.cpp, the case of a shared constant",
    case(constant("c", ramp()), node("add", "x", "c"), outputs=("c", "y"), x=ramp(1)),
)
def raise_shared_constant(graph: Graph) -> Graph:
    """A constant is raised in place to the rank of one reader, whoever else reads it."""
    for source, reader in edges(graph, Constant, Broadcasting):
        array, quant = source.value.array, source.value.type.quant
        if missing := graph.types[reader.name].rank - array.ndim:
            return rewritten(graph, source.replace(value=Tensor(array[(None,) * missing], quant)))
    return graph


@suspected(
    "pass",
    "Arm NN ConvertConstPermuteLayersToConstLayers.hpp",
    case(constant("c", ramp(1, 2)), node("transpose", "c", perm=(1, 0)), outputs=("c", "y")),
)
def transpose_shared_constant(graph: Graph) -> Graph:
    """A transpose is folded into its constant in place, whoever else reads it."""
    for source, transpose in edges(graph, Constant, Transpose):
        value = Tensor(source.value.array.transpose(transpose.perm).copy(), source.value.type.quant)
        return rewritten(graph, source.replace(value=value), bypass={transpose.name: source.name})
    return graph


@suspected("pass", DELETE_BROADCAST, case(RAISE_RANK, node("add", "b", "x"), x=ramp()))
def delete_needed_broadcast(graph: Graph) -> Graph:
    """A broadcast_to before arithmetic is deleted though the other operand does not supply its extents."""
    for broadcast, _ in exclusive_edges(graph, BroadcastTo, Arithmetic):
        return rewritten(graph, bypass={broadcast.name: broadcast.inputs[0]})
    return graph


@suspected(
    "pass", DELETE_BROADCAST, case(RAISE_RANK, node("add", "b", "z"), outputs=("b", "y"), x=ramp(), z=ramp(1))
)
def delete_shared_broadcast(graph: Graph) -> Graph:
    """A broadcast_to that its first reader can do without is deleted for all its readers."""
    for broadcast, reader in edges(graph, BroadcastTo, Arithmetic):
        bypass = {broadcast.name: broadcast.inputs[0]}
        shape = broadcast_shape(*[graph.types[bypass.get(name, name)].shape for name in reader.inputs])
        if reader is graph.consumers()[broadcast.name][0] and shape == graph.types[reader.name].shape:
            return rewritten(graph, bypass=bypass)
    return graph


@suspected(
    "pass",
    "Arm NN MoveTransposeUp.hpp, when run without AddBroadcastReshapeLayer",
    case(node("add", "x", "z", name="s"), node("transpose", "s", perm=(0,)), x=ramp(1), z=ramp()),
)
def move_transpose_onto_any_rank(graph: Graph) -> Graph:
    """A transpose moves above an add or mul onto operands of a lower rank, which makes the graph invalid."""
    for base, transpose in exclusive_edges(graph, Arithmetic, Transpose):
        if base.op in ("add", "mul"):
            moved = [
                transpose.replace(name=f"{transpose.name}-moved-{slot}", inputs=(name,))
                for slot, name in enumerate(base.inputs)
            ]
            inputs = tuple(copy.name for copy in moved)
            return rewritten(graph, *moved, base.replace(name=transpose.name, inputs=inputs))
    return graph
