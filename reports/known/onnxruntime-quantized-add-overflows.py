"""add gives wrong values"""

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

x = np.array(64, "uint8")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (uint8 x) => (uint8 y)
# <float "y/constant" = {16777216}, uint8 "y/constant4" = {0}, float "y/constant6" = {16777216}, uint8 "y/constant7" = {0}, float "y/constant10" = {1}, uint8 "y/constant11" = {0}>
# {
# ["y/DequantizeLinear"] "y/DequantizeLinear" = DequantizeLinear (x, "y/constant", "y/constant4")
# ["y/DequantizeLinear8"] "y/DequantizeLinear8" = DequantizeLinear (x, "y/constant6", "y/constant7")
# ["y/Add"] "y/Add" = Add ("y/DequantizeLinear", "y/DequantizeLinear8")
# ["y/QuantizeLinear"] y = QuantizeLinear ("y/Add", "y/constant10", "y/constant11")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OpYEClYKAXgKCnkvY29uc3RhbnQKC3kvY29uc3RhbnQ0EhJ5L0RlcXVhbnRpemVMaW5lYXIaEnkvRGVx"
    "dWFudGl6ZUxpbmVhciIQRGVxdWFudGl6ZUxpbmVhcgpZCgF4Cgt5L2NvbnN0YW50NgoLeS9jb25zdGFudDcSE3kvRGVxdWFudGl6"
    "ZUxpbmVhcjgaE3kvRGVxdWFudGl6ZUxpbmVhcjgiEERlcXVhbnRpemVMaW5lYXIKPAoSeS9EZXF1YW50aXplTGluZWFyChN5L0Rl"
    "cXVhbnRpemVMaW5lYXI4EgV5L0FkZBoFeS9BZGQiA0FkZApICgV5L0FkZAoMeS9jb25zdGFudDEwCgx5L2NvbnN0YW50MTESAXka"
    "EHkvUXVhbnRpemVMaW5lYXIiDlF1YW50aXplTGluZWFyEgRjYXNlKhQQAUIKeS9jb25zdGFudEoEAACASyoSEAJCC3kvY29uc3Rh"
    "bnQ0SgEAKhUQAUILeS9jb25zdGFudDZKBAAAgEsqEhACQgt5L2NvbnN0YW50N0oBACoWEAFCDHkvY29uc3RhbnQxMEoEAACAPyoT"
    "EAJCDHkvY29uc3RhbnQxMUoBAForCgF4EgYKBAgCEgAaHnNjYWxlIDE2Nzc3MjE2LjAsIHplcm8gcG9pbnQgMGIkCgF5EgYKBAgC"
    "EgAaF3NjYWxlIDEuMCwgemVybyBwb2ludCAwQgQKABAW"
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array(255, np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "uint8" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
