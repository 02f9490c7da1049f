"""conv2d → maximum raises an error"""

import os
import sys
from math import nan

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import ai_edge_litert.interpreter
import tensorflow as tf

print("ai-edge-litert", ai_edge_litert.__version__)

x = np.array([[[[1.0]]]], "float32")

@tf.function(input_signature=[tf.TensorSpec([1, 1, 1, 1], tf.float32)], autograph=False)
def model(x):
    c = tf.constant([[[[nan]]]], tf.float32)
    t_filter = tf.transpose(c, [2, 3, 1, 0])
    t = tf.transpose(tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), t_filter, [1, 1], "VALID"), [0, 3, 1, 2])
    y = tf.maximum(t, c)
    return [y]

converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function()])
converter.canonicalizing_inf_as_min_max_float = False
content = converter.convert()
resolver = ai_edge_litert.interpreter.OpResolverType.AUTO
interpreter = ai_edge_litert.interpreter.Interpreter(model_content=content, num_threads=1,
    experimental_op_resolver_type=resolver)
interpreter.allocate_tensors()
for port, array in zip(interpreter.get_input_details(), [x]):
    interpreter.set_tensor(port["index"], array)
interpreter.invoke()
[y] = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

actual = y
expected = np.array([[[[nan]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
