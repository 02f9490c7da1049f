"""div gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

b = tf.constant([[1.2760588759535192e+38]], tf.float32)
a = tf.constant([[2.0], [3.0]], tf.float32)

@tf.function(jit_compile=True, autograph=False)
def model(b, a):
    y = tf.realdiv(a, b)
    return y

y = model(b, a)

actual = np.asarray(y.numpy())
expected = np.array([[1.5673257e-38], [2.3509887e-38]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[1.5673244e-38], [2.350987e-38]], np.float32)
high = np.array([[1.5673271e-38], [2.3509904e-38]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
