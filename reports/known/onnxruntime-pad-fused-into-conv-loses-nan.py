"""A Pad fused into Conv is skipped, so its zeros times an infinite weight no longer give NaN."""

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

x = np.array([[[[1.0]]]], "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float[1,1,1,1] x) => (float[1,1,1,2] y)
# <float[1,1,1,1] c = {inf}, int64[8] "t/constant" = {0,0,0,0,0,0,0,1}, float "t/constant6" = {0}>
# {
# ["t/Pad"] t = Pad (x, "t/constant", "t/constant6")
# ["y/Conv"] y = Conv <group: int = 1, kernel_shape: ints = [1, 1], strides: ints = [1, 1]> (t, c)
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5Or0CCisKAXgKCnQvY29uc3RhbnQKC3QvY29uc3RhbnQ2EgF0GgV0L1BhZCIDUGFkCk4KAXQKAWMSAXka"
    "BnkvQ29udiIEQ29udioMCgVncm91cBgBoAECKhUKDGtlcm5lbF9zaGFwZUABQAGgAQcqEAoHc3RyaWRlc0ABQAGgAQcSBGNhc2Uq"
    "EwgBCAEIAQgBEAFCAWNKBAAAgH8qUggIEAdCCnQvY29uc3RhbnRKQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAqFRABQgt0L2NvbnN0YW50NkoEAAAAAFobCgF4EhYKFAgBEhAKAggBCgIIAQoC"
    "CAEKAggBYhsKAXkSFgoUCAESEAoCCAEKAggBCgIIAQoCCAJCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[inf, nan]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
