"""Edits to dtypes and quantization."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....graph.ops import Element
from ....graph.tensor import DTYPES, FINITE_RANGE, FLOATS, QUANTIZED, DType, Quant, Tensor
from ..draft import Draft
from ..value_edits import fitted
from . import Edits


def _converted(draft: Draft, convert: Callable[[Tensor], Tensor]) -> Draft:
    """Every leaf converted, and each attribute that holds an element, the quant or the dtype of a result."""
    other = draft.but(leaves={name: convert(leaf) for name, leaf in draft.leaves.items()})
    for name, node in draft.nodes.items():
        old, changes = draft.types[name], dict[str, Any]()
        for key, value in node.attributes().items():
            is_element = isinstance(node.attribute_types[key], Element) and value is not None
            new = convert(Tensor.of(value if is_element else 0, old.dtype, old.quant))
            if is_element or isinstance(value, Quant):
                changes[key] = float(new.array) if is_element else new.type.quant
            elif key == node.signature.result.dtype:
                changes[key] = new.type.dtype
        other.nodes[name] = node.replace(**changes)
    return other


def retyped(draft: Draft, old: DType, new: DType) -> Draft:
    """Every tensor of one dtype in another, with the same real values as far as it can hold them."""
    signed = any((leaf.offsets() < 0).any() for leaf in draft.leaves.values() if leaf.type.dtype == old)

    def convert(leaf: Tensor) -> Tensor:
        if leaf.type.dtype != old:
            return leaf
        numbers, quant = leaf.offsets().reshape(leaf.type.shape), leaf.type.quant
        if new not in QUANTIZED:
            return Tensor(fitted(numbers * quant.scale if quant else numbers, new))
        if quant:
            quant = Quant(quant.scale, quant.zero_point + int(FINITE_RANGE[new][0] - FINITE_RANGE[old][0]))
        quant = quant or Quant(1, 128 if new == "uint8" and signed else 0)
        return Tensor(fitted(numbers + quant.zero_point, new), quant)

    return _converted(draft, convert)


def dtypes(draft: Draft, bold: bool) -> Edits:
    for old in dict.fromkeys(kind.dtype for kind in draft.types.values()):
        for new in DTYPES:
            alike = new == "float32" or {old, new} <= set(FLOATS) or {old, new} <= set(QUANTIZED)
            if new != old and (alike or not bold):
                yield partial(retyped, draft, old, new)


def _requantized(draft: Draft, changes: Mapping[Quant, tuple[float, int]], moves_codes: bool = True) -> Draft:
    def convert(leaf: Tensor) -> Tensor:
        if not (old := leaf.type.quant) or old not in changes:
            return leaf
        new = Quant(*changes[old])
        codes = leaf.offsets().reshape(leaf.type.shape) + (new if moves_codes else old).zero_point
        return Tensor(fitted(codes, leaf.type.dtype), new)

    return _converted(draft, convert)


def quants(draft: Draft, bold: bool) -> Edits:
    found = list(dict.fromkeys(kind.quant for kind in draft.types.values() if kind.quant))
    change = partial(partial, _requantized, draft)
    for moves_codes in (True, False) if found else ():
        yield change(dict.fromkeys(found, (1, 0)), moves_codes)
        yield change({quant: (quant.scale, 0) for quant in found}, moves_codes)
    for old in found:
        scale, zero_point, exponent = old.scale, old.zero_point, round(math.log2(old.scale))
        yield change({quant: (quant.scale / scale, quant.zero_point) for quant in found})
        scales = (1, 2, 0.5, 2.0 ** int(exponent / 2), 2.0**exponent, float(f"{scale:.1g}"))
        yield from (
            change({old: (new, zero_point)})
            for new in (scales if bold else (1, scale * 2, scale / 2, scale * 0.7))
        )
        zero_points = (
            0,
            1,
            int(zero_point / 2),
            zero_point - int(np.sign(zero_point)),
            *(3, 100) * (not bold),
        )
        for new in (*((x.scale, x.zero_point) for x in found), *((scale, z) for z in zero_points)):
            yield from (change({old: new}, moves_codes) for moves_codes in (True, False)[: 1 + bold])
