"""QuantizedAvgPool truncates the mean of the codes: that of (0, 1, 1) is 0."""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([[[[1, 1]]]], tf.uint8)

y_padded = tf.pad(tf.transpose(a, [0, 2, 3, 1]), [[0, 0], [0, 0], [0, 1], [0, 0]])
y_codes = tf.raw_ops.QuantizedAvgPool(input=tf.bitcast(y_padded, tf.quint8), min_input=0.0,
    max_input=1.0, ksize=[1, 1, 3, 1], strides=[1, 1, 1, 1], padding="VALID").output
y = tf.transpose(tf.bitcast(y_codes, tf.uint8), [0, 3, 1, 2])

actual = np.asarray(y.numpy())
expected = np.array([[[[1]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.uint8 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
