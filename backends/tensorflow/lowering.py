"""The ops in TensorFlow's words. A quantized value is a plain tensor of codes."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import ClassVar

from ...graph import ops
from ...graph.ops import Padding
from ...graph.tensor import FINITE_RANGE, DType, Quant, Shape, Tensor, TensorType
from ..lowering import Value, lowers
from .sliding import QUANTIZED_DTYPE, TensorFlowSliding

MAX_BROADCAST_RANK = 5  # after merging neighbouring axes that broadcast alike


def _aligned(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _broadcasts_natively(result: Shape, *shapes: Shape) -> bool:
    if len(result) <= MAX_BROADCAST_RANK or 1 in result:
        return True
    patterns = zip(*[[n == 1 for n in _aligned(shape, len(result))] for shape in shapes], strict=True)
    return len(list(groupby(patterns))) <= MAX_BROADCAST_RANK


class TensorFlow(TensorFlowSliding):
    framework = "tensorflow"
    module = "tf"
    version = "tf.__version__"
    imports: ClassVar[tuple[str, ...]] = ("import tensorflow as tf",)
    setup: ClassVar[tuple[str, ...]] = (
        'tf.config.set_visible_devices([], "GPU")',
        "tf.config.threading.set_intra_op_parallelism_threads(1)",
    )
    reserved = frozenset({"tf", "model"})
    functions: ClassVar[Mapping[str, str]] = {
        **{op: f"tf.{op}" for op in (*ops.Arithmetic.ops, *ops.Comparison.ops, *ops.Logical.ops)},
        **{"sub": "tf.subtract", "mul": "tf.multiply", "div": "tf.realdiv"},
        "squared_difference": "tf.math.squared_difference",
    }

    def _integers(self, values: Sequence[object]) -> str:
        """An argument that TensorFlow takes as an int32 tensor. Only these are bound as tuples."""
        if self.literal:
            return str([list(item) if isinstance(item, tuple) else item for item in values])
        return self.argument(tuple(values))

    def constant(self, tensor: Tensor) -> str:
        data = self.data(tensor.array)
        # TensorFlow caches the tensors of Python scalars by value, and takes -0.0 for an earlier 0.0.
        return f"tf.constant({'np.array(-0.0)' if data == '-0.0' else data}, tf.{tensor.type.dtype})"

    def cast(self, x: Value, dtype: DType) -> str:
        return f"tf.cast({x}, tf.{dtype})"

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x.become(f"tf.reshape({x}, {self._integers(shape)})", shape)

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        self.reaches("transpose", x)
        return x.become(f"tf.transpose({x}, {self._integers(perm)})", tuple([x.shape[axis] for axis in perm]))

    @lowers("broadcast_to")
    def lower_broadcast_to(self, node: ops.BroadcastTo, x: Value) -> Value:
        return self.broadcast_to(x, node.shape)

    def broadcast_to(self, x: Value, shape: Shape) -> Value:
        if _broadcasts_natively(shape, x.shape):
            self.reaches("broadcast_to", x)
            return x.become(f"tf.broadcast_to({x}, {self._integers(shape)})", shape)
        return self._tiled(x, shape)

    def _tiled(self, x: Value, shape: Shape) -> Value:
        if len(x.shape) < len(shape):
            x = self.reshape(x, _aligned(x.shape, len(shape)))
        repeats = [n // own for n, own in zip(shape, x.shape, strict=True)]
        return x.become(f"tf.tile({x}, {repeats})", shape)

    def pad(self, x: Value, padding: Padding, value: float) -> Value:
        if not padding:
            return x.become(f"tf.identity({x})")
        fill = f", constant_values={self.argument(True if x.dtype == 'bool' else value)}" if value else ""
        self.reaches("pad", x)
        return x.become(f"tf.pad({x}, {self._integers(padding)}{fill})", self.padded_shape(x, padding))

    @lowers("select")
    def select(self, node: ops.Node, condition: Value, a: Value, b: Value) -> str:
        self.reaches("select", a)
        return f"tf.where({condition}, {a}, {b})"

    def binary(self, op: str, a: Value, b: Value) -> str:
        shape = self.result.shape
        if not _broadcasts_natively(shape, a.shape, b.shape):
            a, b = (x if x.shape == shape else self.named("tiled", self._tiled(x, shape)) for x in (a, b))
        if op == "prelu":
            return f"tf.where({a} >= 0, {a}, {b} * {a})"
        self.reaches(op, a)
        return f"{self.functions[op]}({a}, {b})"

    @lowers("clamp")
    def clamp(self, node: ops.Clamp, x: Value) -> str:
        least, greatest = map(self.argument, node.bounds)
        if node.max is None:
            return f"tf.maximum({x}, {least})"
        if node.min is None:
            return f"tf.minimum({x}, {greatest})"
        self.reaches("clamp", x)
        return f"tf.clip_by_value({x}, {least}, {greatest})"

    @lowers("concat")
    def concat(self, node: ops.Concat, *parts: Value) -> str:
        if len(parts) > 1:  # of one part, tf.concat is tf.identity
            self.reaches("concat", parts[0])
        return f"tf.concat([{', '.join(map(str, parts))}], {self.argument(node.axis)})"

    @lowers("softmax")
    def softmax(self, node: ops.Softmax, x: Value) -> str:
        self.reaches("softmax", x)
        return f"tf.nn.softmax({x}, {self.argument(node.axis)})"

    @lowers("matmul")
    def matmul(self, node: ops.Matmul, a: Value, b: Value, bias: Value | None = None) -> str:
        self.reaches("matmul", a)
        product = f"tf.matmul({a}, {b})"
        return f"tf.nn.bias_add({product}, {bias})" if bias else product

    def _uniform_arguments(self, dtype: DType, quant: Quant | None) -> str:
        assert quant
        least, greatest = FINITE_RANGE[dtype]
        return (
            f"scales={self.argument(quant.scale)}, zero_points={self.argument(quant.zero_point)}, "
            f"quantization_min_val={least}, quantization_max_val={greatest}"
        )

    def quantize(self, x: Value, kind: TensorType) -> str:
        if not self.quantized_kernels:
            return self.to_codes(x, kind)
        arguments = f"{self._uniform_arguments(kind.dtype, kind.quant)}, Tout={QUANTIZED_DTYPE[kind.dtype]}"
        self.reaches("quantize", x)
        codes = self.let("codes", f"tf.raw_ops.UniformQuantize(input={x}, {arguments})")
        return f"tf.bitcast({codes}, tf.{kind.dtype})"

    def to_codes(self, x: Value, kind: TensorType) -> str:
        """Plain arithmetic, so that a fault in the quantize kernel is blamed on `quantize` alone."""
        assert kind.quant
        least, greatest = map(float, FINITE_RANGE[kind.dtype])
        codes = f"tf.round({self.functions['div']}({x}, {self.argument(kind.quant.scale)}))"
        if kind.quant.zero_point:
            codes = f"tf.raw_ops.AddV2(x={codes}, y={self.argument(float(kind.quant.zero_point))})"
        saturated = f"tf.minimum(tf.maximum({self.let('codes', codes)}, {least}), {greatest})"
        return f"tf.cast({saturated}, tf.{kind.dtype})"

    def dequantize(self, x: Value) -> str:
        assert x.quant
        if self.quantized_kernels:
            codes = f"tf.bitcast({x}, {QUANTIZED_DTYPE[x.dtype]})"
            arguments = f"{self._uniform_arguments(x.dtype, x.quant)}, Tout=tf.float32"
            self.reaches("dequantize", x)
            return f"tf.raw_ops.UniformDequantize(input={codes}, {arguments})"
        # In integers, since a compiler may merge a float zero point with a later constant.
        steps = x.become(f"{self.cast(x, 'int32')} - {x.quant.zero_point}") if x.quant.zero_point else x
        return f"tf.multiply({self.cast(steps, 'float32')}, {self.argument(x.quant.scale)})"

    def input_statements(self, name: str) -> list[str]:
        tensor = Tensor(self.case.values[name], self.graph.types[name].quant)
        return [f"{self.names[name]} = {self.constant(tensor)}"]

    def as_numpy(self, name: str) -> str:
        widened = ", np.float32" if self.graph.types[name].dtype == "bfloat16" else ""
        return f"np.asarray({self.names[name]}.numpy(){widened})"

    def has_dtype(self, name: str) -> str:
        return f"{self.names[name]}.dtype == tf.{self.graph.types[name].dtype}"
