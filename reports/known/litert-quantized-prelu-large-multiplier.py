"""prelu gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import ai_edge_litert.interpreter

print("ai-edge-litert", ai_edge_litert.__version__)

x = np.array(0, "uint8")

from typing import Any

import flatbuffers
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


def model(m):
    x = m.input("uint8", [], (2000.0, 23))
    y = m.op("PRELU", [x, x], "uint8", [], (1.0, 0))
    return m.finish([y])

content = model(Model())
resolver = ai_edge_litert.interpreter.OpResolverType.AUTO
interpreter = ai_edge_litert.interpreter.Interpreter(model_content=content, num_threads=1,
    experimental_op_resolver_type=resolver)
interpreter.allocate_tensors()
for port, array in zip(interpreter.get_input_details(), [x]):
    interpreter.set_tensor(port["index"], array)
interpreter.invoke()
[y] = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

actual = y
expected = np.array(255, np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
