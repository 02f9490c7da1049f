"""The route of every other graph: LiteRT's own operators, with the case's exact scales."""

from ...graph import ops
from ...graph.tensor import DTYPES, QUANTIZED, DType, TensorType
from ..lowering import Value
from ..registry import Support
from .sliding import SlidingCalls

# The dtypes that each op has a kernel for, where that is not all of them.
_NO_HALF: tuple[DType, ...] = ("float32", "int32", *QUANTIZED)
KERNELS: dict[str, tuple[DType, ...]] = {
    "sub": _NO_HALF,
    "div": _NO_HALF,
    "squared_difference": ("float32", "int32", "int8"),
    "pow": ("float32",),
    "prelu": ("float32", *QUANTIZED),
    "quantize": ("float32",),
    "pool": ("float32", *QUANTIZED),
    "conv2d": ("float32",),
    "weights_reshape": (),
}


class Operators(SlidingCalls):
    @classmethod
    def support(cls, op: str, dtype: DType) -> Support:
        if op == "max_pool_indices" or dtype == "bfloat16" or dtype not in ops.OPS[op].dtypes(op):
            return "unsupported"
        return "native" if dtype in KERNELS.get(op, DTYPES) else "composed"

    def select(self, condition: Value, a: Value, b: Value) -> str:
        return self.call("SELECT_V2", [condition, a, b], self.result).code

    def elementwise(self, op: str, a: Value, b: Value) -> Value | str:
        # The quantization specification gives these two one quant throughout.
        rescales = op in ("maximum", "minimum") and not a.quant == b.quant == self.result.quant
        if self.support(op, a.dtype) == "native" and not rescales:
            return self._binary(op, a, b, self.result)
        if a.dtype == "int32":  # prelu
            negative = self.call("LESS", [a, self.scalar(0, a)], TensorType("bool", a.shape))
            return self.select(negative, self._binary("mul", a, b, self.result), a)
        real = TensorType("float32", self.result.shape)
        return self.from_float(self._binary(op, self.to_float(a), self.to_float(b), real))

    def _binary(self, op: str, a: Value, b: Value, result: TensorType) -> Value:
        if op == "prelu" and a.shape != result.shape:  # PRELU stretches only its slope
            a = self.broadcast_to(a, result.shape)
        options = f"{op.title()}OptionsT()" if op in ("add", "sub", "mul", "div") else ""
        return self.call(op.upper(), [a, b], result, options)

    def clamp(self, node: ops.Clamp, x: Value) -> str:
        activations = {(0, None): "RELU", (0, 6): "RELU6", (-1, 1): "RELU_N1_TO_1", (0, 1): "RELU_0_TO_1"}
        if x.dtype == "float32" and (name := activations.get((node.min, node.max))):  # type: ignore[arg-type]
            return self.shaped(name, x, x.shape).code
        for name, bound in (("MAXIMUM", node.min), ("MINIMUM", node.max)):
            if bound is not None:
                x = self.shaped(name, x, x.shape, self.scalar(bound, x))
        return self.reshape(x, x.shape).code if x.code.isidentifier() else x.code
