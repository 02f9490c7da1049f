"""conv2d → mul gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import ai_edge_litert.interpreter
import tensorflow as tf

print("ai-edge-litert", ai_edge_litert.__version__)

x = np.array([[[[0.5]]]], "float32")

@tf.function(input_signature=[tf.TensorSpec([1, 1, 1, 1], tf.float32)], autograph=False)
def model(x):
    c = tf.constant([[[[4.2535296e+37]]]], tf.float32)
    c2 = tf.constant([[[[8.0]]]], tf.float32)
    t_filter = tf.transpose(c, [2, 3, 1, 0])
    t = tf.transpose(tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), t_filter, [1, 1], "VALID"), [0, 3, 1, 2])
    y = tf.multiply(c2, t)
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
expected = np.array([[[[1.7014118346046923e+38]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[1.7014110233083082e+38]]]], np.float32)
high = np.array([[[[1.7014126459010765e+38]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
