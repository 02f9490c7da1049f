"""What tensor frameworks share: a walk that writes an assignment for each node, and common compositions."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from msgspec import Struct

from ..graph import ops
from ..graph.ops import Padding, WindowAxis
from ..graph.ops.sliding import layout_perm
from ..graph.tensor import FINITE_RANGE, FLOATS, DType, Quant, Shape, Tensor, TensorType
from .source import Source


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


class Lowering(Source):
    """A subclass gives each op in its framework's words. Temporaries are named after their node."""

    module: ClassVar[str]  # it has sqrt, square, concat and a name for each dtype
    decorator: ClassVar[str | None] = None  # if set, the nodes form a function `model` that it compiles
    functions: ClassVar[Mapping[str, str]]  # the elementwise ops that are one call

    def statements(self) -> list[str]:
        self._lines: list[str] = []
        values = {
            name: Value(self.names[name], kind.dtype, kind.shape, kind.quant)
            for name, kind in self.graph.types.items()
        }
        for node in self.graph.nodes:
            self.node, self.result = node, self.graph.types[node.name]
            self.begin_group()
            code = self.lower(node, *[values[name] for name in node.inputs])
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

    def lower(self, node: ops.Node, *operands: Value) -> Value | str:
        match node:
            case ops.Constant():
                return self.constant(node.value)
            case ops.Reshape():
                return self.reshape(operands[0], node.shape)
            case ops.Transpose():
                return self.transpose(operands[0], node.perm)
            case ops.BroadcastTo():
                return self.broadcast_to(operands[0], node.shape)
            case ops.Pad():
                return self.pad(operands[0], node.padding, node.value)
            case ops.Select():
                return self.select(*operands)
            case ops.Broadcasting():
                return self.elementwise(node.op, *operands)
            case ops.Clamp():
                return self.clamp(node, *operands)
            case ops.Quantize():
                return self.quantize(self.to_float(*operands), self.result)
            case ops.Dequantize():
                return self.dequantize(*operands)
            case ops.Pool():
                return self.pool(node, node.axes(*self.graph.operand_types(node)), *operands)
            case ops.MaxPoolIndices():
                return self.indices(node, node.axes(*self.graph.operand_types(node)), *operands)
            case ops.WeightsReshape():
                return self.weights_reshape(node.groups, *operands)
            case ops.Conv2d():
                return self.conv2d(node, node.axes(*self.graph.operand_types(node)), *operands)
        raise NotImplementedError(node.op)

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

    def elementwise(self, op: str, a: Value, b: Value) -> Value | str:
        if not a.quant:
            return self.binary(op, a, b)
        real = self.binary(op, self.named("a", self.to_float(a)), self.named("b", self.to_float(b)))
        return self.from_float(Value(real, "float32", self.result.shape)) if self.result.quant else real

    def pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value | str:
        if node.kind == "max":
            pooled = self.max_pool(node, axes, x)
            if x.quant == node.out_quant:
                return pooled
            return self.from_float(self.to_float(self.named("max", pooled)))
        if node.kind == "avg" and x.quant == node.out_quant and self.can_average(node, axes, x):
            return self.avg_pool(node, axes, x)
        real = self.named("input", self.to_float(x))
        if node.kind == "avg":
            return self.from_float(self.avg_pool(node, axes, real))
        mean = self.named("mean", self.avg_pool(node, axes, real.become(f"{self.module}.square({real})")))
        return self.from_float(mean.become(f"{self.module}.sqrt({mean})"))

    def weights_reshape(self, groups: int, weights: Value, bias: Value | None = None) -> Value:
        filters = weights.shape[0] // groups
        rows = self.reshape(weights, (groups, filters, self.result.shape[1] - (bias is not None)))
        if bias is not None:
            joined = f"{self.module}.concat([{rows}, {self.reshape(bias, (groups, filters, 1))}], 2)"
            rows = rows.become(self.let("rows", joined), (groups, filters, self.result.shape[1]))
        return self.transpose(rows, (0, 2, 1))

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

    def constant(self, tensor: Tensor) -> str:
        raise NotImplementedError

    def cast(self, x: Value, dtype: DType) -> str:
        raise NotImplementedError

    def reshape(self, x: Value, shape: Shape) -> Value:
        raise NotImplementedError

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        raise NotImplementedError

    def broadcast_to(self, x: Value, shape: Shape) -> Value:
        raise NotImplementedError

    def pad(self, x: Value, padding: Padding, value: float) -> Value:
        raise NotImplementedError

    def select(self, condition: Value, a: Value, b: Value) -> str:
        raise NotImplementedError

    def binary(self, op: str, a: Value, b: Value) -> str:
        """A broadcasting op on two named operands that are not quantized."""
        raise NotImplementedError

    def clamp(self, node: ops.Clamp, x: Value) -> str:
        raise NotImplementedError

    def quantize(self, x: Value, kind: TensorType) -> str:
        raise NotImplementedError

    def dequantize(self, x: Value) -> str:
        raise NotImplementedError

    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        raise NotImplementedError

    def can_average(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> bool:
        """Whether `avg_pool` takes x's dtype, and rounds only once. It always takes float32."""
        raise NotImplementedError

    def avg_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        raise NotImplementedError

    def indices(self, node: ops.MaxPoolIndices, axes: list[WindowAxis], x: Value) -> Value | str:
        raise NotImplementedError

    def conv2d(
        self, node: ops.Conv2d, axes: list[WindowAxis], x: Value, weights: Value, bias: Value | None = None
    ) -> Value | str:
        raise NotImplementedError
