"""Ops that work element by element."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np

from ..errors import InvalidCase
from ..tensor import DTYPES, FINITE_RANGE, FLOATS, NUMBERS, QUANTIZED, DType, Quant, TensorType
from .attributes import Element
from .facts import Fact, either, exponent, rescaling
from .node import Direct, Node
from .registry import op
from .signature import Signature
from .signature import broadcast_shape as broadcast_shape

if TYPE_CHECKING:
    from ..facts import Site
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals


def _smaller_operands(at: "Site") -> Iterator[str]:
    for slot, kind in enumerate(at.operands):
        if kind.size < at.result.size or kind.rank < at.result.rank:
            yield "second" if slot else "first"


def _stretched_axes(at: "Site") -> Iterator[str]:
    result = at.result
    innermost = max((axis for axis in range(-result.rank, 0) if result.shape[axis] > 1), default=0)
    for kind in at.operands:
        if 1 < kind.size < result.size:
            yield "inner" if kind.rank < -innermost or kind.shape[innermost] == 1 else "outer"


def _second_holds_one(at: "Site") -> bool | None:
    if len(quants := at.operand_quants) != 2:
        return None
    steps, highest = round(1 / quants[1].scale), FINITE_RANGE[at.operands[1].dtype][1]
    return steps * quants[1].scale == 1 and steps + quants[1].zero_point <= highest


class Broadcasting(Node, frozen=True, kw_only=True):
    """An op whose operands broadcast against each other."""

    family = "elementwise"
    facts = (
        *Node.facts,
        Fact(
            *("broadcast", {"≥ 1": "broadcasting", "≥ 2": "both operands broadcast"}),
            lambda at: sum(kind.size < at.result.size for kind in at.operands),
            feature="broadcast",
            need=True,
        ),
        Fact(
            *("rank_gap", "operands of different rank"),
            lambda at: any(kind.rank < at.result.rank for kind in at.operands),
            need=True,
        ),
        Fact(
            "unlike_shapes",
            "operands of different shapes",
            lambda at: len({x.shape for x in at.operands}) > 1,
        ),
        Fact("smaller_operand", "a smaller {} operand", _smaller_operands),
        Fact("stretched_axis", "a stretched {} axis", _stretched_axes),
        either(
            "second_holds_one",
            "a second operand whose codes can hold 1",
            "a second operand whose codes cannot hold 1",
            _second_holds_one,
        ),
    )

    def result_type(self, *operands: TensorType) -> TensorType:
        a, b = operands
        return TensorType("bool", broadcast_shape(a.shape, b.shape))


def _scales_before(node: Node, scales: list[float]) -> list[float]:
    a, b = scales
    return {"mul": [a * b], "div": [a / b], "squared_difference": [max(scales) ** 2]}.get(node.op, scales)


def _has_idle_operand(at: "Site") -> bool:
    neutral = {"maximum": -math.inf, "minimum": math.inf}.get(at.node.op)
    return neutral is not None and any(at.range(name).holds(neutral).all() for name in at.node.inputs)


@op("add", "sub", "mul", "div", "maximum", "minimum", "squared_difference", "pow")
class Arithmetic(Broadcasting, frozen=True, kw_only=True):
    signature = Signature("a: T[#s], b: T[#s] -> T[#s]", T=NUMBERS)
    onnx: ClassVar[Direct | Mapping[str, Direct]] = {
        **{name: Direct(name.title()) for name in ("add", "sub", "mul", "div", "pow")},
        "maximum": Direct("Max"),
        "minimum": Direct("Min"),
    }
    facts = (
        *Broadcasting.facts,
        *rescaling(lambda at: at.real_result(), _scales_before),
        Fact("idle", "a limit that cannot bind", _has_idle_operand, lazy=True),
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

    def code_reading(self, *operands: TensorType) -> Literal["raw", "real", "dequantized"]:
        # Nobody has an integer kernel for pow.
        return "dequantized" if self.op == "pow" else "real" if self.op == "div" else "raw"

    def reference(self, m: "Intervals", a: "Range", b: "Range") -> "Range":
        result = m.binary(self.op, a, b)
        return m.picked(result, a, b) if self.op in ("maximum", "minimum") else result

    def to_onnx(self, w: "Writer", a: str, b: str) -> str:
        if self.op != "squared_difference":
            return super().to_onnx(w, a, b)
        difference = w.op("Sub", *map(w.real, (a, b), w.types))
        return w.coded(w.op("Mul", difference, difference), w.result)


@op("prelu")
class Prelu(Arithmetic, frozen=True, kw_only=True):
    """x ≥ 0 ? x : alpha × x."""

    onnx = Direct("PRelu")

    op: str = "prelu"

    def reference(self, m: "Intervals", x: "Range", alpha: "Range") -> "Range":
        return m.picked(m.binary("prelu", x, alpha), x, alpha)

    def to_onnx(self, w: "Writer", a: str, b: str) -> str:
        x, alpha = map(w.real, (a, b), w.types)
        if w.result.dtype == "int32":  # ONNX Runtime has no PRelu for int32
            return w.op("Where", w.op("Less", x, w.constant(0, "int32")), w.op("Mul", x, alpha), x)
        if w.types[0].shape != w.result.shape:  # PRelu stretches only its slope
            x = w.op("Expand", x, w.constant(w.result.shape))
        return w.coded(w.op("PRelu", x, alpha), w.result)


def _small_gap(at: "Site") -> int | None:
    if not at.operand_quants:
        return None
    gaps = np.abs(np.subtract(*at.real_values()))
    return exponent(1 / gaps[gaps > 0].min(initial=1))


@op("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
class Comparison(Broadcasting, frozen=True, kw_only=True):
    signature = Signature("a: T[#s], b: T[#s] -> bool[#s]", T=DTYPES)
    onnx: ClassVar[Mapping[str, Direct]] = {
        **{name: Direct(name.title()) for name in ("equal", "less", "greater")},
        "less_equal": Direct("LessOrEqual"),
        "greater_equal": Direct("GreaterOrEqual"),
    }
    facts = (
        *Broadcasting.facts,
        Fact("small_gap", "operands that differ by {reverse} 2^-{number}", _small_gap, lazy=True),
        Fact("tie", "two equal values", lambda at: bool(np.equal(*at.real_values()).any()), lazy=True),
    )

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return DTYPES if op in ("equal", "not_equal") else NUMBERS

    def code_reading(self, *operands: TensorType) -> Literal["raw", "real"]:
        return "real" if operands[0].quant == operands[1].quant else "raw"

    def reference(self, m: "Intervals", a: "Range", b: "Range") -> "Range":
        return m.compare(self.op, a, b)

    def to_onnx(self, w: "Writer", a: str, b: str) -> str:
        if self.op != "not_equal":
            return super().to_onnx(w, a, b)
        return w.op("Not", w.op("Equal", *map(w.real, (a, b), w.types)))


@op("logical_and", "logical_or")
class Logical(Broadcasting, frozen=True, kw_only=True):
    signature = Signature("a: T[#s], b: T[#s] -> bool[#s]", T=("bool",))
    onnx: ClassVar[Mapping[str, Direct]] = {"logical_and": Direct("And"), "logical_or": Direct("Or")}

    def reference(self, m: "Intervals", a: "Range", b: "Range") -> "Range":
        return m.binary(self.op, a, b)


@op("select")
class Select(Broadcasting, frozen=True, kw_only=True):
    signature = Signature("condition: bool[#s], a: T[#s], b: T[#s] -> T[#s]", T=DTYPES)
    onnx = Direct("Where")
    on_codes = True

    op: str = "select"

    def result_type(self, *operands: TensorType) -> TensorType:
        condition, a, b = operands
        if a.quant != b.quant:
            raise InvalidCase("both branches must have one quant")
        return a.with_shape(broadcast_shape(condition.shape, a.shape, b.shape))

    def reference(self, m: "Intervals", condition: "Range", a: "Range", b: "Range") -> "Range":
        return m.union(condition.high == 1, a, condition.low == 0, b)

    def to_onnx(self, w: "Writer", condition: str, a: str, b: str) -> str:
        if w.result.dtype != "bool":
            return super().to_onnx(w, condition, a, b)
        # ONNX Runtime has no Where for bool.
        return w.op("Or", w.op("And", condition, a), w.op("And", w.op("Not", condition), b))


def _has_idle_bound(at: "Site") -> bool:
    return bool(at.node.min == -math.inf or at.node.max == math.inf or at.node.min is at.node.max is None)


@op("clamp")
class Clamp(Node, frozen=True, kw_only=True):
    signature = Signature("x: T[*s] -> T[*s]", T=FLOATS)
    facts = (
        *Node.facts,
        Fact("min", "a min", lambda at: at.node.min is not None, feature="min"),
        Fact("max", "a max", lambda at: at.node.max is not None, feature="max"),
        Fact("idle", "a limit that cannot bind", _has_idle_bound),
    )

    op: str = "clamp"
    min: Annotated[float | None, Element(None, 0, 1, 2, 99)] = None
    max: Annotated[float | None, Element(None, 0, 1, 2, 99)] = None

    @property
    def bounds(self) -> tuple[float, float]:
        """Both bounds, with an infinity for an open side."""
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max

    def spelled_out(self, *operands: TensorType) -> Self:
        if not self.bounds[0] <= self.bounds[1]:
            raise InvalidCase(f"needs min ≤ max, not {self.min} and {self.max}")
        return super().spelled_out(*operands)

    def result_type(self, *operands: TensorType) -> TensorType:
        return operands[0]

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        return m.picked(m.clamped(x, *self.bounds), x)

    def to_onnx(self, w: "Writer", x: str) -> str:
        if self.min == 0 and self.max is None:
            return w.op("Relu", x)
        # To Clip, a missing bound is the greatest finite value.
        return w.op("Clip", x, *[w.constant(bound, w.result.dtype) for bound in self.bounds])
