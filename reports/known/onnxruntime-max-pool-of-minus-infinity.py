"""Max pooling starts from the lowest finite float, so a window of -inf gives -3.4e38."""

import base64
import os
import sys
from math import inf

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort

ort.disable_telemetry_events()
options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
print("onnxruntime", ort.__version__)

x = np.array([[[[-inf]]]], "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float[1,1,1,1] x) => (float[1,1,1,1] y) {
# ["y/GlobalMaxPool"] y = GlobalMaxPool (x)
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OmgKJgoBeBIBeRoPeS9HbG9iYWxNYXhQb29sIg1HbG9iYWxNYXhQb29sEgRjYXNlWhsKAXgSFgoUCAES"
    "EAoCCAEKAggBCgIIAQoCCAFiGwoBeRIWChQIARIQCgIIAQoCCAEKAggBCgIIAUIECgAQFg=="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[-inf]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
