"""A float output that also feeds a Transpose and a QuantizeLinear is itself quantized and dequantized by the optimizer."""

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

x = np.array(1, "uint8")
x2 = np.array(1.0, "float32")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (uint8 x, float x2) => (uint8[1] y3, float[1] y2, uint8 y)
# <float "y/constant" = {2}, uint8 "y/constant8" = {0}, float "y/constant10" = {2}, uint8 "y/constant11" = {0}, float "y/constant14" = {2}, uint8 "y/constant15" = {0}, int64[1] "y2/constant" = [...]
# {
# ["y/DequantizeLinear"] "y/DequantizeLinear" = DequantizeLinear (x, "y/constant", "y/constant8")
# ["y/DequantizeLinear12"] "y/DequantizeLinear12" = DequantizeLinear (x, "y/constant10", "y/constant11")
# ["y/Add"] "y/Add" = Add ("y/DequantizeLinear", "y/DequantizeLinear12")
# ["y/QuantizeLinear"] y = QuantizeLinear ("y/Add", "y/constant14", "y/constant15")
# ["y2/Reshape"] y2 = Reshape (x2, "y2/constant")
# ["t/Transpose"] t = Transpose <perm: ints = [0]> (y2)
# ["y3/QuantizeLinear"] y3 = QuantizeLinear (t, "y3/constant", "y3/constant21")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5Os0GClYKAXgKCnkvY29uc3RhbnQKC3kvY29uc3RhbnQ4EhJ5L0RlcXVhbnRpemVMaW5lYXIaEnkvRGVx"
    "dWFudGl6ZUxpbmVhciIQRGVxdWFudGl6ZUxpbmVhcgpdCgF4Cgx5L2NvbnN0YW50MTAKDHkvY29uc3RhbnQxMRIUeS9EZXF1YW50"
    "aXplTGluZWFyMTIaFHkvRGVxdWFudGl6ZUxpbmVhcjEyIhBEZXF1YW50aXplTGluZWFyCj0KEnkvRGVxdWFudGl6ZUxpbmVhcgoU"
    "eS9EZXF1YW50aXplTGluZWFyMTISBXkvQWRkGgV5L0FkZCIDQWRkCkgKBXkvQWRkCgx5L2NvbnN0YW50MTQKDHkvY29uc3RhbnQx"
    "NRIBeRoQeS9RdWFudGl6ZUxpbmVhciIOUXVhbnRpemVMaW5lYXIKKgoCeDIKC3kyL2NvbnN0YW50EgJ5MhoKeTIvUmVzaGFwZSIH"
    "UmVzaGFwZQosCgJ5MhIBdBoLdC9UcmFuc3Bvc2UiCVRyYW5zcG9zZSoLCgRwZXJtQACgAQcKRgoBdAoLeTMvY29uc3RhbnQKDXkz"
    "L2NvbnN0YW50MjESAnkzGhF5My9RdWFudGl6ZUxpbmVhciIOUXVhbnRpemVMaW5lYXISBGNhc2UqFBABQgp5L2NvbnN0YW50SgQA"
    "AABAKhIQAkILeS9jb25zdGFudDhKAQAqFhABQgx5L2NvbnN0YW50MTBKBAAAAEAqExACQgx5L2NvbnN0YW50MTFKAQAqFhABQgx5"
    "L2NvbnN0YW50MTRKBAAAAEAqExACQgx5L2NvbnN0YW50MTVKAQAqGwgBEAdCC3kyL2NvbnN0YW50SggBAAAAAAAAACoVEAFCC3kz"
    "L2NvbnN0YW50SgQAAABAKhQQAkINeTMvY29uc3RhbnQyMUoBAFokCgF4EgYKBAgCEgAaF3NjYWxlIDIuMCwgemVybyBwb2ludCAw"
    "WgwKAngyEgYKBAgBEgBiKQoCeTMSCgoICAISBAoCCAEaF3NjYWxlIDIuMCwgemVybyBwb2ludCAwYhAKAnkyEgoKCAgBEgQKAggB"
    "YiQKAXkSBgoECAISABoXc2NhbGUgMi4wLCB6ZXJvIHBvaW50IDBCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x, x2]))
[y3, y2, y] = session.run(None, feeds)

actual = y3
expected = np.array([0], np.uint8)
print("expected y3:", expected, "actual y3:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([0], np.uint8)
high = np.array([1], np.uint8)
ok = np.all((low <= actual) & (actual <= high))

actual = y2
expected = np.array([1.0], np.float32)
print("expected y2:", expected, "actual y2:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok &= np.array_equal(actual, expected)

actual = y
expected = np.array(2, np.uint8)
print("expected y:", expected, "actual y:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
ok &= np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
