"""The accepted results of convolution."""

import math

import numpy as np

from ..ops import Conv2d, WindowAxis
from ..tensor import Array, DType
from .movement import joined, nan_mask
from .precision import stored
from .products import BLOCK_ELEMENTS, by_matrix_products, is_tame, term_by_term
from .ranges import Range, make
from .sliding import windows
from .sums import Accumulator
from .traits import Traits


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
    parts = [part.map(lambda array: array.reshape(filters, -1)) for part in (weights, *bias)]
    matrix = joined(np.hstack, parts) if bias else parts[0]
    matrix = matrix.map(lambda array: array.reshape(node.groups, filters // node.groups, -1).swapaxes(1, 2))
    depth = matrix.low.shape[1]
    accumulator = Accumulator.of(depth, dtype, traits)
    taps = x.map(lambda array: windows(array, axes, True, 0))
    positions = taps.low.shape[:3]

    def patches(array: Array, block: tuple[Array, ...], one: float) -> Array:
        rows = array[block].reshape(len(block[0]), node.groups, -1).swapaxes(0, 1)
        return np.concatenate([rows, np.full((*rows.shape[:2], 1), one, rows.dtype)], -1) if bias else rows

    tame = is_tame(x, matrix, accumulator)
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
            total = by_matrix_products(rows, matrix, accumulator)
        else:
            total = term_by_term(rows, matrix, accumulator, patches(is_data, block, True))
        for whole, part in ((low, total.low), (high, total.high), (nan, nan_mask(total))):
            whole[start : start + step] = part.swapaxes(0, 1).reshape(-1, filters)
    order = (0, 1, 2, 3) if node.channels_last else (0, 3, 1, 2)
    result = make(low, high, nan).map(lambda array: array.reshape(*positions, filters).transpose(order))
    return stored(result, dtype, traits)
