"""div gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import ai_edge_litert.interpreter
import tensorflow as tf

print("ai-edge-litert", ai_edge_litert.__version__)

a = np.array(0.0, "float32")

@tf.function(input_signature=[tf.TensorSpec([], tf.float32)], autograph=False)
def model(a):
    c = tf.constant(2.938736e-39, tf.float32)
    y = tf.realdiv(a, c)
    return [y]

converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function()])
converter.canonicalizing_inf_as_min_max_float = False
content = converter.convert()
resolver = ai_edge_litert.interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
interpreter = ai_edge_litert.interpreter.Interpreter(model_content=content, num_threads=1,
    experimental_op_resolver_type=resolver)
interpreter.allocate_tensors()
for port, array in zip(interpreter.get_input_details(), [a]):
    interpreter.set_tensor(port["index"], array)
interpreter.invoke()
[y] = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

actual = y
expected = np.array(0.0, np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
