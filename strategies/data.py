"""Tensor values and quantization. A profile is drawn, and NumPy expands it to the whole tensor."""

import math
from collections.abc import Callable, Sequence

import ml_dtypes
import numpy as np
from numpy.random import Generator

from ..graph.ops import OPS
from ..graph.tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType, Quant, TensorType, round_to
from .choices import Choices

# The first is the simplest, and the repeats are weights.
PROFILES: tuple[str, ...] = ("counting", "positive", "wide", "close", "extreme", "tiny", "mostly_special")
PROFILES += ("ties", "negative", "large", "moderate") * 2 + ("unit", "special") * 3 + ("assorted",) * 5
PROFILES += ("moderate",) * 2
SCALARS = (0, 1, 2, -1, 0.5, 6, 3, -2, 0.1, -0.5, 0.25, 1.5, -6, 100, 0, 1, 2, -1, -3, -0.1, -100)

_TINY = {dtype: float(ml_dtypes.finfo(NUMPY_DTYPE[dtype]).smallest_normal) for dtype in FLOATS}


def special_values(dtype: DType) -> tuple[float, ...]:
    least, greatest = FINITE_RANGE[dtype]
    if dtype not in FLOATS:
        return (0, 1, greatest, least, max(least, -1))
    commonest = (math.nan, -math.inf, 0.0)
    return (*commonest, *commonest, math.inf, -0.0, greatest, least, _TINY[dtype] / 4, 1, -1)


def notable(dtype: DType) -> list[float]:
    """Real numbers for which an op may have a path of its own."""
    return [*special_values(dtype)[3:], 0.5, 2] if dtype in FLOATS else [0, 1, -1, math.inf, -math.inf]


def operand(choices: Choices, op: str, kind: TensorType, usual: str) -> Array:
    """Values for an operand of the op, mostly of the case's usual profile."""
    profile = choices.pick(PROFILES) if choices.chance(0.25) else usual
    if op == "pow" and not choices.chance(0.4):  # a negative base or a large exponent gives nothing finite
        profile = choices.pick(("positive", "positive", "ties", "unit"))
    elif kind.dtype == "int32" and op in ("mul", "squared_difference", "prelu"):
        profile = "large" if profile in _OVERFLOWING_INTEGERS else profile  # an overflow may give anything
    elif kind.dtype == "int32" and choices.chance(0.25):
        profile = "wide"  # past 2**24, an integer that takes a detour through float32 comes back changed
    array = values(choices, kind, profile)
    if (hard := [stored(kind, value) for value in OPS[op].hard_values]) and choices.chance(0.4):
        _sprinkle(choices, array.reshape(-1), hard, choices.pick((0.15, 0.8)))
    return array


def values(choices: Choices, kind: TensorType, profile: str) -> Array:
    numbers: Array
    if profile == "counting":
        numbers = np.arange(1, kind.size + 1) % (2 if kind.dtype == "bool" else 127)
    elif kind.dtype == "bool":
        numbers = choices.bulk.random(kind.size) < choices.pick((0.5, 0.5, 0.5, 0.1, 0.9))
        if kind.size > 1 and choices.chance(0.7):  # a small mask would often be all of one value
            numbers[-1] = not numbers[0]
    else:
        plain = "moderate" if "special" in profile or profile == "assorted" else profile
        rng = choices.bulk
        if kind.dtype in FLOATS:
            numbers = _FLOAT_PROFILES[plain](rng, kind.size, kind.dtype)
        else:
            low, high = _code_bounds(kind, plain) if kind.quant else _INTEGER_BOUNDS.get(plain, (-50, 50))
            numbers = np.floor(rng.uniform(low, high + 1, kind.size))
        if kind.quant or profile in ("large", "wide"):
            numbers = numbers.clip(*FINITE_RANGE[kind.dtype])
        if profile == "assorted":
            _assort(rng, numbers, kind)
        elif plain != profile:
            _sprinkle(choices, numbers, special_values(kind.dtype), 0.15 if profile == "special" else 0.8)
    return numbers.astype(NUMPY_DTYPE[kind.dtype]).reshape(kind.shape)


