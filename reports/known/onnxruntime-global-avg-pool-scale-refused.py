"""The optimizer fuses a quantized global average whose ratio of scales the fused kernel then refuses."""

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

x = np.array([[[[1.0]]]], "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float[1,1,1,1] x) => (uint8[1,1,1,1] y)
# <float "t/constant" = {1}, uint8 "t/constant7" = {0}, float "t2/constant" = {1}, uint8 "t2/constant10" = {0}, float "t3/constant" = {1}, uint8 "t3/constant13" = {255}, float "y/constant" = {1}, [...]
# {
# ["t/QuantizeLinear"] t = QuantizeLinear (x, "t/constant", "t/constant7")
# ["t2/DequantizeLinear"] t2 = DequantizeLinear (t, "t2/constant", "t2/constant10")
# ["t3/QuantizeLinear"] t3 = QuantizeLinear (t2, "t3/constant", "t3/constant13")
# ["y/DequantizeLinear"] "y/DequantizeLinear" = DequantizeLinear (t3, "y/constant", "y/constant16")
# ["y/GlobalAveragePool"] "y/GlobalAveragePool" = GlobalAveragePool ("y/DequantizeLinear")
# ["y/QuantizeLinear"] y = QuantizeLinear ("y/GlobalAveragePool", "y/constant19", "y/constant20")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OpQGCkEKAXgKCnQvY29uc3RhbnQKC3QvY29uc3RhbnQ3EgF0GhB0L1F1YW50aXplTGluZWFyIg5RdWFu"
    "dGl6ZUxpbmVhcgpKCgF0Cgt0Mi9jb25zdGFudAoNdDIvY29uc3RhbnQxMBICdDIaE3QyL0RlcXVhbnRpemVMaW5lYXIiEERlcXVh"
    "bnRpemVMaW5lYXIKRwoCdDIKC3QzL2NvbnN0YW50Cg10My9jb25zdGFudDEzEgJ0MxoRdDMvUXVhbnRpemVMaW5lYXIiDlF1YW50"
    "aXplTGluZWFyClgKAnQzCgp5L2NvbnN0YW50Cgx5L2NvbnN0YW50MTYSEnkvRGVxdWFudGl6ZUxpbmVhchoSeS9EZXF1YW50aXpl"
    "TGluZWFyIhBEZXF1YW50aXplTGluZWFyClEKEnkvRGVxdWFudGl6ZUxpbmVhchITeS9HbG9iYWxBdmVyYWdlUG9vbBoTeS9HbG9i"
    "YWxBdmVyYWdlUG9vbCIRR2xvYmFsQXZlcmFnZVBvb2wKVgoTeS9HbG9iYWxBdmVyYWdlUG9vbAoMeS9jb25zdGFudDE5Cgx5L2Nv"
    "bnN0YW50MjASAXkaEHkvUXVhbnRpemVMaW5lYXIiDlF1YW50aXplTGluZWFyEgRjYXNlKhQQAUIKdC9jb25zdGFudEoEAACAPyoS"
    "EAJCC3QvY29uc3RhbnQ3SgEAKhUQAUILdDIvY29uc3RhbnRKBAAAgD8qFBACQg10Mi9jb25zdGFudDEwSgEAKhUQAUILdDMvY29u"
    "c3RhbnRKBAAAgD8qFBACQg10My9jb25zdGFudDEzSgH/KhQQAUIKeS9jb25zdGFudEoEAACAPyoTEAJCDHkvY29uc3RhbnQxNkoB"
    "/yoWEAFCDHkvY29uc3RhbnQxOUoEAACAPyoTEAJCDHkvY29uc3RhbnQyMEoB/1obCgF4EhYKFAgBEhAKAggBCgIIAQoCCAEKAggB"
    "YjYKAXkSFgoUCAISEAoCCAEKAggBCgIIAQoCCAEaGXNjYWxlIDEuMCwgemVybyBwb2ludCAyNTVCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[255]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
