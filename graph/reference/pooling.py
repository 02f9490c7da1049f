"""The accepted results of pooling, on real values."""

import math
from dataclasses import dataclass, field
from functools import lru_cache, reduce

import numpy as np

from ..ops import MaxPoolIndices, Pool, Pooling, WindowAxis
from ..tensor import Array, DType
from .intervals import square
from .movement import nan_mask
from .precision import stored, within_few_ulp
from .ranges import Range, make, widen
from .sliding import windows
from .sums import Accumulator
from .traits import Traits


def _fold(node: Pooling, axes: list[WindowAxis], ufunc: np.ufunc, array: Array, fill: float) -> Array:
    folded: Array = ufunc.reduce(windows(array, axes, node.channels_last, fill), tuple(range(-len(axes), 0)))
    return folded


def _skips_nan(traits: Traits) -> bool:
    return "nan_in_max_pool" in traits or "nan_in_minmax" in traits


def pool(node: Pool, axes: list[WindowAxis], x: Range, dtype: DType, traits: Traits) -> Range:
    if node.kind == "max":
        return _maximum(node, axes, x, traits)
    accumulator = Accumulator.of(math.prod(node.size), dtype, traits)
    terms = x if node.kind == "avg" else square(x)
    mean = accumulator.total(terms, lambda array: _fold(node, axes, np.add, array, 0), _divisor(node, axes))
    if node.kind == "l2":
        mean = within_few_ulp(
            Range(np.sqrt(np.maximum(mean.low, 0)), np.sqrt(mean.high), mean.nan), "float32"
        )
    return stored(mean, dtype, traits)


def _maximum(node: Pooling, axes: list[WindowAxis], x: Range, traits: Traits) -> Range:
    low = _fold(node, axes, np.maximum, x.low, -np.inf)
    high = low if x.is_exact else _fold(node, axes, np.maximum, x.high, -np.inf)
    if x.nan is None:
        return Range(low, high)
    nan = _fold(node, axes, np.logical_or, x.nan, False)
    result = make(low, high, nan)
    return widen(result, nan, -np.inf, np.inf) if _skips_nan(traits) else result


def _divisor(node: Pool, axes: list[WindowAxis]) -> Array | float:
    counts = [(_counts if axis.windows > 64 else _few_counts)(axis, node.exclude_padding) for axis in axes]
    if all(count.size == 1 for count in counts):
        return math.prod([count.item() for count in counts])
    divisor: Array = reduce(np.multiply.outer, counts)
    return divisor[..., None] if node.channels_last else divisor


def _counts(axis: WindowAxis, exclude_padding: bool) -> Array:
    """How many positions count in each window; one number if it is the same in all."""
    starts = np.arange(axis.windows, dtype=np.float64) * axis.stride
    first, end = (axis.before, axis.before + axis.extent) if exclude_padding else (0, axis.padded)
    counts: Array = np.minimum(starts + axis.size, end) - np.maximum(starts, first)
    return counts[:1] if counts.min() == counts.max() else counts


_few_counts = lru_cache(2**12)(_counts)


@dataclass(slots=True, eq=False, kw_only=True)
class Indices(Range):
    """Any index of an element that may hold its window's maximum is right. The bounds give one of them."""

    taps: Array  # the index under each tap of each window, or -1 in the padding
    right: Array  # whether that index is accepted
    free: Array = field(default_factory=lambda: np.zeros((), bool))  # windows where any answer is

    def accepts(self, array: Array) -> Array:
        rank = self.taps.ndim - self.low.ndim
        hits = self.right & (self.taps == np.reshape(array, (*np.shape(array), *[1] * rank)))
        accepted: Array = hits.any(tuple(range(-rank, 0))) | self.free
        return accepted

    def overlaps(self, other: Range) -> Array:
        shared: Array = self.accepts(other.low) | other.accepts(self.low)
        return shared

    def choices(self) -> list[list[int]]:
        """Every accepted index of each output element, in row-major order; empty where any answer is."""
        taps, right = (array.reshape(self.low.size, -1) for array in (self.taps, self.right))
        free = np.broadcast_to(self.free, self.low.shape).flat
        return [
            [] if loose else row[keep].tolist() for row, keep, loose in zip(taps, right, free, strict=True)
        ]


def indices(node: MaxPoolIndices, axes: list[WindowAxis], x: Range, traits: Traits) -> Indices:
    def taps_of(array: Array, fill: float) -> Array:
        return windows(array, axes, node.channels_last, fill)

    offsets = np.arange(x.low.size // len(x.low), dtype=np.int32).reshape(x.low.shape[1:])
    taps = taps_of(np.broadcast_to(offsets, x.low.shape), -1)
    # An element may win if it can reach the least value that the maximum can have, or if it may be NaN.
    floor = _fold(node, axes, np.maximum, x.low, -np.inf)
    right = taps_of(x.high, np.nan) >= floor.reshape(*floor.shape, *[1] * len(axes))
    if x.nan is not None:
        right |= taps_of(x.nan, False)
    # Flat, since NumPy 2.4 unravels wrongly past 8,192 elements if the last extent is 1.
    position = np.unravel_index(right.reshape(floor.size, -1).argmax(-1), node.size)
    index = (*np.indices(floor.shape, sparse=True), *(axis.reshape(floor.shape) for axis in position))
    first = taps[index].astype(np.float64)
    result = Indices(first, first, taps=taps, right=right)
    if _skips_nan(traits):
        result.free = _fold(node, axes, np.logical_or, nan_mask(x), False)
    return result
