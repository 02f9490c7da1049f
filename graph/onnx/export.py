"""A case as an ONNX model. A quantized op is written as DequantizeLinear, the op, QuantizeLinear."""

from onnx import ModelProto, ValueInfoProto, helper

from ..case import Case
from ..ops import (
    Broadcasting,
    BroadcastTo,
    Clamp,
    Constant,
    Conv2d,
    Dequantize,
    MaxPoolIndices,
    Node,
    Pad,
    Pool,
    Quantize,
    Reshape,
    Select,
    Transpose,
    WeightsReshape,
)
from ..tensor import TensorType
from .export_windows import conv2d, max_pool_indices, pool
from .names import BINARY_OPS, ELEMENT_TYPES
from .writer import Writer

# The first opset to have bfloat16 pooling and convolution, and to say which window ceil_mode drops.
OPSET, IR_VERSION = 22, 10


def to_onnx(case: Case) -> ModelProto:
    """The case's graph, with inputs and outputs in order. Constants become initializers."""
    graph = case.graph
    model = ModelProto(ir_version=IR_VERSION, producer_name="graphparity")
    model.opset_import.add(domain="", version=OPSET)
    model.graph.name = "case"
    w = Writer(graph, model.graph)
    names = {name: name or w.fresh("unnamed") for name in graph.types}
    model.graph.input.extend([_declare(names[name], kind) for name, kind in graph.inputs.items()])
    computed = set()
    for node in graph.nodes:
        w.owner = name = names[node.name]
        if isinstance(node, Constant):
            w.constant(node.value.array, node.value.type.dtype, name)
            continue
        operands = [names[x] for x in node.inputs]
        result = _write(w, node, operands, graph.operand_types(node), graph.types[node.name])
        if result in operands:
            w.op("Identity", result)
        model.graph.node[-1].output[0] = name
        computed.add(name)
    for output in graph.outputs:
        w.owner = name = names[output]
        # Each output is the result of a node, and has a name of its own.
        declared = name if name in computed else w.op("Identity", name)
        computed.discard(name)
        model.graph.output.append(_declare(declared, graph.types[output]))
    return model


def _declare(name: str, kind: TensorType) -> ValueInfoProto:
    note = f"scale {kind.quant.scale}, zero point {kind.quant.zero_point}" if kind.quant else ""
    return helper.make_tensor_value_info(name, ELEMENT_TYPES[kind.dtype], kind.shape, note)


def _write(w: Writer, node: Node, operands: list[str], types: list[TensorType], result: TensorType) -> str:
    """Write one node. Its result is that of the last ONNX node written."""
    x, dtype = operands[0], types[0].dtype
    match node:
        case Reshape():
            return w.reshape(x, *node.shape)
        case Transpose():
            return w.op("Transpose", x, perm=node.perm) if node.perm else x
        case BroadcastTo():
            return w.op("Expand", x, w.constant(node.shape))
        case Pad() if node.padding:
            before, after = zip(*node.padding, strict=True)
            return w.op("Pad", x, w.constant(before + after), w.constant(node.value, dtype))
        case Pad():
            return x
        case Clamp(min=0, max=None):
            return w.op("Relu", x)
        case Clamp():  # to Clip, a missing bound is the greatest finite value
            return w.op("Clip", x, *[w.constant(bound, dtype) for bound in node.bounds])
        case Quantize():
            return w.coded(x if dtype == "float32" else w.cast(x, "float32"), result)
        case Dequantize():
            return w.real(x, types[0])
        case Select() if result.dtype == "bool":  # ONNX Runtime has no Where for bool
            return w.op("Or", w.op("And", x, operands[1]), w.op("And", w.op("Not", x), operands[2]))
        case Select():
            return w.op("Where", *operands)
        case Broadcasting():
            a, b = map(w.real, operands, types)
            return w.coded(_binary(w, node.op, a, b, types[0], result), result)
        case Pool():
            return pool(w, node, x, types[0], result)
        case MaxPoolIndices():
            return max_pool_indices(w, node, x, types[0])
        case Conv2d():
            return conv2d(w, node, operands, types)
        case WeightsReshape():
            rows = [w.reshape(part, node.groups, result.shape[2], -1) for part in operands]
            return w.transpose(w.op("Concat", *rows, axis=2) if rows[1:] else rows[0], (0, 2, 1))
    raise NotImplementedError(node.op)


def _binary(w: Writer, op: str, a: str, b: str, a_type: TensorType, result: TensorType) -> str:
    if op == "not_equal":
        return w.op("Not", w.op("Equal", a, b))
    if op == "squared_difference":
        difference = w.op("Sub", a, b)
        return w.op("Mul", difference, difference)
    if op == "prelu" and a_type.dtype == "int32":  # ONNX Runtime has no PRelu for int32
        return w.op("Where", w.op("Less", a, w.constant(0, "int32")), w.op("Mul", a, b), a)
    if op == "prelu" and a_type.shape != result.shape:  # PRelu stretches only its slope
        a = w.op("Expand", a, w.constant(result.shape))
    return w.op(BINARY_OPS[op], a, b)
