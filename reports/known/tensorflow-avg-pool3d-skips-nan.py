"""The vector path of avg_pool3d takes NaN for padding, since it compares unordered, and leaves it out of the mean."""

import os
import sys
from math import nan

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([[[[[1.0]]], [[[2.0]]], [[[3.0]]], [[[4.0]]], [[[5.0]]], [[[6.0]]], [[[7.0]]],
    [[[nan]]]]], tf.float32)

y_padded = tf.pad(tf.transpose(a, [0, 2, 3, 4, 1]), [[0, 0], [0, 0], [0, 0], [0, 1], [0, 0]])
y = tf.transpose(tf.nn.avg_pool3d(y_padded, [1, 1, 2], [1, 1, 1], "VALID"), [0, 4, 1, 2, 3])

actual = np.asarray(y.numpy())
expected = np.array([[[[[0.5]]], [[[1.0]]], [[[1.5]]], [[[2.0]]], [[[2.5]]], [[[3.0]]], [[[3.5]]],
    [[[nan]]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[[0.4999997]]], [[[0.9999994]]], [[[1.499999]]], [[[1.9999988]]], [[[2.4999983]]],
    [[[2.999998]]], [[[3.4999979]]], [[[nan]]]]], np.float32)
high = np.array([[[[[0.5000003]]], [[[1.0000006]]], [[[1.500001]]], [[[2.0000012]]], [[[2.5000017]]],
    [[[3.000002]]], [[[3.5000021]]], [[[nan]]]]], np.float32)
may_be_nan = np.array([[[[[False]]], [[[False]]], [[[False]]], [[[False]]], [[[False]]], [[[False]]],
    [[[False]]], [[[True]]]]], bool)
ok = np.all((low <= actual) & (actual <= high) | may_be_nan & np.isnan(actual))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
