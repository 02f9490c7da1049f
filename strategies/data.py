"""Tensor values and quantization. A profile is drawn, and NumPy expands it to the whole tensor."""

import math
from collections.abc import Callable
from functools import cache

import ml_dtypes
import numpy as np
from numpy.random import Generator

from ..graph.tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType, Quant, TensorType
from .choices import Choices

# The first is the simplest, and the repeats are weights.
PROFILES = (
    *("counting", "unit", "unit", "unit", "moderate", "moderate", "moderate", "moderate", "ties", "ties"),
    *("negative", "negative", "positive", "large", "large", "wide", "close", "extreme", "tiny"),
    *(
        "special",
        "special",
        "special",
        "mostly_special",
        "assorted",
        "assorted",
        "assorted",
        "assorted",
        "assorted",
    ),
)
SCALARS = (0, 1, 2, -1, 0.5, 6, 3, -2, 0.1, -0.5, 0.25, 1.5, -6, 100, 0, 1, 2, -1, -3, -0.1, -100)

_TINY = {dtype: float(ml_dtypes.finfo(NUMPY_DTYPE[dtype]).smallest_normal) for dtype in FLOATS}


def special_values(dtype: DType) -> tuple[float, ...]:
    least, greatest = FINITE_RANGE[dtype]
    if dtype not in FLOATS:
        return (0, 1, greatest, least, max(least, -1))
    tiny = _TINY[dtype]
    return (
        math.nan,
        -math.inf,
        math.inf,
        0.0,
        -0.0,
        0.0,
        math.nan,
        -math.inf,
        greatest,
        least,
        tiny / 4,
        1,
        -1,
    )


def counting(kind: TensorType) -> Array:
    numbers = np.arange(1, kind.size + 1) % (2 if kind.dtype == "bool" else 127)
    return numbers.astype(NUMPY_DTYPE[kind.dtype]).reshape(kind.shape)


def values(choices: Choices, kind: TensorType, profile: str) -> Array:
    numbers: Array
    if profile == "counting":
        return counting(kind)
    if kind.dtype == "bool":
        numbers = choices.bulk().random(kind.size) < choices.pick((0.5, 0.5, 0.5, 0.1, 0.9))
        if kind.size > 1 and choices.chance(0.7):  # a small mask would often be all of one value
            numbers[-1] = not numbers[0]
    else:
        plain = "moderate" if "special" in profile or profile == "assorted" else profile
        expand = _floats if kind.dtype in FLOATS else _codes if kind.quant else _integers
        rng = choices.bulk()
        numbers = expand(rng, kind, plain)
        if profile == "assorted":
            _assort(rng, numbers, kind)
        elif plain != profile:
            _sprinkle(choices, rng, numbers, kind.dtype, 0.15 if profile == "special" else 0.8)
    if kind.dtype in FLOATS and profile in ("large", "wide"):
        numbers = np.clip(numbers, *FINITE_RANGE[kind.dtype])
    array: Array = numbers.astype(NUMPY_DTYPE[kind.dtype]).reshape(kind.shape)
    array.flags.writeable = False
    return array


def _sprinkle(choices: Choices, rng: Generator, numbers: Array, dtype: DType, share: float) -> None:
    # One or two kinds at a time, since NaN would otherwise drown the rest.
    kinds = [choices.pick(special_values(dtype)) for _ in range(2)]
    dice = rng.random(numbers.size)
    numbers[dice < share] = kinds[0]
    numbers[dice < share * choices.pick((0, 0.5))] = kinds[1]
    numbers[dice.argmin()] = kinds[0]


def _assort(rng: Generator, numbers: Array, kind: TensorType) -> None:
    """Every kind of value at once, so that each element of an elementwise op is a test of its own."""
    least, greatest = FINITE_RANGE[kind.dtype]
    zero = kind.quant.zero_point if kind.quant else 0
    notable = _notable(kind.dtype, max(least, zero - 1), zero, min(greatest, zero + 1))
    picks = (rng.random(numbers.size) * 2 * len(notable)).astype(int)
    np.copyto(numbers, notable.take(picks, mode="clip"), where=picks < len(notable))


@cache
def _notable(dtype: DType, *near_zero: float) -> Array:
    floats = (0.5, 2, -2, 300, -300, 1e-4) if dtype in FLOATS else ()
    return np.array([*special_values(dtype), *near_zero, *floats], np.float64)


def _signs(rng: Generator, size: int) -> Array:
    return np.where(rng.random(size) < (0, 0.5, 0.5, 1)[int(4 * rng.random())], -1, 1)


