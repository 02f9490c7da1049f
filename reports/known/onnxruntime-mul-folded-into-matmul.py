"""mul → matmul gives wrong values"""

import base64
import os
import sys
from math import inf, nan

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort

ort.disable_telemetry_events()
options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
print("onnxruntime", ort.__version__)

a = np.array([[1.0, 2.0]], "float32")
b = np.array([[3.0], [0.0]], "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float[1,2] a, float[2,1] b) => (float[1,1] y)
# <float[1,1] c = {-inf}>
# {
# ["t/Mul"] t = Mul (a, c)
# ["y/MatMul"] y = MatMul (t, b)
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OooBChUKAWEKAWMSAXQaBXQvTXVsIgNNdWwKGwoBdAoBYhIBeRoIeS9NYXRNdWwiBk1hdE11bBIEY2Fz"
    "ZSoPCAEIARABQgFjSgQAAID/WhMKAWESDgoMCAESCAoCCAEKAggCWhMKAWISDgoMCAESCAoCCAIKAggBYhMKAXkSDgoMCAESCAoC"
    "CAEKAggBQgQKABAW"
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [a, b]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[nan]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
