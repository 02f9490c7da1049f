"""For each element of a tensor, the results that a correct implementation may give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType


@dataclass(slots=True, eq=False)
class Range:
    """Bounds in float64 (codes, if quantized). Both are NaN where NaN is the only right answer."""

    low: Array
    high: Array
    nan: Array | None = None  # where NaN is accepted; None for nowhere
    poles: Array | None = None  # where only the two infinities are accepted, and nothing between them
    signed: bool = False  # the sign of a zero is known: true of inputs, not of results

    @classmethod
    def exactly(cls, array: Array, signed: bool = False) -> Self:
        values = np.asarray(array, np.float64)
        nan = np.isnan(values)
        return cls(values, values, nan if nan.any() else None, signed=signed)

    @property
    def is_exact(self) -> bool:
        """True only if every element is a single value. It is cheap, and may say no when that holds."""
        return self.low is self.high

    @property
    def is_finite(self) -> bool:
        """Whether both bounds are finite everywhere."""
        total = np.add.reduce(self.low, None)
        return bool(abs(total if self.is_exact else total + np.add.reduce(self.high, None)) < np.inf)

    @property
    def magnitude(self) -> Array:
        largest: Array = np.abs(self.low) if self.is_exact else np.maximum(-self.low, self.high)
        return largest

    def holds(self, value: float) -> Array:
        return (self.low <= value) & (value <= self.high)

    def map(self, move: Callable[[Array], Array]) -> "Range":
        """The range after an op that only moves data."""
        low = move(self.low)
        nan, poles = (None if mask is None else move(mask) for mask in (self.nan, self.poles))
        return Range(low, low if self.is_exact else move(self.high), nan, poles)

    def accepts(self, array: Array) -> Array:
        with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
            values = np.asarray(array, np.float64)
        accepted: Array = (self.low <= values) & (values <= self.high)
        if self.poles is not None:
            accepted = accepted & (~self.poles | np.isinf(values))
        return accepted if self.nan is None else accepted | (self.nan & np.isnan(values))

    def is_same_as(self, other: "Range") -> bool:
        """Whether it can stand for the other everywhere. It may say no where that holds."""
        plain = all(type(x) is Range and x.nan is None and x.poles is None for x in (self, other))
        if not plain or self.signed or other.signed or self.low.shape != other.low.shape:
            return False
        return bool((self.low == other.low).all() and (self.high == other.high).all())

    def overlaps(self, other: "Range") -> Array:
        shared: Array = (self.low <= other.high) & (other.low <= self.high)
        return shared if self.nan is None or other.nan is None else shared | (self.nan & other.nan)

    def typical(self, dtype: DType) -> Array:
        """One right answer, near the middle of the range and with few digits."""
        if self.is_exact:
            return np.asarray(self.low).astype(NUMPY_DTYPE[dtype])
        if dtype not in FLOATS:
            return np.asarray(np.floor((self.low + self.high) / 2)).astype(NUMPY_DTYPE[dtype])
        with np.errstate(all="ignore"):
            least, greatest = FINITE_RANGE[dtype]
            middle = (np.maximum(self.low, least) + np.minimum(self.high, greatest)) / 2
            middle = np.where(self.low >= greatest, self.high, np.where(self.high <= least, self.low, middle))
            unit = 10.0 ** np.floor(np.log10(np.abs(middle)) - 3)
            best = np.asarray(self.high).astype(NUMPY_DTYPE[dtype])
            for guess in (middle, np.round(middle / unit) * unit, np.round(middle)):
                rounded = np.asarray(guess).astype(best.dtype)
                best = np.where(self.accepts(rounded) & ~np.isnan(rounded), rounded, best)
        return best


def either(*masks: Array | None) -> Array | None:
    """The union of masks, where None is the empty one."""
    union = None
    for mask in masks:
        if mask is not None:
            union = mask if union is None else union | mask
    return union


def make(low: Array, high: Array, *nan: Array | None) -> Range:
    """A range that accepts NaN wherever one of the masks does; they broadcast to its shape."""
    mask = either(*nan)
    if mask is None or not mask.any():
        return Range(low, high)
    return Range(low, high, mask if mask.shape == low.shape else np.broadcast_to(mask, low.shape))


def union(take_a: Array | bool, a: Range, take_b: Array | bool, b: Range) -> Range:
    """Whatever `a` accepts where `take_a` holds, and whatever `b` accepts where `take_b` does."""
    return make(
        np.fmin(np.where(take_a, a.low, np.nan), np.where(take_b, b.low, np.nan)),
        np.fmax(np.where(take_a, a.high, np.nan), np.where(take_b, b.high, np.nan)),
        None if a.nan is None else a.nan & take_a,
        None if b.nan is None else b.nan & take_b,
    )


def widen(x: Range, where: Array, low: float | Array, high: float | Array) -> Range:
    """Accept [low, high] as well, at the given elements."""
    return make(
        np.where(where, np.fmin(x.low, low), x.low), np.where(where, np.fmax(x.high, high), x.high), x.nan
    )
