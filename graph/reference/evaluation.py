"""Carries ranges through a graph."""

from collections.abc import Callable, Mapping

import numpy as np

from .. import ops
from ..case import Case, Graph
from ..tensor import Quant, TensorType
from . import elementwise, movement, pooling
from .convolution import conv2d
from .intervals import compare
from .precision import FLOAT32, flushed, nearest_codes, real_values, tied_with_zero
from .ranges import Range
from .reassociation import Chains
from .traits import STRICT, Traits, traits_at

Settle = Callable[[ops.Node, list[Range], Traits, Range], Range]


def evaluate(
    case: Case,
    traits: Traits = STRICT,
    earlier: tuple[Graph, Mapping[str, Range]] | None = None,
    settle: Settle | None = None,
) -> dict[str, Range]:
    """The range of every input and node.

    `earlier` is another graph on the same inputs with its strict ranges. What the two share is not redone.
    `settle` gets each node with its operands, traits and range, and returns the range that its readers see.
    """
    graph = case.graph
    earlier_nodes = {node.name: node for node in earlier[0].nodes} if earlier else {}
    known = earlier[1] if earlier else {}
    chains = Chains(traits)
    folded = graph.foldable() if any(name.startswith("half_accumulate_folded") for name in traits) else ()
    with np.errstate(all="ignore"):
        ranges = {
            name: known.get(name) or flushed(Range.exactly(case.values[name], True), kind.dtype, traits)
            for name, kind in graph.inputs.items()
        }
        for node in graph.nodes:
            if earlier_nodes.get(node.name) == node and all(ranges[x] is known[x] for x in node.inputs):
                ranges[node.name] = known[node.name]
                continue
            operands, result = [ranges[name] for name in node.inputs], graph.types[node.name]
            types = graph.operand_types(node)
            holding = _holding(traits, node, types, result)
            accumulates = node.name in folded and "half_accumulate_folded" in holding
            own = traits | {"half_accumulate"} if accumulates else traits
            accepted = node_range(node, operands, types, result, own)
            if "reassociate" in holding:
                accepted = chains.regrouped(node, operands, accepted, result.dtype)
            if settle:
                accepted = settle(node, operands, own, accepted)
            # A rewritten node mostly has its old range, and then all that follows from it is still good.
            old = known[node.name] if earlier and earlier[0].types.get(node.name) == result else None
            ranges[node.name] = old if old and old.is_same_as(accepted) else accepted
    return ranges


def node_range(
    node: ops.Node, operands: list[Range], types: list[TensorType], result: TensorType, traits: Traits
) -> Range:
    holding = _holding(traits, node, types, result)
    if "flush_subnormals" in holding and "flush_subnormals" not in traits:
        # The trait is limited, so whatever made the operands has kept their subnormals.
        operands = [flushed(x, kind.dtype, holding) for x, kind in zip(operands, types, strict=True)]
    return _op_range(node, operands, types, result, holding)


def _holding(traits: Traits, node: ops.Node, types: list[TensorType], result: TensorType) -> Traits:
    return traits and traits_at(traits, node.op, frozenset([kind.dtype for kind in (*types, result)]))


def _op_range(
    node: ops.Node, operands: list[Range], types: list[TensorType], result: TensorType, traits: Traits
) -> Range:
    match node:
        case ops.Constant():
            return flushed(Range.exactly(node.value.array, signed=True), result.dtype, traits)
        case ops.Reshape() | ops.Transpose() | ops.BroadcastTo():
            return operands[0].map(lambda array: movement.rearrange(node, array))
        case ops.Pad():
            return flushed(movement.pad(node, operands[0], result.shape), result.dtype, traits)
        case ops.WeightsReshape():
            return movement.weights_reshape(node, *operands)
        case ops.Select():
            return elementwise.select(*operands)
        case ops.MaxPoolIndices():
            return pooling.indices(node, node.axes(*types), operands[0], traits)
        case ops.Clamp():
            clamped = flushed(elementwise.clamp(node, operands[0], traits), result.dtype, traits)
            return tied_with_zero(clamped, operands, result.dtype, traits)
        case ops.Conv2d():
            return conv2d(node, node.axes(*types), operands, result.dtype, traits)
    real = _on_real_values(node, operands, types, traits)
    if node.op in ("maximum", "minimum", "prelu") or (isinstance(node, ops.Pool) and node.kind == "max"):
        real = tied_with_zero(real, operands, result.dtype, traits)
    return nearest_codes(real, result, traits) if result.quant else real


def _on_real_values(node: ops.Node, operands: list[Range], types: list[TensorType], traits: Traits) -> Range:
    """A quantized op is the float32 op on its operands' real values."""
    dtype = types[0].dtype
    if types[0].quant:
        dtype = "float32"
        operands = [
            real_values(codes, kind.quant, _noise(node, types, kind.quant, traits), traits)
            for codes, kind in zip(operands, types, strict=True)
            if kind.quant
        ]
    match node:
        case ops.Quantize() | ops.Dequantize():
            return operands[0]
        case ops.Comparison():
            return compare(node.op, *operands)
        case ops.Pool():
            return pooling.pool(node, node.axes(*types), operands[0], dtype, traits)
    a, b = operands
    return elementwise.binary(node.op, a, b, dtype, traits)


def _noise(node: ops.Node, types: list[TensorType], quant: Quant, traits: Traits) -> float:
    """How many steps an operand may be off, where its code and its zero point are scaled apart."""
    # Nobody has an integer kernel for pow, so it starts from dequantized values.
    if "dequantize_apart" in traits and node.op in ("dequantize", "pow") and quant.zero_point:
        return 256 * FLOAT32.epsilon  # half an ulp of each product
    return 2 * FLOAT32.epsilon * abs(quant.zero_point) * _rescales(node, types)


def _rescales(node: ops.Node, types: list[TensorType]) -> bool:
    """Whether a kernel can work on raw codes and settle the zero point afterwards."""
    if isinstance(node, ops.Comparison):
        return types[0].quant != types[1].quant
    return node.op not in ("div", "pow", "dequantize")
