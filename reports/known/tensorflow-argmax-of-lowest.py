"""tf.argmax prefers an earlier -inf to the lowest finite float."""

import os
import sys
from math import inf

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([[[[[-inf, -3.4028234663852886e+38]]]]], tf.float32)

y_taps = tf.constant([[0, 1]])
y_windows = tf.gather(tf.reshape(tf.transpose(a, [0, 2, 3, 4, 1]), [1, 2, 1]), y_taps, axis=1)
y_best = tf.transpose(tf.argmax(y_windows, axis=2, output_type=tf.int32), [1, 0, 2])
y_pooled = tf.transpose(tf.gather(y_taps, y_best, batch_dims=1), [1, 0, 2])
y = tf.transpose(tf.reshape(y_pooled, [1, 1, 1, 1, 1]), [0, 4, 1, 2, 3])

actual = np.asarray(y.numpy())
expected = np.array([[[[[1]]]]], np.int32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.int32 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