_FLOAT_PROFILES: dict[str, Callable[[Generator, int, DType], Array]] = {
    "unit": lambda rng, n, _: rng.uniform(-1, 1, n),
    "moderate": lambda rng, n, _: rng.normal(0, 6, n),
    "ties": lambda rng, n, _: np.floor(rng.uniform(-5, 7, n)) / 2,
    "negative": lambda rng, n, _: rng.uniform(-4, -1, n) * 10 ** rng.uniform(-1, 3.5),
    "positive": lambda rng, n, _: rng.uniform(0.25, 4, n),
    "large": lambda rng, n, _: _signs(rng, n) * rng.uniform(1, 4, n) * 10 ** rng.uniform(1.5, 5),
    "wide": lambda rng, n, dtype: _signs(rng, n) * FINITE_RANGE[dtype][1] ** rng.uniform(-0.6, 0.6, n),
    "close": lambda rng, n, _: (
        rng.normal(0, 50) * (1 + np.floor(rng.normal(0, 2, n)) * 2 ** rng.uniform(-24, -6))
    ),
    "extreme": lambda rng, n, dtype: _signs(rng, n) * FINITE_RANGE[dtype][1] * rng.random(n),
    "tiny": lambda rng, n, dtype: (
        _signs(rng, n) * _TINY[dtype] ** rng.uniform(0.3, 1.15) * rng.uniform(0.2, 2, n)
    ),
}


def _floats(rng: Generator, kind: TensorType, profile: str) -> Array:
    return _FLOAT_PROFILES[profile](rng, kind.size, kind.dtype)


# Products of "large" values pass 2**24, where a detour through float32 shows, and still fit.
_INTEGER_BOUNDS = {
    "ties": (-2, 3),
    "tiny": (-1, 1),
    "negative": (-1000, -1),
    "positive": (1, 300),
    "large": (-23_000, 23_000),
    "wide": (-(2**30), 2**30),
    "close": (2**29, 2**29 + 5),
    "extreme": (-(2**31), 2**31 - 1),
}
OVERFLOWING_INTEGERS = ("wide", "close", "extreme", "special", "mostly_special", "assorted")


def _integers(rng: Generator, kind: TensorType, profile: str) -> Array:
    least, greatest = _INTEGER_BOUNDS.get(profile, (-50, 50))
    return np.floor(rng.uniform(least, greatest + 1, kind.size))


def _codes(rng: Generator, kind: TensorType, profile: str) -> Array:
    assert kind.quant
    least, greatest = FINITE_RANGE[kind.dtype]
    zero = kind.quant.zero_point
    bounds = {
        "ties": (zero - 3, zero + 3),
        "unit": (zero - 24, zero + 24),
        "negative": (least, zero),
        "positive": (zero, greatest),
        "large": (greatest - 12, greatest),
        "tiny": (least, least + 12),
        "extreme": (least - 300, greatest + 300),
    }
    low, high = bounds.get(profile, (least, greatest))
    codes: Array = np.minimum(np.maximum(np.floor(rng.uniform(low, high + 1, kind.size)), least), greatest)
    return codes


def filled(kind: TensorType, value: float) -> Array:
    return np.full(kind.shape, value, NUMPY_DTYPE[kind.dtype])


def nudged(choices: Choices, array: Array) -> Array:
    """Each element as it is, or with its last bit flipped: the nearest other value, in any dtype."""
    bits = array.view(f"u{array.itemsize}")
    flips = (choices.bulk().random(array.shape) < 0.6) & np.isfinite(array)
    result = np.asarray(bits ^ flips).view(array.dtype)
    result.flags.writeable = False
    return result


def scalar(choices: Choices, kind: TensorType) -> float:
    """A value, or code, of the sort that people write in a model and that rewrites look for."""
    if choices.chance(0.1):
        return choices.pick(special_values(kind.dtype))
    value = choices.pick(SCALARS)
    if kind.dtype in FLOATS:
        return value
    if kind.quant:
        value = value / kind.quant.scale + kind.quant.zero_point
    least, greatest = FINITE_RANGE[kind.dtype]
    return round(min(max(value, least), greatest))


def quant(choices: Choices, dtype: DType, scale: float | None = None) -> Quant:
    """Quantization parameters, mostly within a few octaves of `scale` if there is one."""
    if scale is None:
        scale = choices.pick((1, 0.5, 0.25, 0.1, 0.2, 1 / 16, 1 / 128, 1 / 255, 2, 0.05, 0.003, 5))
    else:
        scale *= choices.pick(
            (1, 1, 2, 2, 0.5, 4, 0.25, 10, 0.1) * 2 + (1 / 64, 1 / 256, 1 / 2000, 1 / 2000, 100)
        )
    if choices.chance(0.35):
        scale *= 1 + choices.integer(0, 99) / 101
    least, greatest = map(int, FINITE_RANGE[dtype])
    usual = (0, 0, least + 128, least, greatest, 3, 10)
    zero_point = least + choices.integer(0, 255) if choices.chance(0.5) else choices.pick(usual)
    return Quant(min(max(scale, 2.0**-16), 2.0**12), zero_point)
