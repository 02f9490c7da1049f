"""pow gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

a = tf.constant([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 2.0769187e+34], tf.float32)

@tf.function(autograph=False)
def model(a):
    c = tf.constant([-1.0], tf.float32)
    y = tf.pow(a, c)
    return y

y = model(a)

actual = np.asarray(y.numpy())
expected = np.array([1.0, 0.5, 0.3333333, 0.25, 0.2, 0.16666666, 0.14285715, 4.814825e-35], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([0.9999995, 0.49999976, 0.33333316, 0.24999988, 0.1999999, 0.16666658, 0.14285707,
    4.8148223e-35], np.float32)
high = np.array([1.0000005, 0.50000024, 0.3333335, 0.25000012, 0.2000001, 0.16666675, 0.14285722,
    4.814828e-35], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
