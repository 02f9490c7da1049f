"""Edits to dtypes and quantization."""

import math
from collections.abc import Mapping

import numpy as np

from ...graph import ops
from ...graph.tensor import DTYPES, FINITE_RANGE, FLOATS, QUANTIZED, Array, DType, Quant, Tensor
from .draft import Draft, Edits
from .value_edits import fitted


def as_float64(array: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
        return np.asarray(array, np.float64)


def retyped(draft: Draft, old: DType, new: DType) -> Draft:
    """Every tensor of one dtype in another, with the same real values as far as it can hold them."""
    signed = any(
        (as_float64(leaf.array) < 0).any() for leaf in draft.leaves.values() if leaf.type.dtype == old
    )

    def new_quant(quant: Quant | None) -> Quant | None:
        if new not in QUANTIZED:
            return None
        if quant is None:
            return Quant(1, 128 if new == "uint8" and signed else 0)
        return Quant(quant.scale, quant.zero_point + int(FINITE_RANGE[new][0] - FINITE_RANGE[old][0]))

    def convert(array: Array, quant: Quant | None) -> Tensor:
        numbers, after = as_float64(array), new_quant(quant)
        if quant:
            numbers = (numbers - quant.zero_point) * quant.scale
        return Tensor(fitted(numbers / after.scale + after.zero_point if after else numbers, new), after)

    other = draft.copy()
    for name, leaf in draft.leaves.items():
        if leaf.type.dtype == old:
            other.leaves[name] = convert(leaf.array, leaf.type.quant)
    for name, node in draft.nodes.items():
        result = draft.types[name]
        if result.dtype != old:
            continue
        if isinstance(node, ops.Pad):
            other.nodes[name] = node.replace(value=float(convert(np.array(node.value), result.quant).array))
        elif isinstance(node, ops.Quantize) and new in QUANTIZED:
            other.nodes[name] = node.replace(dtype=new, quant=new_quant(node.quant))
        elif isinstance(node, ops.Arithmetic | ops.Pool):
            other.nodes[name] = node.replace(out_quant=node.out_quant and new_quant(node.out_quant))
    return other


def dtypes_in(draft: Draft) -> list[DType]:
    quantizes_to = [node.dtype for node in draft.nodes.values() if isinstance(node, ops.Quantize)]
    return list(dict.fromkeys([*(leaf.type.dtype for leaf in draft.leaves.values()), *quantizes_to]))


def plainer_dtypes(draft: Draft) -> Edits:
    for old in dtypes_in(draft):
        for new in DTYPES[: DTYPES.index(old)]:
            if new == "float32" or {old, new} <= set(FLOATS) or {old, new} <= set(QUANTIZED):
                yield retyped(draft, old, new)


def requantized(draft: Draft, changes: Mapping[Quant, Quant], keep_offsets: bool = True) -> Draft:
    """With `keep_offsets`, codes move with their zero point."""
    other = draft.copy()
    for name, leaf in draft.leaves.items():
        if (old := leaf.type.quant) and (new := changes.get(old)):
            shift = new.zero_point - old.zero_point if keep_offsets else 0
            other.leaves[name] = Tensor(fitted(as_float64(leaf.array) + shift, leaf.type.dtype), new)
    for name, node in draft.nodes.items():
        quants = {key: value for key, value in node.attributes().items() if isinstance(value, Quant)}
        other.nodes[name] = node.replace(**{key: changes.get(old, old) for key, old in quants.items()})
        if isinstance(node, ops.Pad) and keep_offsets and (old := draft.types[name].quant):
            other.nodes[name] = node.replace(
                value=node.value + changes.get(old, old).zero_point - old.zero_point
            )
    return other


def plainer_quants(draft: Draft) -> Edits:
    quants = list(dict.fromkeys(kind.quant for kind in draft.types.values() if kind.quant))
    yield requantized(draft, dict.fromkeys(quants, Quant(1, 0)))
    yield requantized(draft, {quant: Quant(quant.scale, 0) for quant in quants})
    for old in quants:
        yield requantized(
            draft, {quant: _quant(quant.scale / old.scale, quant.zero_point) for quant in quants}
        )
        exponent = round(math.log2(old.scale))
        for scale in (1, 2, 0.5, 2.0 ** int(exponent / 2), 2.0**exponent, float(f"{old.scale:.1g}")):
            yield requantized(draft, {old: _quant(scale, old.zero_point)})
        zero_points = (0, 1, int(old.zero_point / 2), old.zero_point - int(np.sign(old.zero_point)))
        for new in (*quants, *(Quant(old.scale, zero_point) for zero_point in zero_points)):
            yield requantized(draft, {old: new})
            yield requantized(draft, {old: new}, keep_offsets=False)


def _quant(scale: float, zero_point: int) -> Quant:
    return Quant(min(max(scale, 2.0**-126), 2.0**127), zero_point)