def _sprinkle(choices: Choices, numbers: Array, among: Sequence[float], share: float) -> None:
    # One or two kinds at a time, since NaN would otherwise drown the rest.
    first, second, dice = choices.pick(among), choices.pick(among), choices.bulk.random(numbers.size)
    numbers[dice < share] = first
    numbers[dice < share * choices.pick((0, 0.5))] = second
    numbers[dice.argmin()] = first


def _assort(rng: Generator, numbers: Array, kind: TensorType) -> None:
    """Every kind of value at once, so that each element of an elementwise op is a test of its own."""
    more: Sequence[float] = (0.5, 2, -2, 300, -300, 1e-4) if kind.dtype in FLOATS else ()
    if kind.quant:
        more = [stored(kind, steps * kind.quant.scale) for steps in (-1, 0, 1)]
    among = np.array([*special_values(kind.dtype), *more], float)
    picks = (rng.random(numbers.size) * 2 * len(among)).astype(int)
    np.copyto(numbers, among.take(picks, mode="clip"), where=picks < len(among))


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
    "close": lambda rng, n, _: rng.normal(0, 50) * (1 + rng.integers(-3, 4, n) * 2 ** rng.uniform(-24, -6)),
    "extreme": lambda rng, n, dtype: _signs(rng, n) * FINITE_RANGE[dtype][1] * rng.random(n),
    "tiny": lambda rng, n, dtype: (
        _signs(rng, n) * _TINY[dtype] ** rng.uniform(0.3, 1.15) * rng.uniform(0.2, 2, n)
    ),
}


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
_OVERFLOWING_INTEGERS = ("wide", "close", "extreme", "special", "mostly_special", "assorted")


def _code_bounds(kind: TensorType, profile: str) -> tuple[float, float]:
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
    return bounds.get(profile, (least, greatest))


def filled(kind: TensorType, value: float) -> Array:
    return np.full(kind.shape, value, NUMPY_DTYPE[kind.dtype])


def nudged(choices: Choices, array: Array) -> Array:
    """Each element as it is, or with its last bit flipped: the nearest other value, in any dtype."""
    bits = array.view(f"u{array.itemsize}")
    flips = (choices.bulk.random(array.shape) < 0.6) & np.isfinite(array)
    return np.asarray(bits ^ flips).view(array.dtype)


def scalar(choices: Choices, kind: TensorType) -> float:
    """A value, or code, of the sort that people write in a model and that rewrites look for."""
    if choices.chance(0.1):
        return choices.pick(special_values(kind.dtype))
    return stored(kind, choices.pick(SCALARS))


def stored(kind: TensorType, real: float) -> float:
    """The element of this type that is nearest to a real value."""
    if kind.dtype in FLOATS:
        return round_to(real, kind.dtype)
    if kind.quant:
        real = real / kind.quant.scale + kind.quant.zero_point
    least, greatest = FINITE_RANGE[kind.dtype]
    return round(max(least, min(greatest, real)))


def quant(choices: Choices, dtype: DType, scale: float | None = None) -> Quant:
    """Quantization parameters, mostly within a few octaves of `scale` if there is one."""
    if scale is None:
        scale = choices.pick((1, 0.5, 0.25, 0.1, 0.2, 1 / 16, 1 / 128, 1 / 255, 2, 0.05, 0.003, 5))
    else:
        far = (1 / 64, 1 / 256, 1 / 2000, 1 / 2000, 100)
        scale *= choices.pick((1, 1, 2, 2, 0.5, 4, 0.25, 10, 0.1) * 2 + far)
    if choices.chance(0.35):
        scale *= 1 + choices.integer(0, 99) / 101
    least, greatest = map(int, FINITE_RANGE[dtype])
    usual = (0, 0, least + 128, least, greatest, 3, 10)
    zero_point = least + choices.integer(0, 255) if choices.chance(0.5) else choices.pick(usual)
    return Quant(min(max(scale, 2.0**-16), 2.0**12), zero_point)
