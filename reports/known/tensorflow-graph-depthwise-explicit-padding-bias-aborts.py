"""With oneDNN on, a depthwise convolution with explicit padding and then a bias aborts the process in Grappler's shape inference."""

import os
import sys

if os.fork():  # the fault kills its process, so a child runs the rest
    status = os.waitstatus_to_exitcode(os.wait()[1])
    sys.exit(f"WRONG: killed by signal {-status}" if status < 0 else status)

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([[[[0.0, 10.0]]]], tf.float32)
b = tf.constant([[[[0.0]]], [[[10.0]]]], tf.float32)
c = tf.constant([0.0, 10.0], tf.float32)

@tf.function(autograph=False)
def model(a, b, c):
    y_filter = tf.reshape(tf.transpose(b, [1, 2, 3, 0]), [1, 1, 2, 1])
    y_sums = tf.nn.depthwise_conv2d(a, y_filter, [1, 1, 1, 1], [[0, 0], [0, 0], [1, 0], [0, 0]])
    y = tf.nn.bias_add(y_sums, c)
    return y

y = model(a, b, c)

actual = np.asarray(y.numpy())
expected = np.array([[[[0.0, 10.0], [0.0, 110.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[0.0, 9.999993], [0.0, 109.99993]]]], np.float32)
high = np.array([[[[0.0, 10.000007], [0.0, 110.00007]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
