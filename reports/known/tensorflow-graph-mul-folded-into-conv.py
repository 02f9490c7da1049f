"""conv2d → mul gives wrong values"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[-5.316912e+36]], [[1.993842e+37]]]], tf.float32)

@tf.function(autograph=False)
def model(x):
    c = tf.constant([[[[3.0]], [[4.0]]]], tf.float32)
    c2 = tf.constant([[[[5.0]]]], tf.float32)
    t_filter = tf.transpose(c, [2, 3, 1, 0])
    t = tf.nn.conv2d(x, t_filter, [1, 1], "VALID", data_format="NCHW")
    y = tf.multiply(c2, t)
    return y

y = model(x)

actual = np.asarray(y.numpy())
expected = np.array([[[[3.190147189883798e+38]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[3.1901441475223575e+38]]]], np.float32)
high = np.array([[[[3.1901502322452386e+38]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
