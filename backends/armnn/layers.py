"""The ops as Arm NN's layers. In the statements, `m` is a `network.Network`."""

import math
from collections.abc import Sequence
from functools import cached_property

from ...graph import ops
from ...graph.case import Case, Graph, live_nodes
from ...graph.ops import Padding, WindowAxis
from ...graph.tensor import DType, Shape, Tensor, TensorType
from ..base import Unsupported
from ..lowering import COMPARISONS, Lowering, Value, lowers
from ..numpy_source import NumpySource, carried, quant_argument, type_arguments
from ..source import number

MAX_RANK = 5
ARITHMETIC = {
    "add": "Addition",
    "sub": "Subtraction",
    "mul": "Multiplication",
    "div": "Division",
    "maximum": "Maximum",
    "minimum": "Minimum",
    "prelu": "Prelu",
}
POOLS = {"max": "Max", "avg": "Average", "l2": "L2"}


class ArmNN(NumpySource, Lowering):
    framework = "armnn"
    version = 'ann.GetVersion() + "+" + BACKEND'
    lacks = ("bfloat16", "bool")  # on CpuRef; CpuAcc declines more, when it is given the case
    imports = ()
    setup = tuple(carried(__package__, "network.py"))
    reserved = frozenset(
        {"ann", "Any", "Path", "creation", "folder", "runtime", "available", "BACKEND", "DATA_TYPES"}
        | {"info", "const", "describe", "Network", "m"}
    )

    def __init__(self, case: Case, literal: bool = False) -> None:
        graph = self.written_out(case).graph  # Arm NN wants every layer to lead to an output
        live = Graph(graph.inputs, live_nodes(graph.nodes, graph.outputs), graph.outputs)
        super().__init__(case.with_graph(live), literal)
        self._slots: dict[str, str] = {}

    def statements(self) -> list[str]:
        for name, kind in self.graph.types.items():
            if kind.rank > MAX_RANK or kind.dtype == "bfloat16":
                raise Unsupported(f"Arm NN has no bfloat16 from Python, and no rank above {MAX_RANK}")
            if kind.dtype == "bool" and self._is_array(name):
                raise Unsupported("PyArmNN cannot feed a bool tensor")
        return super().statements() if self.computed else []

    def enclose(self, lines: list[str]) -> list[str]:
        self._lines, outputs = lines, []
        for name in self.computed:
            kind = self.graph.types[name]
            slot = self._slot(Value(self.names[name], kind.dtype, kind.shape, kind.quant))
            outputs.append(f'({slot}, "{kind.dtype}", {list(kind.shape)})')
        return ["m = Network()", *lines, f"{self.listed(self.computed)} = m.run({', '.join(outputs)})"]

    # An input or a constant is a NumPy array, and gets a layer only once a layer reads it.

    def _is_array(self, name: str) -> bool:
        return self.names[name] in self._arrays

    @cached_property
    def _arrays(self) -> dict[str, str]:
        """For each, the method of the network that makes its layer."""
        constants = [node.name for node in self.graph.nodes if isinstance(node, ops.Constant)]
        return {self.names[x]: "input" for x in self.graph.inputs} | {
            self.names[x]: "constant" for x in constants
        }

    def _slot(self, x: Value) -> str:
        if x.code not in self._arrays:
            return self.named("in", x).code
        if x.code not in self._slots:
            self._slots[x.code] = slot = self.fresh(f"{x}_layer")
            self._lines.append(f"{slot} = m.{self._arrays[x.code]}({x}{quant_argument(x.quant)})")
        return self._slots[x.code]

    def constant(self, tensor: Tensor) -> str:
        return f'np.array({self.data(tensor.array)}, "{tensor.type.dtype}")'

    def layer(
        self, name: str, operands: Sequence[Value], result: TensorType | Value, arguments: str = ""
    ) -> Value:
        slots = ", ".join(map(self._slot, operands))
        code = f"m.layer(m.net.Add{name}Layer({arguments}), [{slots}], {type_arguments(result)})"
        return Value(code, result.dtype, result.shape, result.quant)

    def reshape(self, x: Value, shape: Shape) -> Value:
        target = f"describe(ann.ReshapeDescriptor, TargetShape=ann.TensorShape({shape or (1,)}))"
        return self.layer("Reshape", [x], x.become("", shape), target)

    @lowers("transpose", but=("int32",))
    def lower_transpose(self, node: ops.Transpose, x: Value) -> Value:
        return self.transpose(x, node.perm)

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        places = tuple(map(perm.index, range(len(perm)))) or (0,)  # Permute says where each axis goes
        result = x.become("", tuple([x.shape[axis] for axis in perm]))
        self.reaches("transpose", x)
        return self.layer("Permute", [x], result, f"ann.PermuteDescriptor(ann.PermutationVector({places}))")

    @lowers("pad", but=("int32",))
    def lower_pad(self, node: ops.Pad, x: Value) -> Value:
        return self.pad(x, node.padding, node.value)

    def pad(self, x: Value, padding: Padding, value: float) -> Value:
        fields = f"PadList={list(padding) or [(0, 0)]}, PadValue={number(float(value))}"
        self.reaches("pad", x)
        return self.layer("Pad", [x], self.result, f"describe(ann.PadDescriptor, {fields})")

    @lowers("prelu", but=("int32",))
    def prelu(self, node: ops.Node, a: Value, b: Value) -> Value:
        return self.elementwise(node, a, b)

    @lowers(*(ARITHMETIC.keys() - {"prelu"}), *COMPARISONS)
    def elementwise(self, node: ops.Node, a: Value, b: Value) -> Value:
        op = node.op
        self.reaches(op, a)
        rank = self.result.rank  # these layers want equal ranks
        a, b = (
            x if max(len(x.shape), 1) >= rank else self.reshape(x, (1,) * (rank - len(x.shape)) + x.shape)
            for x in (a, b)
        )
        if op in ARITHMETIC:
            return self.layer(ARITHMETIC[op], [a, b], self.result)
        operation = op.title().replace("Not_", "Not").replace("_", "Or")
        return self.layer(
            "Comparison",
            [a, b],
            self.result,
            f"ann.ComparisonDescriptor(ann.ComparisonOperation_{operation})",
        )

    @lowers("clamp")
    def clamp(self, node: ops.Clamp, x: Value) -> str:
        least, greatest = map(number, node.bounds)
        function = "ReLu" if (node.min, node.max) == (0, None) else f"BoundedReLu, A={greatest}, B={least}"
        descriptor = f"describe(ann.ActivationDescriptor, Function=ann.ActivationFunction_{function})"
        self.reaches("clamp", x)
        return self.layer("Activation", [x], self.result, descriptor).code

    @lowers("concat", but=("int32",))
    def concat(self, node: ops.Concat, *parts: Value) -> Value:
        if len(parts) == 1:  # the layer wants two or more
            return self.reshape(parts[0], parts[0].shape)
        shapes = ", ".join(f"ann.TensorShape({x.shape})" for x in parts)
        self.reaches("concat", parts[0])
        descriptor = f"ann.CreateDescriptorForConcatenation([{shapes}], {node.axis})"
        return self.layer("Concat", parts, self.result, descriptor)

    @lowers("softmax")
    def softmax(self, node: ops.Softmax, x: Value) -> Value:
        self.reaches("softmax", x)
        return self.layer("Softmax", [x], self.result, f"describe(ann.SoftmaxDescriptor, Axis={node.axis})")

    @lowers("matmul")
    def matmul(self, node: ops.Matmul, a: Value, b: Value, bias: Value | None = None) -> Value:
        if len(b.shape) > 2 or not all(map(self._is_array, node.inputs[1:])):
            raise Unsupported(
                "this Arm NN multiplies only by a matrix that is known when the network is built"
            )
        self.reaches("matmul", a)
        rows = math.prod(a.shape[:-1])
        descriptor = f"describe(ann.FullyConnectedDescriptor, BiasEnabled={bool(bias)})"
        y = self.layer(
            "FullyConnected",
            [a if len(a.shape) == 2 else self.reshape(a, (rows, b.shape[0]))],
            self.result.with_shape((rows, b.shape[1])),
            f"{descriptor}, const({b}){f', const({bias})' if bias else ''}",
        )
        return y if len(a.shape) == 2 else self.reshape(y, self.result.shape)

    def cast(self, x: Value, dtype: DType) -> str:
        raise Unsupported("this Arm NN has no layer that casts")

    def to_float(self, x: Value) -> Value:
        return x  # only `quantize` asks, and its layer takes float16 as it is

    def quantize(self, x: Value, kind: TensorType) -> str:
        self.reaches("quantize", x)
        return self.layer("Quantize", [x], kind).code

    def dequantize(self, x: Value) -> str:
        self.reaches("dequantize", x)
        return self.layer("Dequantize", [x], self.result).code

    @lowers("pool", but=("int32",))
    def pool(self, node: ops.Pool, x: Value) -> Value:
        axes = self.window_axes(node)
        if len(axes) > 2 or max(node.dilation) > 1:
            raise Unsupported("this Arm NN has no 3-D or dilated pooling")
        result, row = self.result, len(axes) == 1
        if row:
            at = 1 if node.channels_last else 2
            axes, x = [WindowAxis(1), *axes], self.reshape(x, (*x.shape[:at], 1, *x.shape[at:]))
            result = result.with_shape((*result.shape[:at], 1, *result.shape[at:]))
        rounding = "Ceiling" if node.rounding == "ceil" else "Floor"
        descriptor = (
            f"describe(ann.Pooling2dDescriptor, PoolType=ann.PoolingAlgorithm_{POOLS[node.kind]}, "
            f"PoolHeight={axes[0].size}, PoolWidth={axes[1].size}, {_window(node, axes)}, "
            f"OutputShapeRounding=ann.OutputShapeRounding_{rounding}, "
            f"PaddingMethod=ann.PaddingMethod_{'Exclude' if node.exclude_padding else 'IgnoreValue'})"
        )
        self.reaches("pool", x, node.kind)
        pooled = self.layer("Pooling2d", [x], result, descriptor)
        return self.reshape(pooled, self.result.shape) if row else pooled

    @lowers("conv2d")
    def conv2d(self, node: ops.Conv2d, x: Value, weights: Value, bias: Value | None = None) -> Value:
        axes = self.window_axes(node)
        if not all(map(self._is_array, node.inputs[1:])):
            raise Unsupported("Arm NN takes a convolution's weights when the network is built")
        name, filters = "Convolution2d", weights.code
        if node.groups > 1:
            if node.groups != x.shape[node.layout.index("C")]:
                raise Unsupported("Arm NN has no groups but those of a depthwise convolution")
            # Its depthwise weights are (multiplier, channels, H, W) in either layout.
            name = "DepthwiseConvolution2d"
            filters += f".reshape({node.groups}, -1, {axes[0].size}, {axes[1].size}).swapaxes(0, 1)"
        self.reaches("conv2d", x)
        dilation = f"DilationY={node.dilation[0]}, DilationX={node.dilation[1]}"
        descriptor = (
            f"describe(ann.{name}Descriptor, {_window(node, axes)}, {dilation}, BiasEnabled={bool(bias)})"
        )
        return self.layer(
            name, [x], self.result, f"{descriptor}, const({filters}){f', const({bias})' if bias else ''}"
        )


def _window(node: ops.Sliding, axes: list[WindowAxis]) -> str:
    rows, columns = axes
    return (
        f"StrideY={rows.stride}, StrideX={columns.stride}, PadTop={rows.before}, PadBottom={rows.after}, "
        f"PadLeft={columns.before}, PadRight={columns.after}, "
        f"DataLayout=ann.DataLayout_{'NHWC' if node.channels_last else 'NCHW'}"
    )
