"""The fused quantized average pool counts what a ceil_mode window overhangs."""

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

x = np.array([[[[1, 2, 3]]]], "int8")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (int8[1,1,1,3] x) => (int8[1,1,1,2] y)
# <float "y/constant" = {1}, int8 "y/constant4" = {0}, float "y/constant7" = {1}, int8 "y/constant8" = {0}>
# {
# ["y/DequantizeLinear"] "y/DequantizeLinear" = DequantizeLinear (x, "y/constant", "y/constant4")
# ["y/AveragePool"] "y/AveragePool" = AveragePool <kernel_shape: ints = [1, 2], strides: ints = [1, 2], ceil_mode: int = 1, count_include_pad: int = 1> ("y/DequantizeLinear")
# ["y/QuantizeLinear"] y = QuantizeLinear ("y/AveragePool", "y/constant7", "y/constant8")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OoYEClYKAXgKCnkvY29uc3RhbnQKC3kvY29uc3RhbnQ0EhJ5L0RlcXVhbnRpemVMaW5lYXIaEnkvRGVx"
    "dWFudGl6ZUxpbmVhciIQRGVxdWFudGl6ZUxpbmVhcgqUAQoSeS9EZXF1YW50aXplTGluZWFyEg15L0F2ZXJhZ2VQb29sGg15L0F2"
    "ZXJhZ2VQb29sIgtBdmVyYWdlUG9vbCoVCgxrZXJuZWxfc2hhcGVAAUACoAEHKhAKB3N0cmlkZXNAAUACoAEHKhAKCWNlaWxfbW9k"
    "ZRgBoAECKhgKEWNvdW50X2luY2x1ZGVfcGFkGAGgAQIKTgoNeS9BdmVyYWdlUG9vbAoLeS9jb25zdGFudDcKC3kvY29uc3RhbnQ4"
    "EgF5GhB5L1F1YW50aXplTGluZWFyIg5RdWFudGl6ZUxpbmVhchIEY2FzZSoUEAFCCnkvY29uc3RhbnRKBAAAgD8qEhADQgt5L2Nv"
    "bnN0YW50NEoBACoVEAFCC3kvY29uc3RhbnQ3SgQAAIA/KhIQA0ILeS9jb25zdGFudDhKAQBaNAoBeBIWChQIAxIQCgIIAQoCCAEK"
    "AggBCgIIAxoXc2NhbGUgMS4wLCB6ZXJvIHBvaW50IDBiNAoBeRIWChQIAxIQCgIIAQoCCAEKAggBCgIIAhoXc2NhbGUgMS4wLCB6"
    "ZXJvIHBvaW50IDBCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array([[[[1, 3]]]], np.int8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "int8" and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[1, 3]]]], np.int8)
high = np.array([[[[2, 3]]]], np.int8)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
