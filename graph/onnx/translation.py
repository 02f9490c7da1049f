"""One ONNX node at a time, the nodes that mean the same."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, defs, helper

from ..ops import OPS, Constant, Node
from ..tensor import NUMPY_DTYPE, QUANTIZED, Array, Quant, Shape, Tensor, TensorType
from .names import ELEMENT_TYPES
from .values import Values, attributes_of

DTYPES = {number: dtype for dtype, number in ELEMENT_TYPES.items()}
PLAIN = Quant(1, 0)  # ONNX's 8-bit tensors are plain integers until an op gives them a scale


class Inexpressible(Exception):
    """Why an ONNX node has no counterpart."""


class Translation:
    """The nodes so far, under ONNX's names for their results. They are not bound by the limits of a graph."""

    def __init__(self, values: Values, names: set[str]) -> None:
        self.values = values
        self.nodes: dict[str, Node] = {}
        self.steps: list[list[Node]] = []  # the same nodes, grouped by the ONNX node they stand for
        self.constants: dict[str, Constant] = {}
        self.types: dict[str, TensorType] = {}
        self.origins: dict[str, str] = {}  # for a relabelled value, the one whose codes it has
        self._taken = names

    def fresh(self, stem: str) -> str:
        while stem in self._taken:
            stem += f"#{len(self._taken)}"
        self._taken.add(stem)
        return stem

    def onnx_type(self, name: str) -> TensorType:
        number, shape = self.values.types[name].tensor_type.elem_type, self.values.shape(name)
        if self.values.types[name].WhichOneof("value") not in (None, "tensor_type"):
            raise Inexpressible("a value is not a dense tensor")
        if shape is None:
            raise Inexpressible("a shape is not known until the model runs")
        if number not in DTYPES:
            known = number in TensorProto.DataType.values()
            raise Inexpressible(f"dtype {TensorProto.DataType.Name(number).lower() if known else number}")
        return TensorType(DTYPES[number], shape, PLAIN if DTYPES[number] in QUANTIZED else None)


class Step:
    """One ONNX node being translated. The translation gains nothing unless `commit` is reached."""

    def __init__(self, translation: Translation, node: NodeProto) -> None:
        self.translation, self.node = translation, node
        self.types = translation.types
        self.attributes = attributes_of(node)
        self._made: list[Node] = []

    def has(self, slot: int) -> bool:
        return slot < len(self.node.input) and bool(self.node.input[slot])

    def operand(self, slot: int) -> str:
        name: str = self.node.input[slot]
        values = self.translation.values
        if name not in self.types:
            self.types[name] = kind = self.translation.onnx_type(name)
            if values.is_constant(name) and (array := values.array(name)) is not None:
                self.translation.constants[name] = Constant(name=name, value=Tensor(array, kind.quant))
        if getattr(self.translation.nodes.get(name), "op", None) == "max_pool_indices":
            raise Inexpressible("dtype int64")
        return name

    def operands(self) -> list[str]:
        return [self.operand(slot) for slot, name in enumerate(self.node.input) if name]

    def known(self, slot: int) -> Array | None:
        return self.translation.values.array(self.node.input[slot]) if self.has(slot) else None

    def parameter(self, slot: int, attribute: str, default: Any = None) -> Any:
        """What older opsets give as an attribute, and newer ones as an operand."""
        if not self.has(slot):
            return self.attributes.get(attribute, default)
        if (array := self.known(slot)) is None:
            raise Inexpressible(f"its {attribute} is not known until the model runs")
        return array

    def schema(self) -> defs.OpSchema:
        return defs.get_schema(self.node.op_type, self.translation.values.opset)

    def attribute(self, name: str) -> Any:
        """Its value, or the default that the model's opset gives it."""
        value = self.attributes.get(name)
        if value is None and (declared := self.schema().attributes.get(name)) and declared.default_value.name:
            value = helper.get_attribute_value(declared.default_value)
        if value is None:
            raise Inexpressible(f"it has no {name}")
        return (
            value.decode() if isinstance(value, bytes) else tuple(value) if isinstance(value, list) else value
        )

    def result_type(self) -> TensorType:
        return self.translation.onnx_type(self.node.output[0])

    def relabelled(self, x: str, quant: Quant) -> str:
        """The codes of x under another quant. No op does that, so they come as a new input."""
        name = self.translation.fresh(f"{x}/codes")
        self.types[name] = TensorType(self.types[x].dtype, self.types[x].shape, quant)
        self.translation.origins[name] = x
        return name

    def constant(self, values: ArrayLike, like: str) -> str:
        kind, name = self.types[like], self.translation.fresh(f"{self.node.output[0]}/constant")
        with np.errstate(over="ignore"):
            tensor = Tensor(np.asarray(values).astype(NUMPY_DTYPE[kind.dtype]), kind.quant)
        self.translation.constants[name], self.types[name] = Constant(name=name, value=tensor), tensor.type
        return name

    def emit(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = self.translation.fresh(f"{self.node.output[0]}/{op}")
        node = OPS[op](name=name, op=op, inputs=inputs, **attributes)
        node, self.types[name] = node.resolve(*[self.types[x] for x in inputs])
        self._made.append(node)
        return name

    def reshape(self, x: str, shape: Shape) -> str:
        return self.emit("reshape", x, shape=shape)

    def commit(self, results: list[str]) -> None:
        """Keep the nodes, with ONNX's names on the results."""
        names = {ours: theirs for ours, theirs in zip(results, self.node.output, strict=False) if theirs}
        if len(names) < sum(map(bool, self.node.output)):
            raise Inexpressible("it has more than one result")
        nodes = [node.replace(name=names.get(node.name, node.name)) for node in self._made]
        self.translation.steps.append(nodes)
        self.translation.nodes.update({node.name: node for node in nodes})
        for ours, theirs in names.items():
            self.types[theirs] = kind = self.types.pop(ours)
            # Later shapes follow ours: before opset 22, ONNX's inference keeps a window that runtimes drop.
            inferred = self.translation.values.types
            number = inferred[theirs].tensor_type.elem_type or ELEMENT_TYPES[kind.dtype]
            inferred[theirs] = helper.make_tensor_type_proto(number, kind.shape)
