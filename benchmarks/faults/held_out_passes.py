"""Held-out unsound rewrites."""

import numpy as np

from graphparity.graph.case import Graph
from graphparity.graph.ops import Dequantize, Pad, Pool, Prelu, Transpose, WeightsReshape
from graphparity.graph.tensor import FLOATS, Quant

from .cases import case, constant, full, node, pool, ramp, tensor
from .catalogue import held_out
from .rewriting import constants, exclusive_edges, rewritten


def is_plain_max(each: Pool) -> bool:
    unpadded = each.rounding == "floor" and not any(map(any, each.padding))
    return each.kind == "max" and unpadded and max(each.dilation) == 1


@held_out(
    "pass",
    case(
        pool("max", "NCW", (1,), name="p", stride=(2,)),
        pool("max", "NCW", (2,), of="p"),
        x=tensor([[[1, 5, 1]]]),
    ),
)
def merge_max_pools_over_gaps(graph: Graph) -> Graph:
    """Two max pools become one over their joint reach, which takes in what the first one's stride skipped."""
    for first, second in exclusive_edges(graph, Pool, Pool):
        alike = first.layout == second.layout and first.out_quant == graph.operand_types(first)[0].quant
        if alike and is_plain_max(first) and is_plain_max(second):
            axes = list(zip(first.size, first.stride, second.size, second.stride, strict=True))
            size = tuple(inner + (outer - 1) * step for inner, step, outer, _ in axes)
            stride = tuple(inner * outer for _, inner, _, outer in axes)
            return rewritten(graph, second.replace(inputs=first.inputs, size=size, stride=stride))
    return graph


@held_out(
    "pass",
    case(
        node("transpose", "x", name="t", perm=(1, 2, 0)),
        node("pad", "t", padding=((0, 1), (0, 0), (0, 0))),
        x=ramp(1, 1, 1),
    ),
)
def hoist_pad_with_forward_perm(graph: Graph) -> Graph:
    """A pad moves above a transpose, and its amounts are reordered by the permutation, not its inverse."""
    for transpose, pad in exclusive_edges(graph, Transpose, Pad):
        padding = tuple(pad.padding[axis] for axis in transpose.perm)
        hoisted = pad.replace(name=f"{pad.name}-hoisted", inputs=transpose.inputs, padding=padding)
        return rewritten(graph, hoisted, transpose.replace(name=pad.name, inputs=(hoisted.name,)))
    return graph


@held_out(
    "pass",
    case(
        pool("avg", "NCW", (2,), name="p", padding=((1, 0),)),
        pool("avg", "NCW", (2,), padding=((1, 0),), exclude_padding=True),
        outputs=("p", "y"),
        x=ramp(1, 1, 1),
    ),
)
def share_pools_of_either_divisor(graph: Graph) -> Graph:
    """Equal pools are computed once, and the test of equality leaves out exclude_padding."""
    seen: dict[Pool, str] = {}
    for each in graph.nodes:
        if isinstance(each, Pool):
            first = seen.setdefault(each.replace(name="key", exclude_padding=False), each.name)
            if first != each.name:
                return rewritten(graph, bypass={each.name: first})
    return graph


@held_out("pass", case(constant("c", full(2)), node("prelu", "c", "c")))
def prelu_as_maximum_for_any_slope(graph: Graph) -> Graph:
    """A prelu with constant slopes becomes max(x, alpha × x), which holds only for slopes up to 1."""
    known = constants(graph)
    for prelu in graph.nodes:
        if isinstance(prelu, Prelu) and graph.dtype_of(prelu) in FLOATS and prelu.inputs[1] in known:
            slopes = known[prelu.inputs[1]].array.astype(np.float32)
            if np.isfinite(slopes).all() and slopes.all():
                scaled = node("mul", *prelu.inputs, name=f"{prelu.name}-scaled")
                larger = node("maximum", prelu.inputs[0], scaled.name, name=prelu.name)
                return rewritten(graph, scaled, larger)
    return graph


@held_out(
    "pass",
    case(
        node("dequantize", "x", name="d"),
        node("pad", "d", padding=((0, 1),)),
        x=full(5, 1, dtype="uint8", quant=Quant(1.0, 3)),
    ),
)
def pad_codes_with_zero(graph: Graph) -> Graph:
    """A pad of zeros moves above a dequantize, where it pads with code 0 and not with the zero point."""
    for widen, pad in exclusive_edges(graph, Dequantize, Pad):
        if pad.value == 0:
            codes = pad.replace(name=f"{pad.name}-codes", inputs=widen.inputs)
            return rewritten(graph, codes, widen.replace(name=pad.name, inputs=(codes.name,)))
    return graph


@held_out("pass", case(node("weights_reshape", "w", groups=2), w=ramp(2, 2, 1, 1)))
def lower_weights_reshape_as_one_matrix(graph: Graph) -> Graph:
    """A weights_reshape without bias is lowered to one matrix transpose, and cut into groups only after."""
    for each in graph.nodes:
        if isinstance(each, WeightsReshape) and len(each.inputs) == 1:
            groups, depth, filters = shape = graph.types[each.name].shape
            rows = node("reshape", *each.inputs, name=f"{each.name}-rows", shape=(groups * filters, depth))
            columns = node("transpose", rows.name, name=f"{each.name}-columns", perm=(1, 0))
            return rewritten(graph, rows, columns, node("reshape", columns.name, name=each.name, shape=shape))
    return graph


@held_out(
    "pass",
    case(
        pool("avg", "NCHW", (3, 3), padding=((2, 0), (2, 0)), out_quant=Quant(2.0**-7, 0)),
        x=ramp(1, 1, 1, 1, dtype="uint8"),
    ),
)
def separate_quantized_average(graph: Graph) -> Graph:
    """A quantized 2-D average is split into a pool of rows and one of columns, and so rounds twice."""
    for each in graph.nodes:
        if isinstance(each, Pool) and each.kind == "avg" and each.out_quant and len(each.size) == 2:
            if min(each.size) == 1:
                continue
            rows = each.replace(
                name=f"{each.name}-rows",
                size=(1, each.size[1]),
                stride=(1, each.stride[1]),
                padding=((0, 0), each.padding[1]),
                out_quant=graph.operand_types(each)[0].quant,
            )
            columns = each.replace(
                inputs=(rows.name,),
                size=(each.size[0], 1),
                stride=(each.stride[0], 1),
                padding=(each.padding[0], (0, 0)),
            )
            return rewritten(graph, rows, columns)
    return graph
