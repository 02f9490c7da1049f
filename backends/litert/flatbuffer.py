"""Writes a LiteRT model operator by operator. Reproducers carry this file, so it imports nothing of ours."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


class Model:
    """A quant is (scale, zero point). The converter would choose its own, so it is not used here."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], inputs=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )

    def tensor(self, dtype: str, shape: Any, quant: Any = None) -> int:
        tensor = schema.TensorT(
            shape=list(shape), type=getattr(schema.TensorType, dtype.upper()), hasRank=True
        )
        tensor.name = f"t{len(self.graph.tensors)}"
        if quant:
            tensor.quantization = schema.QuantizationParametersT(scale=[quant[0]], zeroPoint=[quant[1]])
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, dtype: str, shape: Any, quant: Any = None) -> int:
        self.graph.inputs.append(index := self.tensor(dtype, shape, quant))
        return index

    def constant(self, values: Any, dtype: str = "int32", quant: Any = None) -> int:
        array = np.asarray(values, dtype)
        index = self.tensor(dtype, array.shape, quant)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return index

    def op(self, name: str, inputs: list[int], *result_type: Any, options: Any = None) -> int:
        result = self.tensor(*result_type)
        code, version = getattr(schema.BuiltinOperator, name), 2 if name == "BROADCAST_TO" else 1
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[result]
        )
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.graph.operators.append(operator)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), None, version, code))
        return result

    def finish(self, outputs: list[int]) -> bytes:
        self.graph.outputs = outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
