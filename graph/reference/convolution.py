"""The accepted results of convolution."""

import math

import numpy as np

from ..ops import Conv2d, WindowAxis
from ..tensor import Array, DType
from .intervals import may_be_infinite, multiply
from .movement import nan_mask
from .precision import stored
from .ranges import Range, make
from .sliding import windows
from .sums import Accumulator
from .traits import Traits

BLOCK_ELEMENTS = 2**19  # bounds the memory of the patches held at one time


def conv2d(
    node: Conv2d, axes: list[WindowAxis], operands: list[Range], dtype: DType, traits: Traits
) -> Range:
    x, weights, *bias = operands
    if node.channels_last:
        weights = weights.map(lambda array: array.transpose(0, 3, 1, 2))
    else:
        x = x.map(lambda array: array.transpose(0, 2, 3, 1))
    filters = len(weights.low)
    # Weights are (G, K, O/G) and patches (G, positions, K). The bias is one more weight, which meets a 1.
    matrix = _side_by_side([part.map(lambda array: array.reshape(filters, -1)) for part in (weights, *bias)])
    matrix = matrix.map(lambda array: array.reshape(node.groups, filters // node.groups, -1).swapaxes(1, 2))
    depth = matrix.low.shape[1]
    accumulator = Accumulator.of(depth, dtype, traits)
    taps = x.map(lambda array: windows(array, axes, True, 0))
    positions = taps.low.shape[:3]

    def patches(array: Array, block: tuple[Array, ...], one: float) -> Array:
        rows = array[block].reshape(len(block[0]), node.groups, -1).swapaxes(0, 1)
        return np.concatenate([rows, np.full((*rows.shape[:2], 1), one, rows.dtype)], -1) if bias else rows

    tame = x.nan is None and matrix.nan is None
    tame = tame and accumulator.cannot_overflow(x.magnitude.max(initial=1) * matrix.magnitude.sum(1))
    is_data = None if tame else windows(np.ones(x.low.shape, bool), axes, True, False)
    step = max(1, BLOCK_ELEMENTS // (depth * (node.groups if tame else filters)))
    low, high = np.empty((2, math.prod(positions), filters))
    nan = np.zeros(low.shape, bool)
    for start in range(0, len(low), step):
        block = np.unravel_index(np.arange(start, min(start + step, len(low))), positions)
        rows_low = patches(taps.low, block, 1)
        rows_high = rows_low if taps.is_exact else patches(taps.high, block, 1)
        rows = Range(rows_low, rows_high, None if taps.nan is None else patches(taps.nan, block, False))
        if is_data is None:
            total = _by_matrix_products(rows, matrix, accumulator)
        else:
            total = _term_by_term(rows, patches(is_data, block, True), matrix, accumulator)
        for whole, part in ((low, total.low), (high, total.high), (nan, nan_mask(total))):
            whole[start : start + step] = part.swapaxes(0, 1).reshape(-1, filters)
    order = (0, 1, 2, 3) if node.channels_last else (0, 3, 1, 2)
    result = make(low, high, nan).map(lambda array: array.reshape(*positions, filters).transpose(order))
    return stored(result, dtype, traits)


def _side_by_side(parts: list[Range]) -> Range:
    if len(parts) == 1:
        return parts[0]
    low = np.hstack([part.low for part in parts])
    high = low if all(part.is_exact for part in parts) else np.hstack([part.high for part in parts])
    return make(low, high, np.hstack([nan_mask(part) for part in parts]))


def _by_matrix_products(rows: Range, matrix: Range, accumulator: Accumulator) -> Range:
    """Midpoint and radius, for finite terms that cannot overflow."""
    row_middle, matrix_middle = (x.low if x.is_exact else (x.low + x.high) / 2 for x in (rows, matrix))
    middle, magnitude = row_middle @ matrix_middle, rows.magnitude @ matrix.magnitude
    error = accumulator.error(magnitude)
    if not (rows.is_exact and matrix.is_exact):
        error += magnitude - np.abs(row_middle) @ np.abs(matrix_middle)
    return Range(middle - error, middle + error)


def _term_by_term(rows: Range, is_data: Array, matrix: Range, accumulator: Accumulator) -> Range:
    weights = matrix.map(lambda array: array[:, None])
    terms = multiply(rows.map(lambda array: array[..., None]), weights)
    # A padded tap is skipped or multiplied by 0, so a weight that is not finite gives 0 or NaN there.
    is_data = is_data[..., None]
    spoiled = ~is_data & (may_be_infinite(weights) | nan_mask(weights))
    terms = make(np.where(is_data, terms.low, 0), np.where(is_data, terms.high, 0), terms.nan, spoiled)
    return accumulator.total(terms, lambda array: array.sum(2))
