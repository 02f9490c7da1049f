"""The types of attributes. Each can check, draw, simplify, vary and describe a value.

`x` is always the type of the node's main operand.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

from ..errors import InvalidCase, unknown
from ..tensor import Quant, TensorType, round_to
from .edits import Order

T = TypeVar("T")

_LIKELY_THRESHOLDS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257)


class Choices(Protocol):
    """A source of random decisions."""

    def integer(self, least: int, greatest: int, /) -> int: ...
    def pick(self, options: Sequence[T], /) -> T: ...
    def chance(self, probability: float, /) -> bool: ...


def smaller(number: int, least: int = 1) -> list[int]:
    """Numbers to try in its place: likely thresholds first, and then ever closer to it."""
    closer = [number - (number >> shift) for shift in range(1, number.bit_length())]
    near = [number - step for step in (64, 32, 16, 8, 4, 3, 2, 1)]
    return [n for n in dict.fromkeys([least, *_LIKELY_THRESHOLDS, *closer, *near]) if least <= n < number]


def nearby(number: int, least: int = 1) -> list[int]:
    """Numbers a little smaller and larger, half and twice as large, and the least."""
    steps = [number + step for step in (-1, 1, -2, 2, -3, 3)]
    return [n for n in dict.fromkeys([*steps, least, number // 2, 2 * number]) if least <= n != number]


def _weight(value: Any) -> float:
    if isinstance(value, tuple):
        return sum(map(_weight, value))
    if isinstance(value, Quant):
        return abs(math.log2(value.scale)) + len(f"{value.scale:.8g}") + abs(value.zero_point) / 16
    if not isinstance(value, int | float):
        return 0
    if not math.isfinite(value):
        return 2e6
    return min(abs(value), 1e6) + 2 * (math.copysign(1, value) < 0) + 2 * (value % 1 > 0)


class Attribute:
    """A subclass lists the usual values, the simplest first, and the rest follows from that."""

    def values(self, x: TensorType) -> Sequence[Any]:
        raise NotImplementedError

    def checked(self, name: str, value: Any, x: TensorType) -> Any:
        """The value as backends get it."""
        return value

    def draw(self, choices: Choices, x: TensorType) -> Any:
        return choices.pick(self.values(x))

    def simpler(self, value: Any, x: TensorType) -> Sequence[Any]:
        values = self.values(x)
        return values[: values.index(value)] if value in values else values

    def others(self, value: Any, x: TensorType) -> Sequence[Any]:
        return [other for other in self.values(x) if other != value]

    def weight(self, value: Any, x: TensorType) -> float:
        """How far from simple the value is."""
        return _weight(value)

    def rearranged(self, value: Any, order: Order) -> Any:
        """The value once the main operand's axes are in another order."""
        return value

    def described(self, value: Any, x: TensorType) -> int | str | Iterable[str] | None:
        """The value as a fact."""
        return None


class Choice(Attribute):
    """One of some words. A `Literal` annotation stands for it."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def values(self, x: TensorType) -> Sequence[str]:
        return self.words

    def checked(self, name: str, value: str, x: TensorType) -> str:
        if value not in self.words:
            raise InvalidCase(unknown(name, value, self.words))
        return value

    def weight(self, value: str, x: TensorType) -> float:
        return self.words.index(value)

    def described(self, value: str, x: TensorType) -> str:
        return value


class Flag(Attribute):
    """A `bool` annotation stands for it."""

    def values(self, x: TensorType) -> Sequence[bool]:
        return False, True

    def described(self, value: bool, x: TensorType) -> str:
        return "true" if value else "false"


class Count(Attribute):
    """A whole number from `least` on, which is drawn up to `usual`. An `int` annotation stands for it."""

    def __init__(self, least: int = 1, usual: int = 8) -> None:
        self.least, self.usual = least, max(least, usual)

    def values(self, x: TensorType) -> Sequence[int]:
        return range(self.least, self.usual + 1)

    def checked(self, name: str, value: int, x: TensorType) -> int:
        if value < self.least:
            raise InvalidCase(f"{name} must be at least {self.least}, not {value}")
        return value

    def simpler(self, value: int, x: TensorType) -> Sequence[int]:
        return smaller(value, self.least)

    def others(self, value: int, x: TensorType) -> Sequence[int]:
        return nearby(value, self.least)

    def described(self, value: int, x: TensorType) -> int:
        return value


class Real(Attribute):
    """Any number, which is drawn from those given. A `float` annotation stands for it."""

    def __init__(self, *usual: float | None) -> None:
        self.usual = usual or (1.0, 0.0, 2.0, -1.0, 0.5, 0.1, 6.0, -2.5)

    def values(self, x: TensorType) -> Sequence[float | None]:
        return self.usual

    def described(self, value: float | None, x: TensorType) -> str:
        if value is None or not math.isfinite(value):
            return str(value).lower()
        if value <= 0:
            return "negative" if value else "zero"
        return "one" if value == 1 else "below_one" if value < 1 else "above_one"


class Element(Real):
    """A value of the main operand's dtype: a code, if that is quantized."""

    def checked(self, name: str, value: float | None, x: TensorType) -> float | None:
        return None if value is None else round_to(value, x.dtype)


