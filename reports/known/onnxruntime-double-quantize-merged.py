"""Two quantize and dequantize pairs in a row become one with a new scale, which drops the first rounding."""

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

x = np.array([1.0], "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (float[1] x) => (float[1] y)
# <float "a/constant" = {4}, uint8 "a/constant7" = {0}, float "b/constant" = {4}, uint8 "b/constant10" = {0}, float "c/constant" = {0.25}, uint8 "c/constant13" = {0}, float "y/constant" = {0.25}, [...]
# {
# ["a/QuantizeLinear"] a = QuantizeLinear (x, "a/constant", "a/constant7")
# ["b/DequantizeLinear"] b = DequantizeLinear (a, "b/constant", "b/constant10")
# ["c/QuantizeLinear"] c = QuantizeLinear (b, "c/constant", "c/constant13")
# ["y/DequantizeLinear"] y = DequantizeLinear (c, "y/constant", "y/constant16")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OuoDCkEKAXgKCmEvY29uc3RhbnQKC2EvY29uc3RhbnQ3EgFhGhBhL1F1YW50aXplTGluZWFyIg5RdWFu"
    "dGl6ZUxpbmVhcgpGCgFhCgpiL2NvbnN0YW50CgxiL2NvbnN0YW50MTASAWIaEmIvRGVxdWFudGl6ZUxpbmVhciIQRGVxdWFudGl6"
    "ZUxpbmVhcgpCCgFiCgpjL2NvbnN0YW50CgxjL2NvbnN0YW50MTMSAWMaEGMvUXVhbnRpemVMaW5lYXIiDlF1YW50aXplTGluZWFy"
    "CkYKAWMKCnkvY29uc3RhbnQKDHkvY29uc3RhbnQxNhIBeRoSeS9EZXF1YW50aXplTGluZWFyIhBEZXF1YW50aXplTGluZWFyEgRj"
    "YXNlKhQQAUIKYS9jb25zdGFudEoEAACAQCoSEAJCC2EvY29uc3RhbnQ3SgEAKhQQAUIKYi9jb25zdGFudEoEAACAQCoTEAJCDGIv"
    "Y29uc3RhbnQxMEoBACoUEAFCCmMvY29uc3RhbnRKBAAAgD4qExACQgxjL2NvbnN0YW50MTNKAQAqFBABQgp5L2NvbnN0YW50SgQA"
    "AIA+KhMQAkIMeS9jb25zdGFudDE2SgEAWg8KAXgSCgoICAESBAoCCAFiDwoBeRIKCggIARIECgIIAUIECgAQFg=="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([0.0], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
