"""avg_pool3d marks padding with the lowest finite float, so a real element of that value is left out of the mean."""

import os
import sys
from math import inf

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([[[[[-3.4028234663852886e+38]]]]], tf.float32)

y = tf.transpose(tf.nn.avg_pool3d(tf.transpose(a, [0, 2, 3, 4, 1]), [1, 1, 1], [1, 1, 1], "VALID"),
    [0, 4, 1, 2, 3])

actual = np.asarray(y.numpy())
expected = np.array([[[[[-3.4028226550889045e+38]]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[[-inf]]]]], np.float32)
high = np.array([[[[[-3.4028218437925203e+38]]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