class Axis(Attribute):
    """An axis of the main operand. If that has two runs of axes, the first one ends here."""

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def values(self, x: TensorType) -> Sequence[int | None]:
        return [*reversed(range(x.rank)), *[None] * self.optional]

    def checked(self, name: str, value: int | None, x: TensorType) -> int | None:
        if value is not None and not -x.rank <= value < x.rank:
            raise InvalidCase(f"{name} {value} is not an axis of shape {list(x.shape)}")
        return None if value is None else value % x.rank

    def weight(self, value: int | None, x: TensorType) -> float:
        return x.rank - 1 - (value or 0)

    def rearranged(self, value: int | None, order: Order) -> int | None:
        return value if value is None or value not in order else order.index(value)

    def described(self, value: int | None, x: TensorType) -> str:
        return "none" if value is None else "last" if value == x.rank - 1 else "middle" if value else "first"


class AxisSet(Attribute):
    """One or more axes of the main operand."""

    def values(self, x: TensorType) -> Sequence[tuple[int, ...]]:
        masks = sorted(range(1, 2**x.rank), key=int.bit_count)
        return [tuple(axis for axis in range(x.rank) if mask >> (x.rank - 1 - axis) & 1) for mask in masks]

    def checked(self, name: str, value: tuple[int, ...], x: TensorType) -> tuple[int | None, ...]:
        axes = {Axis().checked(name, axis, x) or 0 for axis in value}
        if not 0 < len(axes) == len(value):
            raise InvalidCase(f"{name} needs one or more different axes, not {list(value)}")
        return tuple(sorted(axes))

    def weight(self, value: tuple[int, ...], x: TensorType) -> float:
        return sum(x.rank - axis for axis in value)

    def rearranged(self, value: tuple[int, ...], order: Order) -> tuple[int, ...]:
        return tuple([order.index(axis) for axis in value if axis in order])

    def described(self, value: tuple[int, ...], x: TensorType) -> Iterable[str]:
        return [Axis().described(axis, x) for axis in value]


class Quantization(Attribute):
    """The result's scale and zero point. A `Quant` annotation stands for it."""

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def values(self, x: TensorType) -> Sequence[Quant | None]:
        if self.optional and not x.quant:
            return [None]
        own = x.quant or Quant(1, 0)
        others = [
            Quant(own.scale * factor, own.zero_point) for factor in (2, 0.5) if 1e-30 < own.scale < 1e30
        ]
        return list(dict.fromkeys([own, Quant(1, 0), *others, Quant(own.scale, 3)]))


class Geometry(Attribute):
    """An attribute that must agree with shapes or with other attributes, so that the op's hooks handle it."""

    def values(self, x: TensorType) -> Sequence[Any]:
        return ()

    def draw(self, choices: Choices, x: TensorType) -> Any:
        raise NotImplementedError("an op with a Geometry attribute draws its own, in drawn_attributes")
