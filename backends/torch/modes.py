"""PyTorch's other ways to run the same ops."""

from ...graph import ops
from ...graph.ops import WindowAxis
from ...graph.tensor import FINITE_RANGE, FLOATS, DType, Quant, TensorType
from ..lowering import Value
from .lowering import Torch


class TorchQnnpack(Torch):
    setup = (*Torch.setup, 'torch.backends.quantized.engine = "qnnpack"')

    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        if not x.quant or len(axes) < 3:
            return super().max_pool(node, axes, x)
        pooled = self.max_pool_of_codes(node, axes, self.codes(x))  # this engine has no 3-D kernel
        return x.become(self.from_codes(pooled.code, x.quant), pooled.shape)


class TorchMkldnn(Torch):
    """A float32 kernel gets oneDNN tensors wherever it takes them."""

    uneven_same = False

    def pools_in_1d(self, x: Value) -> bool:
        return x.dtype != "float32" and super().pools_in_1d(x)

    def kernel(self, function: str, tensors: list[Value], options: dict[str, object]) -> str:
        x = tensors[0]
        if function in ("torch.add", "torch.mul"):
            taken = x.shape == tensors[1].shape
        elif "_pool" in function:
            taken = not options.keys() & {"dilation", "divisor_override", "return_indices"}
        else:
            taken = function in ("F.conv2d", "F.linear", "torch.softmax")
            taken |= function == "F.prelu" and len(x.shape) > 1
        if not taken or x.dtype != "float32" or not 1 <= len(x.shape) <= 5:
            return super().kernel(function, tensors, options)
        opaque = [tensor.become(f"{tensor}.to_mkldnn()") for tensor in tensors]
        return f"{super().kernel(function, opaque, options)}.to_dense()"


class TorchCompile(Torch):
    """The compiler takes no quantized tensors: codes are integers, converted by the ops made for it."""

    imports = (
        *Torch.imports,
        "import torch.ao.quantization.fx._decomposed  # for torch.ops.quantized_decomposed",
    )
    decorator = "@torch.compile(fullgraph=True, dynamic=False)"
    quantization_probe = "torch.ops.quantized_decomposed.quantize_per_tensor"
    quantized_kernels = False

    def enclose(self, lines: list[str]) -> list[str]:
        # Large constants are bound as arrays, and Dynamo cannot trace one that lies on read-only bytes.
        return [*(f"{name} = {name}.copy()" for name in self.arrays), *super().enclose(lines)]

    def from_codes(self, codes: str, quant: Quant | None) -> str:
        return codes

    def codes(self, x: Value) -> Value:
        return x

    def pad_value(self, x: Value, value: float) -> float:
        return value

    def pools_in_1d(self, x: Value) -> bool:
        return x.dtype in FLOATS

    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        return self.max_pool_of_codes(node, axes, x) if x.quant else super().max_pool(node, axes, x)

    def can_average(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> bool:
        return not x.quant and super().can_average(node, axes, x)

    def quantize(self, x: Value, kind: TensorType) -> str:
        return self._decomposed("quantize", x, kind.dtype, kind.quant)

    def dequantize(self, x: Value) -> str:
        return self._decomposed("dequantize", x, x.dtype, x.quant)

    def _decomposed(self, op: str, x: Value, dtype: DType, quant: Quant | None) -> str:
        self.reaches(op, x)
        least, greatest = FINITE_RANGE[dtype]
        arguments = f"{x}, {self.quant_arguments(quant)}, {least}, {greatest}, torch.{dtype}"
        return f"torch.ops.quantized_decomposed.{op}_per_tensor({arguments})"
