"""The form of the statements that write a model, and the operators that only move data."""

import math
from collections.abc import Sequence

from ...graph import ops
from ...graph.ops import Padding
from ...graph.tensor import FINITE_RANGE, DType, Shape, Tensor, TensorType, round_to
from ..lowering import Lowering, Value, lowers
from ..numpy_source import NumpySource, quant_argument, type_arguments
from ..source import number

MAX_PAD_RANK = MAX_MATMUL_RANK = 5


class Calls(NumpySource, Lowering):
    """In the statements, `m` is a `flatbuffer.Model` and each value is the index of its tensor."""

    imports = ()
    reserved = frozenset(
        {"ai_edge_litert", "tf", "flatbuffers", "schema", "Any", "Model", "m", "model", "content"}
        | {"converter", "resolver", "interpreter", "port", "array"}
    )

    def enclose(self, lines: list[str]) -> list[str]:
        inputs = [
            f"{self.names[name]} = m.input({type_arguments(kind)})"
            for name, kind in self.graph.inputs.items()
        ]
        body = [*inputs, *lines, f"return m.finish({self.listed(self.computed)})"]
        return ["def model(m):", *(f"    {line}" for line in body), "", "content = model(Model())"]

    def call(
        self, name: str, operands: Sequence[Value | str], result: TensorType | Value, options: str = ""
    ) -> Value:
        """One operator. An operand that is a string is a small constant, written in place."""
        listed = ", ".join(x if isinstance(x, str) else self.named("in", x).code for x in operands)
        more = f", options=schema.{options}" if options else ""
        return Value(
            f'm.op("{name}", [{listed}], {type_arguments(result)}{more})',
            result.dtype,
            result.shape,
            result.quant,
        )

    def shaped(self, name: str, x: Value, shape: Shape, *more: Value | str, options: str = "") -> Value:
        """An operator whose result has its first operand's dtype and quant."""
        return self.call(name, [x, *more], x.become("", shape), options)

    def scalar(self, value: float, like: Value) -> str:
        return f'm.constant({number(value)}, "{like.dtype}"{quant_argument(like.quant)})'

    def constant(self, tensor: Tensor) -> str:
        return (
            f'm.constant({self.data(tensor.array)}, "{tensor.type.dtype}"{quant_argument(tensor.type.quant)})'
        )

    def cast(self, x: Value, dtype: DType) -> str:
        return self.call("CAST", [x], TensorType(dtype, x.shape)).code

    def quantize(self, x: Value, kind: TensorType) -> str:
        self.reaches("quantize", x)
        return self.call("QUANTIZE", [x], kind).code

    def to_codes(self, x: Value, kind: TensorType) -> str:
        """Saturate first, so that an overflow inside the QUANTIZE kernel is blamed on `quantize` alone."""
        assert kind.quant
        for name, code in zip(("MAXIMUM", "MINIMUM"), FINITE_RANGE[kind.dtype], strict=True):
            bound = round_to((code - kind.quant.zero_point) * kind.quant.scale, "float32")
            x = self.shaped(name, x, x.shape, self.scalar(bound, x))
        return self.quantize(x, kind)

    def dequantize(self, x: Value) -> str:
        self.reaches("dequantize", x)
        return self.call("DEQUANTIZE", [x], TensorType("float32", x.shape)).code

    def reshape(self, x: Value, shape: Shape) -> Value:
        if not shape:  # an empty constant cannot be told from a missing one
            return self.shaped("RESHAPE", x, shape, options="ReshapeOptionsT([])")
        return self.shaped("RESHAPE", x, shape, f"m.constant({list(shape)})")

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        if not perm:
            return self.reshape(x, ())
        self.reaches("transpose", x)
        return self.shaped(
            "TRANSPOSE", x, tuple([x.shape[axis] for axis in perm]), f"m.constant({list(perm)})"
        )

    @lowers("broadcast_to")
    def lower_broadcast_to(self, node: ops.BroadcastTo, x: Value) -> Value:
        return self.broadcast_to(x, node.shape)

    def broadcast_to(self, x: Value, shape: Shape) -> Value:
        if not shape:
            return self.reshape(x, ())
        self.reaches("broadcast_to", x)
        return self.shaped("BROADCAST_TO", x, shape, f"m.constant({list(shape)})")

    def pad(self, x: Value, padding: Padding, value: float) -> Value:
        shape = self.padded_shape(x, padding)
        if 0 < len(shape) <= MAX_PAD_RANK:
            self.reaches("pad", x)
            widths = f"m.constant({[list(pair) for pair in padding]})"
            if value == x.zero:
                return self.shaped("PAD", x, shape, widths)
            return self.shaped("PADV2", x, shape, widths, self.scalar(value, x))
        extents = x.shape
        for axis, pair in enumerate(padding):
            if any(pair):
                rows = self.reshape(
                    x, (math.prod(shape[:axis]), extents[axis], math.prod(extents[axis + 1 :]))
                )
                x = self.pad(rows, ((0, 0), pair, (0, 0)), value)
        return self.reshape(x, shape)

    @lowers("concat")
    def concat(self, node: ops.Concat, *parts: Value) -> Value:
        self.reaches("concat", parts[0])
        return self.call("CONCATENATION", parts, self.result, f"ConcatenationOptionsT({node.axis})")

    @lowers("weights_reshape")
    def weights_reshape(self, node: ops.WeightsReshape, weights: Value, bias: Value | None = None) -> Value:
        groups, length, filters = self.result.shape
        rows = self.reshape(weights, (groups, filters, length - (bias is not None)))
        if bias is not None:
            column = self.reshape(bias, (groups, filters, 1))
            rows = self.shaped(
                "CONCATENATION", rows, (groups, filters, length), column, options="ConcatenationOptionsT(2)"
            )
        return self.transpose(rows, (0, 2, 1))
