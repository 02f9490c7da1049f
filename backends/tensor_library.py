"""The lowerings that PyTorch and TensorFlow share."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from ..graph import ops
from ..graph.ops import WindowAxis
from .lowering import BINARY_OPS, Lowering, Value, lowers


class TensorLibrary(Lowering):
    module: ClassVar[str]  # it has sqrt, square, concat and a name for each dtype
    functions: ClassVar[Mapping[str, str]]  # the elementwise ops that are one call

    @lowers(*BINARY_OPS)
    def elementwise(self, node: ops.Node, a: Value, b: Value) -> Value | str:
        if not a.quant:
            return self.binary(node.op, a, b)
        real = self.binary(node.op, self.named("a", self.to_float(a)), self.named("b", self.to_float(b)))
        return self.from_float(Value(real, "float32", self.result.shape)) if self.result.quant else real

    @lowers("pool")
    def pool(self, node: ops.Pool, x: Value) -> Value | str:
        axes = self.window_axes(node)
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

    @lowers("weights_reshape")
    def weights_reshape(self, node: ops.WeightsReshape, weights: Value, bias: Value | None = None) -> Value:
        groups, filters = node.groups, weights.shape[0] // node.groups
        rows = self.reshape(weights, (groups, filters, self.result.shape[1] - (bias is not None)))
        if bias is not None:
            joined = f"{self.module}.concat([{rows}, {self.reshape(bias, (groups, filters, 1))}], 2)"
            rows = rows.become(self.let("rows", joined), (groups, filters, self.result.shape[1]))
        return self.transpose(rows, (0, 2, 1))

    @abstractmethod
    def binary(self, op: str, a: Value, b: Value) -> str:
        """A broadcasting op on two named operands that are not quantized."""

    @abstractmethod
    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value: ...

    @abstractmethod
    def can_average(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> bool:
        """Whether `avg_pool` takes x's dtype, and rounds only once. It always takes float32."""

    @abstractmethod
    def avg_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value: ...
