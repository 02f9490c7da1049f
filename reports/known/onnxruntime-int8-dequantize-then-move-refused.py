"""A valid int8 model is refused: the optimizer makes a QuantizeLinear's zero point uint8 and leaves its output_dtype int8."""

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

x = np.array(1, "int8")

# <
# ir_version: 10,
# opset_import: ["" : 22],
# producer_name: "graphparity"
# >
# case (int8 x) => (float y)
# <float "t/constant" = {1}, int8 "t/constant5" = {0}, int64[0] "y/constant" = {}>
# {
# ["t/DequantizeLinear"] t = DequantizeLinear (x, "t/constant", "t/constant5")
# ["y/Reshape"] y = Reshape (t, "y/constant")
# }
model = base64.b64decode(
    "CAoSC2dyYXBocGFyaXR5OuYBCkUKAXgKCnQvY29uc3RhbnQKC3QvY29uc3RhbnQ1EgF0GhJ0L0RlcXVhbnRpemVMaW5lYXIiEERl"
    "cXVhbnRpemVMaW5lYXIKJgoBdAoKeS9jb25zdGFudBIBeRoJeS9SZXNoYXBlIgdSZXNoYXBlEgRjYXNlKhQQAUIKdC9jb25zdGFu"
    "dEoEAACAPyoSEANCC3QvY29uc3RhbnQ1SgEAKhIIABAHQgp5L2NvbnN0YW50SgBaJAoBeBIGCgQIAxIAGhdzY2FsZSAxLjAsIHpl"
    "cm8gcG9pbnQgMGILCgF5EgYKBAgBEgBCBAoAEBY="
)
session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
feeds = dict(zip([x.name for x in session.get_inputs()], [x]))
[y] = session.run(None, feeds)

actual = y
expected = np.array(1.0, np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
