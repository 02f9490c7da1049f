"""max pool gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[[1.0], [2.0], [3.0]]]]], tf.bfloat16)

@tf.function(autograph=False)
def model(x):
    y = tf.nn.max_pool3d(x, [1, 1, 1], [1, 1, 3], "SAME")
    return y

y = model(x)

actual = np.asarray(y.numpy(), np.float32)
expected = np.array([[[[[1.0]]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.bfloat16 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
