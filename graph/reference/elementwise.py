"""The accepted results of elementwise ops, on real values."""

import numpy as np

from ..tensor import DType
from . import intervals
from .precision import FLOAT32, stored, within_few_ulp
from .ranges import Range, union, widen
from .traits import Traits

_ROUNDED_ONCE = {"add": intervals.add, "sub": intervals.subtract, "mul": intervals.multiply}
_APPROXIMATE = {"div": intervals.divide, "pow": intervals.power}
_EXTREMES = {
    "maximum": np.maximum,
    "minimum": np.minimum,
    "logical_or": np.maximum,
    "logical_and": np.minimum,
}


def binary(op: str, a: Range, b: Range, dtype: DType, traits: Traits) -> Range:
    if op in _ROUNDED_ONCE:
        return stored(_ROUNDED_ONCE[op](a, b), dtype, traits)
    if op in _APPROXIMATE:
        result = within_few_ulp(_APPROXIMATE[op](a, b), dtype)
        if op == "pow" and "pow_by_squaring" in traits:
            result = _multiplied_out(result, b)
        return stored(result, dtype, traits)
    if op in _EXTREMES:
        return intervals.extreme(_EXTREMES[op], a, b, "nan_in_minmax" in traits)
    if op == "squared_difference":
        return stored(intervals.square(binary("sub", a, b, dtype, traits)), dtype, traits)
    if op == "prelu":
        return _prelu(a, b, dtype, traits)
    raise ValueError(f"no binary op is called {op!r}")


def _multiplied_out(power: Range, exponent: Range) -> Range:
    """Squaring doubles the error so far, so x^n carries n roundings however few its products are."""
    count = np.floor(exponent.high.min())
    if not max(exponent.low.max(), 1) <= count < 2**31:
        return power
    growth = np.exp(count * FLOAT32.epsilon / 2)
    low, high = power.low / growth ** np.sign(power.low), power.high * growth ** np.sign(power.high)
    return Range(low, high, power.nan, power.poles)


def _prelu(x: Range, alpha: Range, dtype: DType, traits: Traits) -> Range:
    kept = Range(np.maximum(x.low, 0), x.high)
    scaled = binary("mul", Range(x.low, np.minimum(x.high, 0), x.nan), alpha, dtype, traits)
    below = x.low < 0
    return union(x.high >= 0, kept, below if x.nan is None else below | x.nan, scaled)


def clamp(x: Range, least: float, greatest: float, traits: Traits) -> Range:
    floor, ceiling = (Range.exactly(np.array(bound)) for bound in (least, greatest))
    result = intervals.extreme(np.minimum, intervals.extreme(np.maximum, x, floor, False), ceiling, False)
    if "nan_in_minmax" in traits and x.nan is not None:
        return widen(result, x.nan, least, greatest)
    return result
