"""Interval arithmetic on the extended reals, before any rounding. NaN is tracked beside the bounds."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from ..tensor import Array
from .ranges import Range, either, make, union, widen

INF = np.inf


def negate(x: Range) -> Range:
    high = -x.low
    return Range(high if x.is_exact else -x.high, high, x.nan)


def add(a: Range, b: Range) -> Range:
    low, high = _sum_bound(a.low, b.low, -INF), _sum_bound(a.high, b.high, INF)
    if a.is_finite and b.is_finite:
        return make(low, high, a.nan, b.nan)
    opposed = ((a.high == INF) & (b.low == -INF)) | ((a.low == -INF) & (b.high == INF))
    return make(*mend_bounds(low, high), a.nan, b.nan, opposed)


def _sum_bound(a: Array, b: Array, direction: float) -> Array:
    """a + b, moved outward where even float64 lost the smaller term."""
    total: Array = a + b
    beyond = np.less if direction > 0 else np.greater
    lost = beyond(total - a, b) | beyond(total - b, a)
    return np.where(lost, np.nextafter(total, direction), total) if lost.any() else total


def mend_bounds(low: Array, high: Array) -> tuple[Array, Array]:
    """A bound that came out as inf − inf takes the other one, which is then the only number possible."""
    return np.where(np.isnan(low), high, low), np.where(np.isnan(high), low, high)


def subtract(a: Range, b: Range) -> Range:
    return add(a, negate(b))


def _corners(op: Callable[[Array, Array], Array], a: Range, b: Range) -> tuple[Array, Array]:
    """The extremes of an op that is monotone in each operand. Corners that give NaN are left out."""
    ends = [(x.low,) if x.is_exact else (x.low, x.high) for x in (a, b)]
    corners = [op(left, right) for left in ends[0] for right in ends[1]]
    return reduce(np.fmin, corners), reduce(np.fmax, corners)


def may_be_infinite(x: Range) -> Array:
    infinite: Array = (x.low == -INF) | (x.high == INF)
    return infinite


def _may_be_finite(x: Range) -> Array:
    return (x.low < INF) & (x.high > -INF)


def multiply(a: Range, b: Range) -> Range:
    low, high = _corners(np.multiply, a, b)
    if a.is_finite and b.is_finite:
        return make(low, high, a.nan, b.nan)
    a_zero, b_zero = a.holds(0), b.holds(0)
    product = make(low, high, a.nan, b.nan, (a_zero & may_be_infinite(b)) | (b_zero & may_be_infinite(a)))
    return widen(product, (a_zero & _may_be_finite(b)) | (b_zero & _may_be_finite(a)), 0, 0)


def divide(a: Range, b: Range) -> Range:
    low, high = _corners(np.divide, a, b)
    b_zero = b.holds(0)
    if a.is_finite and b.is_finite and not b_zero.any():
        return make(low, high, a.nan, b.nan)
    a_zero, b_infinite, b_only_zero = a.holds(0), may_be_infinite(b), b.magnitude == 0
    quotient = make(low, high, a.nan, b.nan, (a_zero & b_zero) | (may_be_infinite(a) & b_infinite))
    quotient = widen(quotient, (b_infinite & _may_be_finite(a)) | (a_zero & (b.magnitude > 0)), 0, 0)
    if b.signed:
        return quotient
    either_infinity = b_zero & (a.magnitude > 0)
    quotient = widen(quotient, either_infinity, -INF, INF)
    quotient.poles = either_infinity & b_only_zero
    return quotient


def absolute(x: Range) -> Range:
    high = x.magnitude
    return Range(high if x.is_exact else np.maximum(np.maximum(x.low, -x.high), 0), high, x.nan)


def square(x: Range) -> Range:
    size = absolute(x)
    high = size.high * size.high
    return Range(high if size.is_exact else size.low * size.low, high, x.nan)


def power(base: Range, exponent: Range) -> Range:
    """As C's pow, which is monotone in each operand once the base's sign is settled."""
    if base.is_finite and exponent.is_finite and (base.low > 0).all():
        result = make(*_corners(np.power, base, exponent), base.nan, exponent.nan)
    else:
        result = _power_of_any_sign(base, exponent)
    if base.nan is not None:
        result = _one_despite_nan(result, base.nan, exponent, 0)
    if exponent.nan is not None:
        result = _one_despite_nan(result, exponent.nan, base, 1)
    return result


def _power_of_any_sign(base: Range, exponent: Range) -> Range:
    def sizes(side: Range) -> Range:
        # np.abs turns -0 into 0, so that the sign is decided below and not by np.power.
        return Range(*_corners(np.power, Range(np.abs(np.maximum(side.low, 0)), np.abs(side.high)), exponent))

    first, last = np.ceil(exponent.low), np.floor(exponent.high)
    several = first < last
    odd = several | ((first == last) & (np.abs(np.fmod(first, 2)) == 1))
    even = several | ((first == last) & ~odd)
    fractional = (exponent.low < exponent.high) | (first > last)

    sign_bit = np.signbit(base.low)
    negative = sign_bit if base.signed else base.low <= 0
    positive = ~sign_bit if base.signed else base.high >= 0
    below = sizes(negate(base))
    # A negative base has no fractional power, unless it is -0 or -inf.
    rooted = fractional & (base.holds(0) | (base.low == -INF))
    flipped = union(even | rooted, below, odd, negate(below))
    result = union(positive, sizes(base), negative, flipped)
    no_root = fractional & (base.low < 0) & (base.high > -INF)
    result = make(result.low, result.high, base.nan, exponent.nan, no_root)
    result.poles = (base.magnitude == 0) & (exponent.high < 0)
    return result


def _one_despite_nan(result: Range, nan: Array, other: Range, neutral: float) -> Range:
    """pow(NaN, 0) and pow(1, NaN) are 1."""
    widened = widen(result, nan & other.holds(neutral), 1, 1)
    certain = (other.low == neutral) & (other.high == neutral)
    if other.nan is not None:
        certain = certain & ~other.nan
    return make(widened.low, widened.high, None if widened.nan is None else widened.nan & ~certain)


def extreme(pick: Callable[[Array, Array], Array], a: Range, b: Range, skips_nan: bool) -> Range:
    """np.maximum or np.minimum. With `skips_nan`, a NaN operand may give the other operand."""
    low = pick(a.low, b.low)
    result = make(low, low if a.is_exact and b.is_exact else pick(a.high, b.high), a.nan, b.nan)
    for nan, other in ((a.nan, b), (b.nan, a)):
        if skips_nan and nan is not None:
            result = widen(result, nan, other.low, other.high)
    return result


def truth(may_be_true: Array, may_be_false: Array) -> Range:
    high = may_be_true.astype(np.float64)
    return Range(high if (may_be_true != may_be_false).all() else 1.0 - may_be_false, high)


def compare(op: str, a: Range, b: Range) -> Range:
    if op.startswith("greater"):
        return compare(op.replace("greater", "less"), b, a)
    if op == "less":
        yes, no = a.low < b.high, a.high >= b.low
    elif op == "less_equal":
        yes, no = a.low <= b.high, a.high > b.low
    elif op in ("equal", "not_equal"):
        yes, no = (a.low <= b.high) & (b.low <= a.high), (a.low < b.high) | (b.low < a.high)
    else:
        raise ValueError(f"no comparison is called {op!r}")
    if (nan := either(a.nan, b.nan)) is not None:
        no = no | nan
    return truth(no, yes) if op == "not_equal" else truth(yes, no)
