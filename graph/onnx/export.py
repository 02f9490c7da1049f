"""A case as an ONNX model. A quantized op is written as DequantizeLinear, the op, QuantizeLinear."""

from onnx import ModelProto, ValueInfoProto, helper

from ..case import Case
from ..expansion import expanded
from ..ops import Constant, Node
from ..tensor import TensorType
from .names import ELEMENT_TYPES
from .writer import Writer

# The first opset to have bfloat16 pooling and convolution, and to say which window ceil_mode drops.
OPSET, IR_VERSION = 22, 10


def to_onnx(case: Case) -> ModelProto:
    """The case's graph, with inputs and outputs in order. Constants become initializers."""
    graph = expanded(case.graph, keep=_has_own_form)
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
        w.types, w.result = graph.operand_types(node), graph.types[node.name]
        result = node.to_onnx(w, *operands)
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


def _has_own_form(node: Node) -> bool:
    return bool(node.direct_form(node.op)) or "to_onnx" in vars(type(node))


def _declare(name: str, kind: TensorType) -> ValueInfoProto:
    note = f"scale {kind.quant.scale}, zero point {kind.quant.zero_point}" if kind.quant else ""
    return helper.make_tensor_value_info(name, ELEMENT_TYPES[kind.dtype], kind.shape, note)
