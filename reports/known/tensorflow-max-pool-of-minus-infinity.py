"""Max pooling starts from the lowest finite float, so a window of -inf gives -3.4e38."""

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

y = tf.transpose(tf.nn.max_pool2d(tf.transpose(x, [0, 2, 3, 1]), [1, 1], [1, 1], "VALID"), [0, 3, 1, 2])

actual = np.asarray(y.numpy())
expected = np.array([[[[-inf]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
