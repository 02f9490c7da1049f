"""mul → maximum gives the wrong shape"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

b = tf.constant(1.0, tf.float32)

@tf.function(autograph=False)
def model(b):
    c = tf.constant([2.0], tf.float32)
    t = tf.multiply(c, b)
    y = tf.maximum(b, t)
    return y

y = model(b)

actual = np.asarray(y.numpy())
expected = np.array([2.0], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
