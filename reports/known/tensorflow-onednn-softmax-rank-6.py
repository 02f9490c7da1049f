"""softmax raises an error"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[[[1.0]]]]]], tf.float32)

y = tf.nn.softmax(x, 5)

actual = np.asarray(y.numpy())
expected = np.array([[[[[[1.0]]]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[[[0.9999989]]]]]], np.float32)
high = np.array([[[[[[1.0000011]]]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
