"""Sums of products, which matrix multiplication and convolution share."""

import numpy as np

from ..tensor import Array, DType
from .intervals import may_be_infinite, multiply
from .movement import joined, nan_mask
from .ranges import Range, make
from .sums import Accumulator
from .traits import Traits

BLOCK_ELEMENTS = 2**19  # bounds the memory of the terms held at one time


def is_tame(rows: Range, matrix: Range, accumulator: Accumulator) -> bool:
    """Whether every term is finite, and no sum can overflow."""
    if rows.nan is not None or matrix.nan is not None:
        return False
    return accumulator.cannot_overflow(rows.magnitude.max(initial=1) * matrix.magnitude.sum(-2))


def by_matrix_products(rows: Range, matrix: Range, accumulator: Accumulator) -> Range:
    """Midpoint and radius, for tame operands."""
    row_middle, matrix_middle = (x.low if x.is_exact else (x.low + x.high) / 2 for x in (rows, matrix))
    middle, magnitude = row_middle @ matrix_middle, rows.magnitude @ matrix.magnitude
    error = accumulator.error(magnitude)
    if not (rows.is_exact and matrix.is_exact):
        error += magnitude - np.abs(row_middle) @ np.abs(matrix_middle)
    return Range(middle - error, middle + error)


def term_by_term(rows: Range, matrix: Range, accumulator: Accumulator, is_data: Array | None = None) -> Range:
    """For any operands of rank 3. `is_data` is false where the rows hold padding."""
    weights = matrix.map(lambda array: array[:, None])
    terms = multiply(rows.map(lambda array: array[..., None]), weights)
    if is_data is not None:
        # A padded tap is skipped or multiplied by 0, so a weight that is not finite gives 0 or NaN there.
        is_data = is_data[..., None]
        spoiled = ~is_data & (may_be_infinite(weights) | nan_mask(weights))
        terms = make(np.where(is_data, terms.low, 0), np.where(is_data, terms.high, 0), terms.nan, spoiled)
    return accumulator.total(terms, lambda array: array.sum(2))


def matmul(a: Range, b: Range, bias: Range | None, dtype: DType, traits: Traits) -> Range:
    """Before it is rounded. The bias is one more row of b, which meets a column of ones."""
    if bias:
        ones, row = np.ones((*a.low.shape[:-1], 1)), (*b.low.shape[:-2], 1, b.low.shape[-1])
        a = joined(lambda parts: np.concatenate(parts, -1), [a, Range(ones, ones)])
        b = joined(lambda parts: np.concatenate([parts[0], np.broadcast_to(parts[1], row)], -2), [b, bias])
    (height, depth), width = a.low.shape[-2:], b.low.shape[-1]
    accumulator = Accumulator.of(depth, dtype, traits)
    if is_tame(a, b, accumulator):
        return by_matrix_products(a, b, accumulator)
    batch = np.broadcast_shapes(a.low.shape[:-2], b.low.shape[:-2])
    a, b = (x.map(lambda array: np.broadcast_to(array, (1, *batch, *array.shape[-2:]))) for x in (a, b))
    lines, step, blocks = np.arange(a.low.size // depth), max(1, BLOCK_ELEMENTS // (depth * width)), []
    for start in range(0, len(lines), step):
        index = np.unravel_index(lines[start : start + step], a.low.shape[:-1])
        blocks.append(term_by_term(_taken(a, (*index, None)), _taken(b, index[:-1]), accumulator))
    return joined(lambda parts: np.concatenate(parts).reshape(*batch, height, width), blocks)


def _taken(x: Range, index: tuple[Array | None, ...]) -> Range:
    return x.map(lambda array: array[index])
