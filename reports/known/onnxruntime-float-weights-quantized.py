"""dequantize → conv2d → quantize gives wrong values"""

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

x = np.array([[[[8]]]], "uint8")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (uint8[1,1,1,1] x) => (uint8[1,1,1,1] y)
# <float[1,1,1,2] c = {56,3}, float "t/constant" = {1}, uint8 "t/constant7" = {0}, float "y/constant" = {1}, uint8 "y/constant11" = {0}>
# {
# ["t/DequantizeLinear"] t = DequantizeLinear (x, "t/constant", "t/constant7")
# ["t2/Conv"] t2 = Conv <group: int = 1, kernel_shape: ints = [1, 2], strides: ints = [1, 1], pads: ints = [0, 1, 0, 0]> (t, c)
# ["y/QuantizeLinear"] y = QuantizeLinear (t2, "y/constant", "y/constant11")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OtEDCkUKAXgKCnQvY29uc3RhbnQKC3QvY29uc3RhbnQ3EgF0GhJ0L0RlcXVhbnRpemVMaW5lYXIiEERl"
    "cXVhbnRpemVMaW5lYXIKYwoBdAoBYxICdDIaB3QyL0NvbnYiBENvbnYqDAoFZ3JvdXAYAaABAioVCgxrZXJuZWxfc2hhcGVAAUAC"
    "oAEHKhAKB3N0cmlkZXNAAUABoAEHKhEKBHBhZHNAAEABQABAAKABBwpDCgJ0MgoKeS9jb25zdGFudAoMeS9jb25zdGFudDExEgF5"
    "GhB5L1F1YW50aXplTGluZWFyIg5RdWFudGl6ZUxpbmVhchIEY2FzZSoXCAEIAQgBCAIQAUIBY0oIAABgQgAAQEAqFBABQgp0L2Nv"
    "bnN0YW50SgQAAIA/KhIQAkILdC9jb25zdGFudDdKAQAqFBABQgp5L2NvbnN0YW50SgQAAIA/KhMQAkIMeS9jb25zdGFudDExSgEA"
    "WjQKAXgSFgoUCAISEAoCCAEKAggBCgIIAQoCCAEaF3NjYWxlIDEuMCwgemVybyBwb2ludCAwYjQKAXkSFgoUCAISEAoCCAEKAggB"
    "CgIIAQoCCAEaF3NjYWxlIDEuMCwgemVybyBwb2ludCAwQgQKABAW"
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[24]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
