"""The route of every other graph: LiteRT's own operators, with the case's exact scales."""

import math

from ...graph import ops
from ...graph.tensor import DTYPES, QUANTIZED, DType, TensorType
from ..lowering import BINARY_OPS, Value, lowers
from .calls import MAX_MATMUL_RANK
from .sliding import SlidingCalls

# The dtypes that each binary op has a kernel for, where that is not all of them.
_NO_HALF: tuple[DType, ...] = ("float32", "int32", *QUANTIZED)
KERNELS: dict[str, tuple[DType, ...]] = {
    "sub": _NO_HALF,
    "div": _NO_HALF,
    "squared_difference": ("float32", "int32", "int8"),
    "pow": ("float32",),
    "prelu": ("float32", *QUANTIZED),
}


class Operators(SlidingCalls):
    framework, lacks = "LiteRT", ("bfloat16",)

    @lowers("select")
    def select(self, node: ops.Node, condition: Value, a: Value, b: Value) -> str:
        self.reaches("select", a)
        return self.call("SELECT_V2", [condition, a, b], self.result).code

    @lowers(*BINARY_OPS)
    def elementwise(self, node: ops.Node, a: Value, b: Value) -> Value | str:
        op = node.op
        # The quantization specification gives these two one quant throughout.
        rescales = op in ("maximum", "minimum") and not a.quant == b.quant == self.result.quant
        if a.dtype in KERNELS.get(op, DTYPES) and not rescales:
            return self._binary(op, a, b, self.result)
        if a.dtype == "int32":  # prelu
            negative = self.call("LESS", [a, self.scalar(0, a)], TensorType("bool", a.shape))
            return self.select(node, negative, self._binary("mul", a, b, self.result), a)
        real = TensorType("float32", self.result.shape)
        return self.from_float(self._binary(op, self.to_float(a), self.to_float(b), real))

    def _binary(self, op: str, a: Value, b: Value, result: TensorType) -> Value:
        if op == "prelu" and a.shape != result.shape:  # PRELU stretches only its slope
            a = self.broadcast_to(a, result.shape)
        options = f"{op.title()}OptionsT()" if op in ("add", "sub", "mul", "div") else ""
        self.reaches(op, a)
        return self.call(op.upper(), [a, b], result, options)

    @lowers("softmax")
    def softmax(self, node: ops.Softmax, x: Value) -> Value | str:
        """The kernel works along the last axis."""
        x, perm = self.to_float(x), list(range(len(x.shape)))
        perm[node.axis], perm[-1] = perm[-1], perm[node.axis]
        is_last = node.axis == len(perm) - 1
        self.reaches("softmax", x)
        x = x if is_last else self.transpose(x, perm)
        x = self.shaped("SOFTMAX", x, x.shape, options="SoftmaxOptionsT(1.0)")
        return self.from_float(x if is_last else self.transpose(x, perm))

    @lowers("matmul")
    def matmul(self, node: ops.Matmul, *operands: Value) -> Value | str:
        (a, b, *bias), shape = map(self.to_float, operands), self.result.shape
        self.reaches("matmul", a)
        if bias and len(b.shape) == 2:
            options = "FullyConnectedOptionsT(keepNumDims=True)"
            weights = self.transpose(b, (1, 0))
            return self.from_float(self.shaped("FULLY_CONNECTED", a, shape, weights, *bias, options=options))
        batch = shape[:-2]
        if len(shape) > MAX_MATMUL_RANK:
            a, b = (self.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
            batch = (math.prod(batch),)
            a, b = (self.reshape(x, batch + x.shape[-2:]) for x in (a, b))
        y = self.shaped("BATCH_MATMUL", a, batch + shape[-2:], b, options="BatchMatMulOptionsT()")
        y = y if y.shape == shape else self.reshape(y, shape)
        return self.from_float(self._binary("add", y, bias[0], TensorType("float32", shape)) if bias else y)

    @lowers("clamp")
    def clamp(self, node: ops.Clamp, x: Value) -> str:
        activations = {(0, None): "RELU", (0, 6): "RELU6", (-1, 1): "RELU_N1_TO_1", (0, 1): "RELU_0_TO_1"}
        if x.dtype == "float32" and (name := activations.get((node.min, node.max))):  # type: ignore[arg-type]
            self.reaches("clamp", x)
            return self.shaped(name, x, x.shape).code
        for name, bound in (("MAXIMUM", node.min), ("MINIMUM", node.max)):
            if bound is not None:
                x = self.shaped(name, x, x.shape, self.scalar(bound, x))
        return self.reshape(x, x.shape).code if x.code.isidentifier() else x.code
