"""UniformQuantize converts to int32 before it clamps, so a value past 2^31 steps saturates at the wrong end."""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant(2147483600.0, tf.float32)

y_codes = tf.raw_ops.UniformQuantize(input=a, scales=1.0, zero_points=0, quantization_min_val=-128,
    quantization_max_val=127, Tout=tf.qint8)
y = tf.bitcast(y_codes, tf.int8)

actual = np.asarray(y.numpy())
expected = np.array(127, np.int8)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.int8 and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
