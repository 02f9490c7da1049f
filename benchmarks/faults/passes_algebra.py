"""Invented unsound rewrites: merges, algebraic identities and shared subexpressions."""

import math

from graphparity.graph.case import Graph
from graphparity.graph.ops import Arithmetic, BroadcastTo, Clamp, Pool, Reshape

from .cases import case, constant, full, node, pool, ramp
from .catalogue import synthetic
from .rewriting import constants, exclusive_edges, rewritten


@synthetic("pass", case(node("clamp", "x", name="c", max=1), node("clamp", "c", min=2), x=ramp()))
def intersect_disjoint_clamps(graph: Graph) -> Graph:
    """Two clamps become one over their common range. If there is none the upper bound wins, not the later."""
    for first, second in exclusive_edges(graph, Clamp, Clamp):
        high = min(first.bounds[1], second.bounds[1])
        low = min(max(first.bounds[0], second.bounds[0]), high)
        return rewritten(graph, second.replace(inputs=first.inputs, min=low, max=high))
    return graph


@synthetic("pass", case(node("equal", "x", "x"), x=full(math.nan)))
def fold_self_equality(graph: Graph) -> Graph:
    """x == x is folded to true and x != x to false, which NaN disproves."""
    for test in graph.nodes:
        if test.op in ("equal", "not_equal") and test.inputs[0] == test.inputs[1]:
            answer = full(test.op == "equal", *graph.types[test.name].shape, dtype="bool")
            return rewritten(graph, constant(test.name, answer))
    return graph


@synthetic(
    "pass",
    case(node("sub", "x", "z", name="d"), node("sub", "z", "x"), outputs=("d", "y"), x=full(1), z=full(2)),
)
def share_swapped_operands(graph: Graph) -> Graph:
    """Common subexpressions are looked up by their sorted operands, as if all arithmetic commuted."""
    seen: dict[object, str] = {}
    for each in graph.nodes:
        if isinstance(each, Arithmetic):
            first = seen.setdefault((each.op, *sorted(each.inputs), each.out_quant), each.name)
            if first != each.name:
                return rewritten(graph, bypass={each.name: first})
    return graph


@synthetic(
    "pass",
    case(
        constant("c", full(-1)),
        node("mul", "x", "c", name="m"),
        pool("max", "NCW", (2,), of="m"),
        x=ramp(1, 1, 2),
    ),
)
def sink_factor_of_any_sign(graph: Graph) -> Graph:
    """A constant factor moves below a max pool, where there is less to multiply, even if it is negative."""
    scalars = {name for name, value in constants(graph).items() if value.type.size == 1}
    for mul, reader in exclusive_edges(graph, Arithmetic, Pool):
        data, factor = sorted(mul.inputs, key=scalars.__contains__)
        movable = factor in scalars and graph.types[data] == graph.types[mul.name] and not mul.out_quant
        if mul.op == "mul" and reader.kind == "max" and movable:
            pooled = reader.replace(name=f"{reader.name}-unscaled", inputs=(data,))
            return rewritten(graph, pooled, mul.replace(name=reader.name, inputs=(pooled.name, factor)))
    return graph


@synthetic(
    "pass",
    case(node("reshape", "x", name="r", shape=(2, 1)), node("broadcast_to", "r", shape=(2, 2)), x=ramp(2)),
)
def skip_reshape_before_broadcast(graph: Graph) -> Graph:
    """A reshape before a broadcast_to is skipped if its operand broadcasts too, though along other axes."""
    for reshape, broadcast in exclusive_edges(graph, Reshape, BroadcastTo):
        (x,) = graph.operand_types(reshape)
        pairs = zip(reversed(x.shape), reversed(broadcast.shape), strict=False)
        if x.rank <= len(broadcast.shape) and all(extent in (1, target) for extent, target in pairs):
            return rewritten(graph, broadcast.replace(inputs=reshape.inputs))
    return graph
