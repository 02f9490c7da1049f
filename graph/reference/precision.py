"""What storing a real result does to its range: rounding, overflow, and the step to and from codes."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from ..tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType, Quant, TensorType
from .ranges import Range, widen
from .traits import Traits


class Format(NamedTuple):
    epsilon: float  # one ulp at 1
    subnormal: float  # the smallest one
    normal: float  # the smallest one
    greatest: float


def _format(dtype: DType) -> Format:
    info = ml_dtypes.finfo(NUMPY_DTYPE[dtype])
    return Format(*map(float, (info.eps, info.smallest_subnormal, info.smallest_normal, info.max)))


FORMATS = {dtype: _format(dtype) for dtype in FLOATS}
FLOAT32 = FORMATS["float32"]
FEW_ULP = 4
_EXPONENT_BITS = np.uint64(0x7FF << 52)


def stored(x: Range, dtype: DType, traits: Traits) -> Range:
    """The exact result rounded either way. An int32 that may overflow is unspecified."""
    if dtype == "int32":
        least, greatest = FINITE_RANGE[dtype]
        overflow = (x.low < least) | (x.high > greatest)
        if not overflow.any():
            return x
        return Range(np.where(overflow, least, x.low), np.where(overflow, greatest, x.high))
    form = FORMATS[dtype]
    low_ulp = _ulp(x.low, form)
    high_ulp = low_ulp if x.is_exact else _ulp(x.high, form)
    low, high = np.floor(x.low / low_ulp) * low_ulp, np.ceil(x.high / high_ulp) * high_ulp
    if not np.maximum.reduce(np.maximum(-low, high), None) <= form.greatest:
        low, high = -_overflow_up(-low, form), _overflow_up(high, form)
    return flushed(Range(low, high, x.nan, x.poles), dtype, traits)


def _ulp(values: Array, form: Format) -> Array:
    power_of_two = (values.view(np.uint64) & _EXPONENT_BITS).view(np.float64)
    ulp: Array = np.minimum(np.maximum(power_of_two * form.epsilon, form.subnormal), 2.0**200)
    return ulp


def _overflow_up(high: Array, form: Format) -> Array:
    finite_below = (high < -form.greatest) & (high > -np.inf)
    return np.where(high > form.greatest, np.inf, np.where(finite_below, -form.greatest, high))


def flushed(x: Range, dtype: DType, traits: Traits) -> Range:
    if "flush_subnormals" not in traits or dtype not in FLOATS:
        return x
    normal = FORMATS[dtype].normal
    subnormal = ((x.low > 0) & (x.low < normal)) | ((x.high < 0) & (x.high > -normal))
    return widen(x, subnormal, 0.0, 0.0) if subnormal.any() else x


def tied_with_zero(picked: Range, operands: list[Range], dtype: DType, traits: Traits) -> Range:
    """A subnormal that is read as zero ties with it, so a comparison may pick it and pass it on as it is."""
    if "flush_subnormals" not in traits or dtype not in FLOATS:
        return picked
    bounds = np.concatenate([bound for x in operands for bound in (x.low, x.high)], None)
    tiny = bounds[np.abs(bounds) < FORMATS[dtype].normal]
    return widen(picked, picked.holds(0), tiny.min(), tiny.max()) if tiny.any() else picked


def within_few_ulp(x: Range, dtype: DType) -> Range:
    """For results that need not be correctly rounded. Half types compute in float32, so they get one ulp."""
    relative = max(FEW_ULP * FLOAT32.epsilon, FORMATS[dtype].epsilon)
    # An ulp stops shrinking at the subnormals, but an exact zero stays one.
    floor = FEW_ULP * FLOAT32.subnormal
    low = x.low * (1 - relative * np.sign(x.low)) - floor * (x.low != 0)
    high = x.high * (1 + relative * np.sign(x.high)) + floor * (x.high != 0)
    return Range(low, high, x.nan, x.poles)


def real_values(codes: Range, quant: Quant, noise: float, traits: Traits) -> Range:
    """Codes as float32, give or take `noise` steps."""
    low = (codes.low - (quant.zero_point + noise)) * quant.scale
    high = low if codes.is_exact and not noise else (codes.high - (quant.zero_point - noise)) * quant.scale
    return stored(Range(low, high), "float32", traits)


def nearest_codes(x: Range, result: TensorType, traits: Traits) -> Range:
    """Codes within half a step, plus float32 noise, of the real value. NaN may become any code."""
    assert result.quant
    least, greatest = FINITE_RANGE[result.dtype]
    # Codes lie within 255 of the zero point, so this bounds a few float32 roundings of any that counts.
    slack = 0.5 + FEW_ULP * FLOAT32.epsilon * 256 + ("quant_error" in traits)
    scale, zero_point = result.quant.scale, result.quant.zero_point
    low = np.minimum(np.maximum(np.ceil(x.low / scale + (zero_point - slack)), least), greatest)
    high = np.minimum(np.maximum(np.floor(x.high / scale + (zero_point + slack)), least), greatest)
    if x.nan is None:
        return Range(low, high)
    return Range(np.where(x.nan, least, low), np.where(x.nan, greatest, high))
