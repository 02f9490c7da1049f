"""conv2d → mul gives wrong values"""

import base64
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort

ort.disable_telemetry_events()
options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
print("onnxruntime", ort.__version__)

x = np.array([[[[1.0, 1.0]]]], "float16")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float16[1,1,1,2] x) => (float16[1,1,1,1] y)
# <float16[1,1,1,2] c = {27648,60550}, float16[1,1,1,1] c2 = {17664}>
# {
# ["t/Conv"] t = Conv <group: int = 1, kernel_shape: ints = [1, 2], strides: ints = [1, 1]> (x, c)
# ["y/Mul"] y = Mul (t, c2)
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OtEBCk4KAXgKAWMSAXQaBnQvQ29udiIEQ29udioMCgVncm91cBgBoAECKhUKDGtlcm5lbF9zaGFwZUAB"
    "QAKgAQcqEAoHc3RyaWRlc0ABQAGgAQcKFgoBdAoCYzISAXkaBXkvTXVsIgNNdWwSBGNhc2UqEwgBCAEIAQgCEApCAWNKBABshuwq"
    "EggBCAEIAQgBEApCAmMySgIARVobCgF4EhYKFAgKEhAKAggBCgIIAQoCCAEKAggCYhsKAXkSFgoUCAoSEAoCCAEKAggBCgIIAQoC"
    "CAFCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[-2680.0]]]], np.float16)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float16" and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[-2684.0]]]], np.float16)
high = np.array([[[[-2676.0]]]], np.float16)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
