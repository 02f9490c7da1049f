"""avg pool gives wrong values"""

import os
import sys
from math import inf

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)
print("tensorflow", tf.__version__)

x = tf.constant([[[[[-3.3895313892515355e+38]]]]], tf.bfloat16)

@tf.function(autograph=False)
def model(x):
    y = tf.nn.avg_pool3d(x, [1, 1, 1], [1, 1, 1], "VALID")
    return y

y = model(x)

actual = np.asarray(y.numpy(), np.float32)
expected = np.array([[[[[-3.336362269420139e+38]]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == tf.bfloat16 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[[-inf]]]]], np.float32)
high = np.array([[[[[-3.2831931495887422e+38]]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
