"""max pool gives wrong values"""

import os
import sys
from math import inf

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[-inf]]]], tf.float32)

y = tf.nn.max_pool2d(x, [1, 1], [1, 1], "VALID")

actual = np.asarray(y.numpy())
expected = np.array([[[[-inf]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
