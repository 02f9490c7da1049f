"""Window geometry for those who spell an op out in another framework's terms. The reference has its own."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..tensor import Array
from .pooling import Pool
from .sliding import WindowAxis


@lru_cache(2**14)
def reach(axis: WindowAxis) -> int:
    """How far the last window reaches past the data."""
    return max(0, (axis.windows - 1) * axis.stride + axis.span - axis.before - axis.extent)


def divisors(node: Pool, axes: Sequence[WindowAxis]) -> Array:
    """What the average divides by, for each window."""
    counts = np.ones((), np.float32)
    for axis in axes:
        starts = np.arange(axis.windows) * axis.stride
        first, end = (axis.before, axis.before + axis.extent) if node.exclude_padding else (0, axis.padded)
        counts = np.multiply.outer(counts, np.minimum(starts + axis.size, end) - np.maximum(starts, first))
    return counts.astype(np.float32)


@lru_cache
def channels_first(layout: str) -> str:
    return "NC" + layout[1:].replace("C", "")


@lru_cache
def channels_last(layout: str) -> str:
    return layout.replace("C", "") + "C"
