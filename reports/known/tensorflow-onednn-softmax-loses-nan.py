"""softmax gives wrong values"""

import os
import sys
from math import inf, nan

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([1.0, inf], tf.float32)

y = tf.nn.softmax(x, 0)

actual = np.asarray(y.numpy())
expected = np.array([nan, nan], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
