"""A walk that writes an assignment for each node, by the lowering that is registered for its op."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from ..graph import ops
from ..graph.errors import unknown
from ..graph.ops import Padding
from ..graph.ops.sliding import layout_perm
from ..graph.tensor import FINITE_RANGE, FLOATS, QUANTIZED, DType, Quant, Shape, Tensor, TensorType
from .source import Source

Method = TypeVar("Method", bound=Callable[..., Any])

# Spelled out, so that an op which joins one of these families is not claimed before it has a lowering.
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
BINARY_OPS = (
    *("add", "sub", "mul", "div", "maximum", "minimum", "squared_difference", "pow", "prelu"),
    *(*COMPARISONS, "logical_and", "logical_or"),
)


class Value(Struct, frozen=True):
    """An expression for a tensor. It is a name or ends in a call, so a method call can follow it."""

    code: str
    dtype: DType
    shape: Shape
    quant: Quant | None = None

    def __str__(self) -> str:
        return self.code

    def become(self, code: str, shape: Shape | None = None) -> "Value":
        """Another expression of the same dtype."""
        return Value(code, self.dtype, self.shape if shape is None else shape, self.quant)

    @property
    def lowest(self) -> float:
        """The padding that a maximum ignores."""
        return -np.inf if self.dtype in FLOATS else FINITE_RANGE[self.dtype][0]

    @property
    def zero(self) -> int:
        return self.quant.zero_point if self.quant else 0


class _Entry(NamedTuple):
    method: str  # by name, so that a mode can override it
    but: tuple[DType, ...]


def lowers(*names: str, but: tuple[DType, ...] = ()) -> Callable[[Method], Method]:
    """Make a method of a `Lowering` the one for some ops, in all their dtypes `but` some.

    It takes the node and a `Value` for each operand, and returns an expression for the result.
    """

    def register(method: Method) -> Method:
        for op in names:
            if op not in ops.OPS:
                raise TypeError(f"{method.__qualname__} lowers an {unknown('op', op, ops.OPS)}")
            for count in (ops.OPS[op].arity[0], ops.OPS[op].arity[-1]):
                try:
                    inspect.signature(method).bind("self", "node", *range(count))
                except TypeError:
                    raise TypeError(
                        f"{method.__qualname__} must take a node and {count} operand(s)"
                    ) from None
        vars(method)["lowerings"] = dict.fromkeys(names, _Entry(method.__name__, but))
        return method

    return register


class Lowering(Source, ABC):
    """A subclass gives each op in its framework's words. Temporaries are named after their node."""

    decorator: ClassVar[str | None] = None  # if set, the nodes form a function `model` that it compiles
    lowerings: ClassVar[dict[str, _Entry]]  # an op that is not here is unsupported

    def __init_subclass__(cls) -> None:
        cls.lowerings = {}
        for base in reversed(cls.__mro__):
            own: dict[str, _Entry] = {}
            for method in filter(inspect.isfunction, vars(base).values()):
                entries = vars(method).get("lowerings", {})
                if twice := sorted(own.keys() & entries.keys()):
                    raise TypeError(f"{base.__name__} lowers {', '.join(twice)} twice")
                own |= entries
            cls.lowerings |= own

    @classmethod
    def has_lowering(cls, op: str, dtype: DType) -> bool:
        return op in cls.lowerings and dtype not in cls.lowerings[op].but

    def statements(self) -> list[str]:
        self.require_lowerings()
        self._lines: list[str] = []
        values = {
            name: Value(self.names[name], kind.dtype, kind.shape, kind.quant)
            for name, kind in self.graph.types.items()
        }
        for node in self.graph.nodes:
            self.node, self.result = node, self.graph.types[node.name]
            self.begin_group()
            code = getattr(self, self.lowerings[node.op].method)(
                node, *[values[name] for name in node.inputs]
            )
            self._lines.append(f"{self.names[node.name]} = {code}")
        return self.enclose(self._lines)

    def enclose(self, lines: list[str]) -> list[str]:
        computed = [name for name in dict.fromkeys(self.graph.outputs) if name not in self.graph.inputs]
        if self.decorator is None or not computed:
            return lines
        inputs, outputs = (", ".join(self.names[x] for x in names) for names in (self.graph.inputs, computed))
        body = [f"    {line}" for line in (*lines, f"return {outputs}")]
        return [self.decorator, f"def model({inputs}):", *body, "", f"{outputs} = model({inputs})"]

    def let(self, role: str, code: object) -> str:
        name = self.fresh(f"{self.names[self.node.name]}_{role}")
        self._lines.append(f"{name} = {code}")
        return name

    def named(self, role: str, x: Value) -> Value:
        return x if x.code.isidentifier() else x.become(self.let(role, x))

    def reaches(self, op: str, x: Value | TensorType, kind: str | None = None) -> None:
        """Say that the framework's kernel for an op is called on x.

        The node is native if that is its own op, kind and dtype. One that never hears so is composed.
        """
        node = self.node
        if op != node.op or kind != getattr(node, "kind", None):
            return
        if x.dtype == self.graph.dtype_of(node) and (x.quant or x.dtype not in QUANTIZED):
            self.native.add((node.name, op))

    def window_axes(self, node: ops.Sliding) -> list[ops.WindowAxis]:
        return node.axes(*self.graph.operand_types(node))

    # The ops that others are composed of, which every framework has.

    @lowers("constant")
    def lower_constant(self, node: ops.Constant) -> str:
        self.reaches("constant", self.result)
        return self.constant(node.value)

    @lowers("reshape")
    def lower_reshape(self, node: ops.Reshape, x: Value) -> Value:
        self.reaches("reshape", x)
        return self.reshape(x, node.shape)

    @lowers("transpose")
    def lower_transpose(self, node: ops.Transpose, x: Value) -> Value:
        return self.transpose(x, node.perm)

    @lowers("pad")
    def lower_pad(self, node: ops.Pad, x: Value) -> Value:
        return self.pad(x, node.padding, node.value)

    @lowers("quantize")
    def lower_quantize(self, node: ops.Quantize, x: Value) -> str:
        return self.quantize(self.to_float(x), self.result)

    @lowers("dequantize")
    def lower_dequantize(self, node: ops.Dequantize, x: Value) -> str:
        return self.dequantize(x)

    # Compositions. What has no kernel for its dtype goes through float32, and is rounded once at the end.

    def to_float(self, x: Value) -> Value:
        if x.dtype == "float32":
            return x
        return Value(self.dequantize(x) if x.quant else self.cast(x, "float32"), "float32", x.shape)

    def from_float(self, x: Value) -> Value | str:
        """A float32 value as the node's result."""
        if self.result.dtype == "float32":
            return x
        x = self.named("float", x)
        return self.to_codes(x, self.result) if self.result.quant else self.cast(x, self.result.dtype)

    def to_codes(self, x: Value, kind: TensorType) -> str:
        return self.quantize(x, kind)

    def relabel(self, x: Value, source: str, target: str) -> Value:
        return x if source == target else self.transpose(x, layout_perm(source, target))

    @property
    def prefers_same(self) -> bool:
        """Whether to say SAME (or global) where numbers would do too.

        An attribute decides, never a shape, so that shrinking keeps the choice and a finding can name it.
        """
        if isinstance(self.node, ops.Pooling):
            return self.node.exclude_padding
        return isinstance(self.node, ops.Conv2d) and self.node.channels_last

    def padded_shape(self, x: Value, padding: Padding) -> Shape:
        return tuple([n + before + after for n, (before, after) in zip(x.shape, padding, strict=True)])

    # What each framework says in its own words.

    @abstractmethod
    def constant(self, tensor: Tensor) -> str: ...

    @abstractmethod
    def cast(self, x: Value, dtype: DType) -> str: ...

    @abstractmethod
    def reshape(self, x: Value, shape: Shape) -> Value: ...

    @abstractmethod
    def transpose(self, x: Value, perm: Sequence[int]) -> Value: ...

    @abstractmethod
    def pad(self, x: Value, padding: Padding, value: float) -> Value: ...

    @abstractmethod
    def quantize(self, x: Value, kind: TensorType) -> str: ...

    @abstractmethod
    def dequantize(self, x: Value) -> str: ...
