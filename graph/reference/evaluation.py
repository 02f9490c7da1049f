"""Carries ranges through a graph."""

from collections.abc import Callable, Mapping

import numpy as np

from .. import ops
from ..case import Case, Graph
from ..ops.formulas import steps_of
from ..tensor import FLOATS, QUANTIZED, Quant, TensorType
from .arithmetic import Intervals
from .precision import FLOAT32, flushed, nearest_codes, real_values, stored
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
            accepted = node_range(node, operands, types, result, own, chains)
            if "reassociate" in holding:
                accepted = chains.regrouped(node, operands, accepted, result.dtype)
            if settle:
                accepted = settle(node, operands, own, accepted)
            # A rewritten node mostly has its old range, and then all that follows from it is still good.
            old = known[node.name] if earlier and earlier[0].types.get(node.name) == result else None
            ranges[node.name] = old if old and old.is_same_as(accepted) else accepted
    return ranges


def node_range(
    node: ops.Node,
    operands: list[Range],
    types: list[TensorType],
    result: TensorType,
    traits: Traits,
    chains: Chains | None = None,
) -> Range:
    holding = _holding(traits, node, types, result)
    if "flush_subnormals" in holding and "flush_subnormals" not in traits:
        # The trait is limited, so whatever made the operands has kept their subnormals.
        operands = [flushed(x, kind.dtype, holding) for x, kind in zip(operands, types, strict=True)]
    if not node.has_reference:
        return _composed(node, operands, types, traits | holding, chains or Chains(traits))
    return _op_range(node, operands, types, result, holding)


def _holding(traits: Traits, node: ops.Node, types: list[TensorType], result: TensorType) -> Traits:
    return traits and traits_at(traits, node.op, frozenset([kind.dtype for kind in (*types, result)]))


def _op_range(
    node: ops.Node, operands: list[Range], types: list[TensorType], result: TensorType, traits: Traits
) -> Range:
    dtype = types[node.signature.main].dtype if types else result.dtype
    if node.on_codes or not (result.quant or dtype in QUANTIZED):
        accepted: Range = node.reference(Intervals(types, result, dtype, traits), *operands)
        return accepted
    # A quantized op is the float32 op on its operands' real values.
    reading = node.code_reading(*types)
    operands = [
        real_values(x, kind.quant, _noise(reading, kind.quant, traits), traits) if kind.quant else x
        for x, kind in zip(operands, types, strict=True)
    ]
    real = node.reference(
        Intervals(types, result, "float32" if dtype in QUANTIZED else dtype, traits), *operands
    )
    return nearest_codes(real, result, traits) if result.quant else real


def _noise(reading: str, quant: Quant, traits: Traits) -> float:
    """How many steps an operand may be off, where its code and its zero point are scaled apart."""
    if reading == "dequantized" and "dequantize_apart" in traits and quant.zero_point:
        return 256 * FLOAT32.epsilon  # half an ulp of each product
    return 2 * FLOAT32.epsilon * abs(quant.zero_point) * (reading == "raw")


def _composed(
    node: ops.Node, operands: list[Range], types: list[TensorType], traits: Traits, chains: Chains
) -> Range:
    """A formula, step by step. Each range holds the step's exact value, so a fused kernel passes as well."""
    ranges = dict(zip(node.inputs, operands, strict=True))
    for step, kinds, result, number in steps_of(node, types, set(ranges)):
        own = [ranges[name] for name in step.inputs]
        accepted = node_range(step, own, kinds, result, traits)
        if number is not None and result.dtype in FLOATS and accepted.low != number:
            accepted = stored(Range.exactly(np.array(number)), result.dtype, traits)
        if "reassociate" in _holding(traits, step, kinds, result):
            accepted = chains.regrouped(step, own, accepted, result.dtype)
        ranges[step.name] = accepted
    return ranges[node.name]
