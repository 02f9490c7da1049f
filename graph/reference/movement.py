"""The accepted results of ops that only move data: exactly the operand's."""

from collections.abc import Callable, Sequence

import numpy as np

from ..tensor import Array, Shape
from .ranges import Range, make


def embed(array: Array, offsets: Shape, shape: Shape, fill: float) -> Array:
    """The array placed in a larger one. np.pad takes ten times as long on small tensors."""
    result = np.empty(shape, array.dtype)
    result.fill(fill)
    result[tuple([slice(start, start + n) for start, n in zip(offsets, array.shape, strict=True)])] = array
    return result


def embedded(x: Range, offsets: Shape, shape: Shape, fill: float) -> Range:
    low = embed(x.low, offsets, shape, fill)
    high = low if x.is_exact else embed(x.high, offsets, shape, fill)
    return make(low, high, np.isnan(low), None if x.nan is None else embed(x.nan, offsets, shape, False))


def joined(move: Callable[[list[Array]], Array], operands: Sequence[Range]) -> Range:
    """The range after an op that only moves the data of several operands."""
    low = move([x.low for x in operands])
    high = low if all(x.is_exact for x in operands) else move([x.high for x in operands])
    has_nan = any(x.nan is not None for x in operands)
    return make(low, high, move([nan_mask(x) for x in operands]) if has_nan else None)


def nan_mask(x: Range) -> Array:
    return np.zeros(x.low.shape, bool) if x.nan is None else x.nan
