"""What is known of each value in an ONNX model: its type at real extents and, for some, its elements."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, checker, defs, helper, numpy_helper, shape_inference

from ..errors import UsageError, unknown
from ..limits import MAX_GRAPH_ELEMENTS, MAX_TENSOR_ELEMENTS
from ..tensor import Array, Shape

BATCH, OTHER_EXTENT = 1, 64  # for a symbolic first axis, and for any other
PARAMETER_ELEMENTS = 64  # a constant up to this size may say something about a shape

# With constant operands these prepare shapes and weights, and are no part of the computation.
FOLDED = frozenset(
    "Add Cast CastLike Ceil Concat Constant ConstantOfShape DequantizeLinear Div Equal Expand Flatten Floor "  # noqa: SIM905
    "Gather Identity Max Min Mod Mul Neg Not Pow QuantizeLinear Range Reciprocal ReduceProd Reshape Slice "
    "Split Sqrt Squeeze Sub Transpose Unsqueeze Where".split()
)


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def is_standard(node: NodeProto) -> bool:
    return node.domain in ("", "ai.onnx")


class Values:
    def __init__(
        self, model: ModelProto, folder: str, given: Mapping[str, Array], extents: Mapping[str, int]
    ) -> None:
        graph = model.graph
        self.types: dict[str, TypeProto] = {}
        self.given = given
        self.extents: dict[str, int] = {}  # of the symbolic axes
        self._model, self._folder = model, folder
        self._opsets = {entry.domain.replace("ai.onnx", "", 1): entry.version for entry in model.opset_import}
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._arrays: dict[str, Array] = {}
        self._budget = MAX_GRAPH_ELEMENTS // 2
        self._declared = {value.name: value.type for value in (*graph.value_info, *graph.output)}
        if "" not in self._opsets:
            raise UsageError("it names no ONNX opset, or is cut short")
        self.opset: int = self._opsets[""]
        for name, tensor in self._stored.items():
            self.types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        for sparse in graph.sparse_initializer:
            self.types[sparse.values.name] = helper.make_tensor_type_proto(
                sparse.values.data_type, sparse.dims
            )
        inputs = {value.name: value.type for value in graph.input if value.name not in self.types}
        for name in given.keys() - inputs.keys():
            raise UsageError(unknown("input", name, inputs))
        for name, declared in inputs.items():
            self.types[name] = self._input_type(name, declared, extents)
        for name in extents.keys() - self.extents.keys():
            raise UsageError(unknown("symbolic axis", name, self.extents))

    def shape(self, name: str) -> Shape | None:
        tensor = self.types[name].tensor_type
        if tensor.HasField("shape") and all(_is_fixed(axis) for axis in tensor.shape.dim):
            return tuple(axis.dim_value for axis in tensor.shape.dim)
        return None

    def is_constant(self, name: str) -> bool:
        return name in self._arrays or name in self._stored

    def array(self, name: str) -> Array | None:
        """The elements of a constant or of a given input."""
        if name in self._stored and name not in self._arrays:
            try:
                self._arrays[name] = numpy_helper.to_array(self._stored[name], self._folder)
            except (checker.ValidationError, KeyError, OSError, TypeError, ValueError) as error:
                raise UsageError(f"cannot read tensor {name!r}: {error}") from None
        return self._arrays.get(name, self.given.get(name))

    def infer(self, node: NodeProto) -> str | None:
        """Find the types of a node's results. Return what is wrong with its operands, if anything is."""
        for name in node.input:
            if name and name not in self.types:
                raise UsageError(f"reads {name!r}, which nothing before it computes")
        for name in node.output:
            if name in self.types:
                raise UsageError(f"computes {name!r}, whose name is already taken")
        inferred, complaint = {}, None
        typed = all(self.types[name].WhichOneof("value") for name in node.input if name)
        if is_standard(node) and typed and defs.has(node.op_type, self.opset):
            try:
                inferred = self._inferred(node)
            except (shape_inference.InferenceError, checker.ValidationError, ValueError) as error:
                complaint = " ".join(str(error).split())
        for name in filter(None, node.output):
            self.types[name] = inferred.get(name, TypeProto())
            if self.shape(name) is None and name in self._declared:
                self.types[name] = self._bound(self._declared[name])
        return complaint

    def fold(self, node: NodeProto) -> bool:
        """Compute a node's results now, if they do not depend on the elements of the model's inputs."""
        operands = [name for name in node.input if name]
        shapes = [self.shape(name) for name in node.output if name]
        if not is_standard(node) or None in shapes:
            return False
        size = sum(math.prod(shape) for shape in shapes if shape is not None)
        if node.op_type == "Shape" and (shape := self.shape(operands[0])) is not None:
            part = attributes_of(node)
            results = [np.array(shape[part.get("start") : part.get("end")], np.int64)]
        elif node.op_type in FOLDED and all(map(self.is_constant, operands)):
            if size > min(self._budget, MAX_TENSOR_ELEMENTS):
                return False
            results = self._evaluate(node, {name: self.array(name) for name in operands})
        else:
            return False
        self._budget -= size
        self._arrays.update(zip(node.output, map(np.asarray, results), strict=False))
        return bool(results)

    def _evaluate(self, node: NodeProto, operands: dict[str, Any]) -> list[Any]:
        from onnx.reference import ReferenceEvaluator  # slow to import, and many models never need it

        if node.op_type == "Constant" and node.attribute[0].name == "value":
            self._stored[node.output[0]] = node.attribute[0].t  # its data may be external too
            return [self.array(node.output[0])]
        # If the evaluator lacks this form of the op, the result is treated like any other value.
        with suppress(Exception), np.errstate(all="ignore"):
            inputs, outputs = (
                [helper.make_value_info(x, self.types[x]) for x in side] for side in (operands, node.output)
            )
            graph = helper.make_graph([node], "fold", inputs, outputs)
            return list(ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, operands))
        return []

    def _inferred(self, node: NodeProto) -> dict[str, TypeProto]:
        operands = [name for name in node.input if name]
        small = [
            x for x in operands if (s := self.shape(x)) is not None and math.prod(s) <= PARAMETER_ELEMENTS
        ]
        data = {x: numpy_helper.from_array(array) for x in small if (array := self.array(x)) is not None}
        if node.op_type == "Pad" and node.input[3:] and (axes := self.array(node.input[3])) is not None:
            data[node.input[3]] = numpy_helper.from_array(axes.astype(np.int64))  # inference misreads int32
        # A subgraph can read any value around it.
        nested = any(attribute.HasField("g") for attribute in node.attribute)
        types = {name: self.types[name] for name in (self.types if nested else operands)}
        schema = defs.get_schema(node.op_type, self.opset)
        opsets = list(self._model.opset_import)
        return shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=opsets)

    def _input_type(self, name: str, declared: TypeProto, chosen: Mapping[str, int]) -> TypeProto:
        tensor = declared.tensor_type
        if name in self.given:
            array = self.given[name]
            return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        if not tensor.HasField("shape"):
            return declared
        shape = []
        for place, axis in enumerate(tensor.shape.dim):
            if _is_fixed(axis):
                shape.append(axis.dim_value)
                continue
            symbol = axis.dim_param or f"{name}[{place}]"
            usual = BATCH if place == 0 else (place == 1 and self._channels(name)) or OTHER_EXTENT
            shape.append(self.extents.setdefault(symbol, chosen.get(symbol, usual)))
        return helper.make_tensor_type_proto(tensor.elem_type, shape)

    def _channels(self, name: str) -> int | None:
        """How many channels a convolution wants of this input."""
        for node in self._model.graph.node:
            if node.op_type == "Conv" and len(node.input) > 1 and node.input[0] == name:
                weights = self._stored.get(node.input[1])
                if weights and len(weights.dims) > 1:
                    groups = [attribute.i for attribute in node.attribute if attribute.name == "group"]
                    return int(weights.dims[1] * math.prod(groups))
        return None

    def _bound(self, declared: TypeProto) -> TypeProto:
        """A declared type, with the extents that the inputs' symbols were given."""
        bound = TypeProto()
        bound.CopyFrom(declared)
        for axis in bound.tensor_type.shape.dim:
            if axis.dim_param in self.extents:
                axis.dim_value = self.extents[axis.dim_param]
        return bound


def _is_fixed(axis: Any) -> bool:
    return bool(axis.HasField("dim_value") and axis.dim_value >= 0)  # some exporters write -1 for a symbol
