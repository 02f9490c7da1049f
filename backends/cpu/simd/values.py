"""Scalars and vectors of a kernel that is being compiled. Arithmetic on them emits LLVM instructions."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

ELEMENTS = {
    "float16": ir.HalfType(),
    "float32": ir.FloatType(),
    "float64": ir.DoubleType(),
    "bool": ir.IntType(1),
    **{f"int{bits}": ir.IntType(bits) for bits in (8, 16, 32, 64)},
}
_ELEMENT_NAME = {element: name for name, element in ELEMENTS.items()}


def llvm_type(element: str, lanes: int = 0) -> Any:
    return ir.VectorType(ELEMENTS[element], lanes) if lanes else ELEMENTS[element]


def bits_of(element: str) -> int:
    return 1 if element == "bool" else int(element.removeprefix("float").removeprefix("int"))


def _arithmetic(on_integers: str, on_floats: str = "") -> Callable[["Value", "Value | float"], "Value"]:
    def emit(self: "Value", other: "Value | float") -> "Value":
        return self.emit(on_floats if self.is_float else on_integers, self.ir, self.like(other).ir)

    return emit


def _comparison(relation: str) -> Callable[["Value", "Value | float"], "Value"]:
    on_floats = "fcmp_unordered" if relation == "!=" else "fcmp_ordered"  # only != holds for NaN

    def emit(self: "Value", other: "Value | float") -> "Value":
        return self.emit(
            on_floats if self.is_float else "icmp_signed", relation, self.ir, self.like(other).ir
        )

    return emit


class Value:
    """A vector, or a scalar if `lanes` is 0. Integers are signed; a right operand takes the left's type."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.ir = builder, value
        self.lanes: int = getattr(value.type, "count", 0)
        self.element = _ELEMENT_NAME[value.type.element if self.lanes else value.type]
        self.is_float = self.element.startswith("float")

    __add__ = _arithmetic("add", "fadd")
    __sub__ = _arithmetic("sub", "fsub")
    __mul__ = _arithmetic("mul", "fmul")
    __truediv__ = _arithmetic("sdiv", "fdiv")
    __and__ = _arithmetic("and_")
    __or__ = _arithmetic("or_")
    __xor__ = _arithmetic("xor")
    __lshift__ = _arithmetic("shl")
    __rshift__ = _arithmetic("lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")
    differs = _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the kernel runs: branch with `choose`")

    def emit(self, instruction: str, *operands: Any, **options: Any) -> "Value":
        return Value(self.builder, getattr(self.builder, instruction)(*operands, **options))

    def constant(self, number: float | list[int], element: str, lanes: int = 0) -> "Value":
        return Value(self.builder, ir.Constant(llvm_type(element, lanes), number))

    def like(self, other: "Value | float") -> "Value":
        """A number or a scalar as a value of this one's type."""
        if not isinstance(other, Value):
            return self.constant(float(other) if self.is_float else int(other), self.element, self.lanes)
        other = other.to(self.element)
        return other if other.lanes == self.lanes else other.splat(self.lanes)

    def to(self, element: str) -> "Value":
        """The same number in another type."""
        if element == self.element:
            return self
        widens = bits_of(element) > bits_of(self.element)
        if element.startswith("float"):
            cast = ("fpext" if widens else "fptrunc") if self.is_float else "sitofp"
        else:
            cast = "fptosi" if self.is_float else "sext" if widens else "trunc"
        return self.emit(cast, self.ir, llvm_type(element, self.lanes))

    def reinterpret(self, element: str) -> "Value":
        return self.emit("bitcast", self.ir, llvm_type(element, self.lanes))

    def bits(self) -> "Value":
        return self.reinterpret(f"int{bits_of(self.element)}")

    def unsigned(self, element: str) -> "Value":
        return self.emit("zext", self.ir, llvm_type(element, self.lanes))

    def where(self, chosen: "Value", other: "Value | float") -> "Value":
        return self.emit("select", self.ir, chosen.ir, chosen.like(other).ir)

    def at_least(self, bound: "Value | float") -> "Value":
        """NaN gives the bound."""
        return (self > bound).where(self, bound)

    def at_most(self, bound: "Value | float") -> "Value":
        return (self < bound).where(self, bound)

    def maximum(self, other: "Value") -> "Value":
        """NaN propagates."""
        return self._nan_into(self.at_least(other))

    def minimum(self, other: "Value") -> "Value":
        return self._nan_into(self.at_most(other))

    def _nan_into(self, result: "Value") -> "Value":
        if not self.is_float:
            return result
        # A true lane widens to all ones, which is a NaN. On x86 this is half the cost of `llvm.maximum`.
        return (result.bits() | self.differs(self)).reinterpret(self.element)

    def math(self, name: str, *others: "Value") -> "Value":
        """One of LLVM's functions on floats, such as sqrt."""
        suffix = f"{f'v{self.lanes}' if self.lanes else ''}f{bits_of(self.element)}"
        operands = [self.ir, *[self.like(other).ir for other in others]]
        return Value(self.builder, call(self.builder, f"llvm.{name}.{suffix}", self.ir.type, *operands))

    def first_lane(self) -> "Value":
        return self.emit("extract_element", self.ir, self.constant(0, "int32").ir)

    def splat(self, lanes: int) -> "Value":
        if not lanes:
            return self
        blank, first = self.constant(0, self.element, 1), self.constant(0, "int32")
        return self.emit("insert_element", blank.ir, self.ir, first.ir).shuffle([0] * lanes)

    def shuffle(self, picks: Sequence[int], other: "Value | None" = None) -> "Value":
        """The picked lanes of this vector followed by the other."""
        order = self.constant(list(picks), "int32", len(picks))
        return self.emit("shuffle_vector", self.ir, (self if other is None else other).ir, order.ir)

    def halves(self) -> tuple["Value", "Value"]:
        return self.shuffle(range(self.lanes // 2)), self.shuffle(range(self.lanes // 2, self.lanes))

    def even_lanes(self) -> "Value":
        """As the low halves of pairs. For a shuffle, LLVM would load the last NEON register lane by lane."""
        pairs = self.emit("bitcast", self.ir, llvm_type(f"int{2 * bits_of(self.element)}", self.lanes // 2))
        return pairs.to(self.bits().element).reinterpret(self.element)

    def lane_numbers(self) -> "Value":
        return self.constant(list(range(self.lanes)), "int32", self.lanes)


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)
