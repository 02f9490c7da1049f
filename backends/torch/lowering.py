"""The ops in PyTorch's words. A quantized value is one of its quantized tensors."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ...graph import ops
from ...graph.ops import Padding
from ...graph.tensor import FLOATS, DType, Quant, Shape, Tensor, TensorType
from ..lowering import Value, lowers
from ..storage import POISON, allocate
from .sliding import TorchSliding

QUANTIZED_DTYPE = {"uint8": "quint8", "int8": "qint8"}
_MEMORY_FORMAT = {4: "torch.channels_last", 5: "torch.channels_last_3d"}


def _is_per_channel(x: Value, alpha: Value) -> bool:
    """Whether alpha is what PReLU takes: one slope, or one for each index of axis 1."""
    gap = len(x.shape) - len(alpha.shape)
    if gap < 0:
        return False
    slopes = math.prod(alpha.shape)
    return slopes == 1 or (len(x.shape) > 1 and slopes == x.shape[1] == ((1,) * gap + alpha.shape)[1])


class Torch(TorchSliding):
    framework = module = "torch"
    version = "torch.__version__"
    imports: ClassVar[tuple[str, ...]] = ("import torch", "import torch.nn.functional as F")
    setup: ClassVar[tuple[str, ...]] = ("torch.set_num_threads(1)",)
    quantized_kernels: ClassVar[bool] = True  # whether arithmetic takes quantized tensors
    # It fails in a PyTorch that has dropped what quantized values are lowered to.
    quantization_probe = (
        "torch.quantize_per_tensor(torch.ones(1), 1.0, 0, torch.quint8), torch.ops.quantized.add, "
        "torch._make_per_tensor_quantized_tensor, torch._empty_affine_quantized"
    )
    reserved = frozenset({"torch", "F", "model"})
    functions: ClassVar[Mapping[str, str]] = {
        **{op: f"torch.{op}" for op in (*ops.Arithmetic.ops, *ops.Logical.ops)},
        **{op: f"torch.{name}" for op, name in [("equal", "eq"), ("not_equal", "ne"), ("less", "lt")]},
        **{"less_equal": "torch.le", "greater": "torch.gt", "greater_equal": "torch.ge"},
    }

    def quant_arguments(self, quant: Quant | None) -> str:
        assert quant
        return f"{self.argument(quant.scale)}, {self.argument(quant.zero_point)}"

    def from_codes(self, codes: str, quant: Quant | None) -> str:
        if quant is None:
            return codes
        return f"torch._make_per_tensor_quantized_tensor({codes}, {self.quant_arguments(quant)})"

    def codes(self, x: Value) -> Value:
        return Value(f"{x}.int_repr()", x.dtype, x.shape) if x.quant else x

    def constant(self, tensor: Tensor) -> str:
        plain = f"torch.tensor({self.data(tensor.array)}, dtype=torch.{tensor.type.dtype})"
        return self.from_codes(plain, tensor.type.quant)

    def cast(self, x: Value, dtype: DType) -> str:
        return f"{x}.to(torch.{dtype})"

    def _extents(self, values: Sequence[int]) -> str:
        return ", ".join(map(str, values)) if self.literal and values else self.argument(tuple(values))

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x.become(f"{x}.reshape({self._extents(shape)})", shape)

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        self.reaches("transpose", x)
        return x.become(f"{x}.permute({self._extents(perm)})", tuple([x.shape[axis] for axis in perm]))

    @lowers("broadcast_to")
    def lower_broadcast_to(self, node: ops.BroadcastTo, x: Value) -> Value:
        return self.broadcast_to(x, node.shape)

    def broadcast_to(self, x: Value, shape: Shape) -> Value:
        self.reaches("broadcast_to", x)
        return x.become(f"{x}.expand({self._extents(shape)})", shape)

    def pad(self, x: Value, padding: Padding, value: float) -> Value:
        widths = [width for pair in reversed(padding) for width in pair]
        while len(widths) > 2 and widths[-2:] == [0, 0]:
            del widths[-2:]
        fill = self.pad_value(x, value)
        option = f", value={self.argument(fill)}" if fill else ""
        self.reaches("pad", x)
        return x.become(f"F.pad({x}, {self.argument(tuple(widths))}{option})", self.padded_shape(x, padding))

    def pad_value(self, x: Value, value: float) -> float:
        return (value - x.quant.zero_point) * x.quant.scale if x.quant else value

    @lowers("select")
    def select(self, node: ops.Node, condition: Value, a: Value, b: Value) -> str:
        self.reaches("select", self.codes(a))
        return self.from_codes(f"torch.where({condition}, {self.codes(a)}, {self.codes(b)})", a.quant)

    def elementwise(self, node: ops.Node, a: Value, b: Value) -> Value | str:
        op = node.op
        if not (a.quant and self.quantized_kernels):
            return super().elementwise(node, a, b)
        if op in ops.Comparison.ops:
            return self.binary(op, a, b)
        if op in ("add", "mul"):
            if a.shape != self.result.shape:  # these kernels give their result the first operand's shape
                a = self.broadcast_to(a, self.result.shape)
        elif op == "prelu" and _is_per_channel(a, b):
            b = self.reshape(b, (math.prod(b.shape),))
        else:
            return super().elementwise(node, a, b)
        self.reaches(op, a)
        return f"torch.ops.quantized.{op}({a}, {b}, {self.quant_arguments(self.result.quant)})"

    def binary(self, op: str, a: Value, b: Value) -> str:
        if op == "squared_difference":
            return f"torch.square({a} - {b})"
        if op != "prelu":
            self.reaches(op, a)
            return self.kernel(self.functions[op], [a, b], {})
        if a.dtype in FLOATS and _is_per_channel(a, b):
            slopes = b if len(b.shape) == 1 else self.reshape(b, (math.prod(b.shape),))
            self.reaches(op, a)
            return self.kernel("F.prelu", [a, slopes], {})
        return f"torch.where({a} >= 0, {a}, {b} * {a})"

    @lowers("clamp")
    def clamp(self, node: ops.Clamp, x: Value) -> str:
        bounds = [
            f"{side}={self.argument(bound)}" for side, bound in node.attributes().items() if bound is not None
        ]
        self.reaches("clamp", x)
        return f"torch.clamp({x}, {', '.join(bounds) or 'min=-inf'})"

    @lowers("concat")
    def concat(self, node: ops.Concat, *parts: Value) -> str:
        self.reaches("concat", parts[0])
        return f"torch.cat([{', '.join(map(str, parts))}], {self.argument(node.axis)})"

    @lowers("softmax")
    def softmax(self, node: ops.Softmax, x: Value) -> str:
        self.reaches("softmax", x)
        return self.kernel("torch.softmax", [x], {"dim": node.axis})

    @lowers("matmul")
    def matmul(self, node: ops.Matmul, a: Value, b: Value, bias: Value | None = None) -> str:
        self.reaches("matmul", a)
        if bias and len(b.shape) == 2:
            return self.kernel("F.linear", [a, self.transpose(b, (1, 0)), bias], {})
        return f"torch.matmul({a}, {b}){f' + {bias}' if bias else ''}"

    def quantize(self, x: Value, kind: TensorType) -> str:
        dtype = QUANTIZED_DTYPE[kind.dtype]
        self.reaches("quantize", x)
        return f"torch.quantize_per_tensor({x}, {self.quant_arguments(kind.quant)}, torch.{dtype})"

    def dequantize(self, x: Value) -> str:
        self.reaches("dequantize", x)
        return f"{x}.dequantize()"

    def input_statements(self, name: str) -> list[str]:
        kind, variable = self.graph.types[name], self.names[name]
        values = self.constant(Tensor(self.case.values[name], kind.quant))
        memory = self.case.hints.memory.get(name, "contiguous")
        buffer, view = allocate(kind.shape, kind.dtype, memory)
        if view is buffer:
            return [f"{variable} = {values}"]
        if memory == "channels_last" and kind.rank in _MEMORY_FORMAT and not kind.quant:
            return [f"{variable} = {values}.clone(memory_format={_MEMORY_FORMAT[kind.rank]})"]
        filled = f"torch.full([{buffer.size}], {POISON[kind.dtype]}, dtype=torch.{kind.dtype})"
        strides = tuple([stride // view.itemsize for stride in view.strides])
        offset = (view.ctypes.data - buffer.ctypes.data) // view.itemsize
        strided = f"{self.from_codes(filled, kind.quant)}.as_strided({kind.shape}, {strides}, {offset})"
        return [f"{variable} = {strided}", f"{variable}.copy_({values})"]

    def as_numpy(self, name: str) -> str:
        kind = self.graph.types[name]
        codes = self.codes(Value(self.names[name], kind.dtype, kind.shape, kind.quant))
        return f"{codes}{'.float()' if kind.dtype == 'bfloat16' else ''}.numpy()"

    def has_dtype(self, name: str) -> str:
        if self.graph.types[name].dtype == "bfloat16":
            return f"{self.names[name]}.dtype == torch.bfloat16"
        return "actual.dtype == expected.dtype"

    def storage(self, name: str) -> str:
        return f"{self.names[name]}.untyped_storage().tolist()"
