"""Unsound rewrites of arithmetic and conversions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphparity.graph.case import Case, Graph
from graphparity.graph.ops import Arithmetic, Conv2d, Dequantize, Node, Quantize
from graphparity.graph.ops.sliding import join_shape
from graphparity.graph.tensor import FLOATS, QUANTIZED, Quant, Tensor

from .cases import UNIT, case, constant, full, node, ramp
from .catalogue import suspected
from .rewriting import constants, edges, exclusive_edges, is_shared, rewritten

BOUNDED_RELU = "Arm NN MaxMinIntoBoundedRelu.hpp"


class Bounded(NamedTuple):
    """minimum(maximum(data, low), high), with the operands in any order and bounds of one element."""

    maximum: Arithmetic
    minimum: Arithmetic
    data: str
    low: float
    high: float
    keeps_rank: bool

    def clamp(self, operand: str, name: str = "") -> Node:
        return node("clamp", operand, name=name or self.minimum.name, min=self.low, max=self.high)


def bounded_values(graph: Graph, dtypes: tuple[str, ...]) -> Iterator[Bounded]:
    scalars = {name: value.array.item() for name, value in constants(graph).items() if value.type.size == 1}
    for maximum, minimum in exclusive_edges(graph, Arithmetic, Arithmetic):
        if (maximum.op, minimum.op) != ("maximum", "minimum") or graph.dtype_of(maximum) not in dtypes:
            continue
        data, low = sorted(maximum.inputs, key=scalars.__contains__)
        (high,) = set(minimum.inputs) - {maximum.name}
        if data not in scalars and low in scalars and high in scalars and scalars[low] <= scalars[high]:
            keeps_rank = graph.types[data].rank == graph.types[minimum.name].rank
            yield Bounded(maximum, minimum, data, scalars[low], scalars[high], keeps_rank)


def bounded_case(x: Tensor, bound: Tensor, operands: tuple[str, str] = ("x", "c")) -> Case:
    return case(constant("c", bound), node("maximum", *operands, name="m"), node("minimum", "m", "c"), x=x)


@suspected("pass", BOUNDED_RELU, bounded_case(ramp(1), ramp(), ("c", "x")))
def clamp_first_operand(graph: Graph) -> Graph:
    """Maximum then minimum becomes a clamp of the maximum's first operand, even when that is the bound."""
    for match in bounded_values(graph, FLOATS):
        if match.keeps_rank:
            return rewritten(graph, match.clamp(match.maximum.inputs[0]))
    return graph


@suspected("pass", BOUNDED_RELU, bounded_case(ramp(), ramp(1)))
def clamp_losing_rank(graph: Graph) -> Graph:
    """Maximum then minimum becomes a clamp, though a bound of higher rank raised the result's."""
    for match in bounded_values(graph, FLOATS):
        return rewritten(graph, match.clamp(match.data))
    return graph


@suspected(
    "pass", BOUNDED_RELU, bounded_case(ramp(dtype="uint8"), full(10, dtype="uint8", quant=Quant(0.5, 0)))
)
def clamp_to_raw_codes(graph: Graph) -> Graph:
    """A quantized maximum then minimum becomes a clamp that takes the bounds' codes for real values."""
    for match in bounded_values(graph, QUANTIZED):
        name, result = match.minimum.name, graph.types[match.minimum.name]
        if match.keeps_rank and match.maximum.out_quant == result.quant:
            real = node("dequantize", match.data, name=f"{name}-real")
            clamp = match.clamp(real.name, f"{name}-clamped")
            codes = node("quantize", clamp.name, name=name, dtype=result.dtype, quant=result.quant)
            return rewritten(graph, real, clamp, codes)
    return graph


@suspected(
    "pass",
    "Arm NN FuseBatchNorm.hpp",
    case(
        constant("w", full(2, 1, 1, 1, 1)),
        node("conv2d", "w", "w", name="c", layout="NCHW"),
        node("mul", "c", "w"),
    ),
)
def scale_shared_weights(graph: Graph) -> Graph:
    """A constant factor after a convolution is folded into its weights in place, whoever else reads them.

    The factor stands for a batch normalization. Unshared weights are left alone, so that rounding them is
    not a second fault.
    """
    known = constants(graph)
    for conv, mul in exclusive_edges(graph, Conv2d, Arithmetic):
        (factor,) = set(mul.inputs) - {conv.name}
        parameters = conv.inputs[1:]
        if (
            mul.op != "mul"
            or not known.keys() >= {factor, *parameters}
            or not is_shared(graph, parameters[0])
        ):
            continue
        scale, filters = known[factor].array, len(known[parameters[0]].array)
        if (1,) * (4 - scale.ndim) + scale.shape in (
            (1, 1, 1, 1),
            join_shape(conv.layout, 1, filters, (1, 1)),
        ):
            with np.errstate(all="ignore"):
                scaled = [
                    constant(name, Tensor((known[name].array.T * scale.ravel()).T.copy()))
                    for name in parameters
                ]
            return rewritten(graph, *scaled, bypass={mul.name: conv.name})
    return graph


@suspected(
    "pass",
    "Arm NN OptimizeInverseConversions.hpp",
    case(node("quantize", "x", name="q", dtype="uint8", quant=UNIT), node("dequantize", "q"), x=full(0.25)),
)
def cancel_lossy_conversions(graph: Graph) -> Graph:
    """A conversion to a narrower type and back is removed, and its rounding with it.

    Upstream's narrower type is float16. Here it is a quantized one, as no op converts between floats.
    """
    for narrow, widen in edges(graph, Quantize, Dequantize):
        if graph.dtype_of(narrow) == "float32":
            return rewritten(graph, bypass={widen.name: narrow.inputs[0]})
    return graph
