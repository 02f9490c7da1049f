"""The accepted results of ops that only move data: exactly the operand's."""

import numpy as np

from ..ops import BroadcastTo, Pad, Reshape, Transpose, WeightsReshape
from ..tensor import Array, Shape
from .ranges import Range, make

Rearranging = Reshape | Transpose | BroadcastTo


def rearrange(node: Rearranging, array: Array) -> Array:
    if isinstance(node, Transpose):
        return array.transpose(node.perm)
    return array.reshape(node.shape) if isinstance(node, Reshape) else np.broadcast_to(array, node.shape)


def embed(array: Array, offsets: Shape, shape: Shape, fill: float) -> Array:
    """The array placed in a larger one. np.pad takes ten times as long on small tensors."""
    result = np.empty(shape, array.dtype)
    result.fill(fill)
    result[tuple([slice(start, start + n) for start, n in zip(offsets, array.shape, strict=True)])] = array
    return result


def pad(node: Pad, x: Range, shape: Shape) -> Range:
    offsets = tuple(before for before, _ in node.padding)
    low = embed(x.low, offsets, shape, node.value)
    high = low if x.is_exact else embed(x.high, offsets, shape, node.value)
    return make(low, high, np.isnan(low), None if x.nan is None else embed(x.nan, offsets, shape, False))


def weights_reshape(node: WeightsReshape, *operands: Range) -> Range:
    def matrices(parts: list[Array]) -> Array:
        rows = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
        return rows.reshape(node.groups, -1, rows.shape[1]).transpose(0, 2, 1)

    low = matrices([x.low for x in operands])
    high = low if all(x.is_exact for x in operands) else matrices([x.high for x in operands])
    return make(low, high, matrices([nan_mask(x) for x in operands]))


def nan_mask(x: Range) -> Array:
    return np.zeros(x.low.shape, bool) if x.nan is None else x.nan
