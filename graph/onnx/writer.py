"""An ONNX graph under construction."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import GraphProto, helper, numpy_helper

from ..case import Graph
from ..tensor import NUMPY_DTYPE, DType, TensorType
from .names import ELEMENT_TYPES


class Writer:
    """Values keep their names. Those in between are named after the node being written."""

    types: list[TensorType]  # of the operands of the node being written
    result: TensorType

    def __init__(self, source: Graph, proto: GraphProto) -> None:
        self.proto = proto
        self.owner = ""
        self._taken = {"", *source.types}  # to ONNX, the empty name means that there is no value

    def fresh(self, label: str) -> str:
        name = f"{self.owner}/{label}"
        while name in self._taken:
            name += str(len(self._taken))
        self._taken.add(name)
        return name

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = self.fresh(op_type)
        node = self.proto.node.add(op_type=op_type, input=inputs, output=[name], name=name)
        node.attribute.extend([helper.make_attribute(key, value) for key, value in attributes.items()])
        return name

    def constant(self, values: ArrayLike, dtype: DType | None = None, name: str | None = None) -> str:
        """An initializer: int64, as ONNX has its shapes, unless a dtype is given."""
        name = name or self.fresh("constant")
        array = np.asarray(values, NUMPY_DTYPE[dtype] if dtype else np.int64)
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape))

    def transpose(self, x: str, perm: tuple[int, ...]) -> str:
        return x if list(perm) == sorted(perm) else self.op("Transpose", x, perm=perm)

    def cast(self, x: str, dtype: DType) -> str:
        return self.op("Cast", x, to=ELEMENT_TYPES[dtype])

    def real(self, x: str, kind: TensorType) -> str:
        """The real values of x, if it holds codes."""
        return self._convert("DequantizeLinear", x, kind)

    def coded(self, x: str, kind: TensorType) -> str:
        """The codes for real x, if `kind` is quantized."""
        return self._convert("QuantizeLinear", x, kind)

    def _convert(self, op_type: str, x: str, kind: TensorType) -> str:
        if not kind.quant:
            return x
        scale = self.constant(kind.quant.scale, "float32")
        return self.op(op_type, x, scale, self.constant(kind.quant.zero_point, kind.dtype))
