"""The error of a sum of n terms, whatever their order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..tensor import Array, DType
from .intervals import mend_bounds
from .precision import FLOAT32, FORMATS
from .ranges import Range, make, widen
from .traits import ONE_ROUNDING, Traits

_FEW_TERMS = 2048  # up to here, a call costs more than its arithmetic


class Accumulator(NamedTuple):
    relative: float  # the error as a share of Σ|term|
    absolute: float  # what underflow may lose
    greatest: float

    @classmethod
    def of(cls, terms: int, dtype: DType, traits: Traits) -> "Accumulator":
        form = FORMATS[dtype] if "half_accumulate" in traits else FLOAT32
        smallest = form.normal if "flush_subnormals" in traits else form.subnormal
        # Three more roundings: a term's own product, the reciprocal of a divisor, and the scaling by it.
        roundings = 1 if ONE_ROUNDING in traits else terms + 3
        return cls(roundings * form.epsilon, (terms + 3) * smallest, form.greatest)

    def cannot_overflow(self, magnitude: Array) -> bool:
        return bool(np.maximum.reduce(magnitude, None) * (1 + self.relative) <= self.greatest)

    def error(self, magnitude: Array, divisor: Array | float = 1) -> Array:
        """The error of sum / divisor, given Σ|term|. Terms that are all zero sum to exactly zero."""
        error: Array = magnitude * (self.relative / divisor) + (magnitude > 0) * self.absolute
        return error

    def total(self, terms: Range, add_up: Callable[[Array], Array], divisor: Array | float = 1) -> Range:
        """The range of add_up(terms) / divisor. `add_up` keeps the items of the first axis apart."""
        parts = [terms.magnitude, terms.low] if terms.is_exact else [terms.magnitude, terms.low, terms.high]
        if terms.low.size <= _FEW_TERMS:
            stacked = add_up(np.concatenate(parts))
            magnitude, *sums = stacked.reshape(len(parts), -1, *stacked.shape[1:])
        else:
            magnitude, *sums = map(add_up, parts)
        low = sums[0] / divisor
        high = low if terms.is_exact else sums[1] / divisor
        nan = None if terms.nan is None else add_up(terms.nan.astype(np.float64)) > 0
        if self.cannot_overflow(magnitude):
            error = self.error(magnitude, divisor)
            return make(low - error, high + error, nan)

        # Rounding is monotone, so each bound needs only the error of its own finite terms.
        low_error, high_error = (
            self.error(add_up(np.where(np.isfinite(bound), np.abs(bound), 0)), divisor)
            for bound in (terms.low, terms.high)
        )
        # Some order adds all the terms of one sign first.
        rises = add_up(np.maximum(terms.high, 0)) * (1 + self.relative) > self.greatest
        falls = add_up(np.minimum(terms.low, 0)) * (1 + self.relative) < -self.greatest
        low, high = mend_bounds(low, high)
        result = make(low - low_error, high + high_error, nan, rises & falls)
        result = widen(result, rises & (high > -np.inf), np.inf, np.inf)
        return widen(result, falls & (low < np.inf), -np.inf, -np.inf)
