"""conv2d → add raises an error"""

import os
import sys

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

bias = tf.constant([1.0, 2.0], tf.float32)
x_ = tf.constant([[[[3.0]]], [[[4.0]]]], tf.float32)

@tf.function(autograph=False)
def model(bias, x_):
    c = tf.constant([[[[5.0]]]], tf.float32)
    t_filter = tf.transpose(x_, [2, 3, 1, 0])
    t_sums = tf.nn.conv2d(x_, t_filter, [1, 1], "VALID", data_format="NCHW")
    t = tf.nn.bias_add(t_sums, bias, data_format="NCHW")
    y = tf.add(t, c)
    return y

y = model(bias, x_)

actual = np.asarray(y.numpy())
expected = np.array([[[[15.0]], [[19.0]]], [[[18.0]], [[23.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.float32 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[14.999993]], [[18.99999]]], [[[17.99999]], [[22.999989]]]], np.float32)
high = np.array([[[[15.000007]], [[19.00001]]], [[[18.00001]], [[23.000011]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
