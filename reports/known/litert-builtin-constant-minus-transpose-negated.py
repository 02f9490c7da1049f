"""The converter moves a transpose past an op with a constant on the left and swaps the operands: c - transpose(x) becomes transpose(x - c)."""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import ai_edge_litert.interpreter
import tensorflow as tf

print("ai-edge-litert", ai_edge_litert.__version__)

x = np.array([[1.0, 2.0], [3.0, 4.0]], "float32")

@tf.function(input_signature=[tf.TensorSpec([2, 2], tf.float32)], autograph=False)
def model(x):
    s = tf.transpose(x, [1, 0])
    c = tf.constant([[10.0]], tf.float32)
    y = tf.subtract(c, s)
    return [y]

converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function()])
converter.canonicalizing_inf_as_min_max_float = False
content = converter.convert()
resolver = ai_edge_litert.interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
interpreter = ai_edge_litert.interpreter.Interpreter(model_content=content, num_threads=1,
    experimental_op_resolver_type=resolver)
interpreter.allocate_tensors()
for port, array in zip(interpreter.get_input_details(), [x]):
    interpreter.set_tensor(port["index"], array)
interpreter.invoke()
[y] = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

actual = y
expected = np.array([[9.0, 7.0], [8.0, 6.0]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
