"""Ops that work element by element."""

import math
from typing import Any, ClassVar, Self

from ..errors import InvalidCase
from ..tensor import DTYPES, FLOATS, NUMBERS, QUANTIZED, DType, Quant, Shape, TensorType, round_to
from .node import Node


def broadcast_shape(first: Shape, *others: Shape) -> Shape:
    """NumPy's broadcasting rule."""
    result = first
    for other in others:
        if other == result:
            continue
        merged = []
        gap = len(result) - len(other)
        for a, b in zip((1,) * -gap + result, (1,) * gap + other, strict=True):
            if a != b and a != 1 and b != 1:
                raise InvalidCase(f"cannot broadcast {list(result)} with {list(other)}")
            merged.append(max(a, b))
        result = tuple(merged)
    return result


class Broadcasting(Node, frozen=True, kw_only=True):
    """An op whose operands broadcast against each other."""

    arity = (2,)

    def result_type(self, *operands: TensorType) -> TensorType:
        a, b = operands
        return TensorType("bool", broadcast_shape(a.shape, b.shape))


class Arithmetic(Broadcasting, frozen=True, kw_only=True):
    ops: ClassVar[tuple[str, ...]] = (
        "add",
        "sub",
        "mul",
        "div",
        "maximum",
        "minimum",
        "squared_difference",
        "pow",
    )

    out_quant: Quant | None = None

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return FLOATS + QUANTIZED if op in ("div", "pow") else NUMBERS

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        return {"out_quant": operands[0].quant} if operands[0].quant else {}

    def result_type(self, *operands: TensorType) -> TensorType:
        a, b = operands
        return TensorType(a.dtype, broadcast_shape(a.shape, b.shape), self.out_quant)


class Prelu(Arithmetic, frozen=True, kw_only=True):
    """x ≥ 0 ? x : alpha × x."""

    ops = ("prelu",)

    op: str = "prelu"


class Comparison(Broadcasting, frozen=True, kw_only=True):
    ops = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return DTYPES if op in ("equal", "not_equal") else NUMBERS


class Logical(Broadcasting, frozen=True, kw_only=True):
    ops = ("logical_and", "logical_or")

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return ("bool",)


class Select(Broadcasting, frozen=True, kw_only=True):
    ops = ("select",)
    arity = (3,)

    op: str = "select"

    def data_operands(self, operands: tuple[TensorType, ...]) -> tuple[TensorType, ...]:
        return operands[1:]

    def result_type(self, *operands: TensorType) -> TensorType:
        condition, a, b = operands
        if condition.dtype != "bool":
            raise InvalidCase(f"the condition must be bool, not {condition.dtype}")
        if a.quant != b.quant:
            raise InvalidCase("both branches must have one quant")
        return a.with_shape(broadcast_shape(condition.shape, a.shape, b.shape))


class Clamp(Node, frozen=True, kw_only=True):
    ops = ("clamp",)

    op: str = "clamp"
    min: float | None = None
    max: float | None = None

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return FLOATS

    @property
    def bounds(self) -> tuple[float, float]:
        """Both bounds, with an infinity for an open side."""
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max

    def spelled_out(self, *operands: TensorType) -> Self:
        if not self.bounds[0] <= self.bounds[1]:
            raise InvalidCase(f"needs min ≤ max, not {self.min} and {self.max}")
        dtype = operands[0].dtype
        return self.replace(**{k: round_to(v, dtype) for k, v in self.attributes().items() if v is not None})

    def result_type(self, *operands: TensorType) -> TensorType:
        return operands[0]
