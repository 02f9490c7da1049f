"""pad → conv2d raises an error"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[1.0]]]], tf.float32)
w = tf.constant([[[[2.0]], [[3.0]]]], tf.float32)

@tf.function(autograph=False)
def model(x, w):
    t = tf.pad(x, [[0, 0], [1, 0], [0, 0], [0, 0]])
    y_filter = tf.transpose(w, [2, 3, 1, 0])
    y = tf.nn.conv2d(t, y_filter, [1, 1], "VALID", data_format="NCHW")
    return y

y = model(x, w)

actual = np.asarray(y.numpy())
expected = np.array([[[[3.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[2.999998]]]], np.float32)
high = np.array([[[[3.000002]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
