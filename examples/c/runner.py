"""Speaks the runner protocol for a C library. It needs only Python's standard library."""

import ctypes
import json
import math
import platform
import sys
from base64 import b64decode, b64encode

library = ctypes.CDLL(sys.argv[1])
library.clamp.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_float, ctypes.c_float]


def clamp(x, node):
    data = b64decode(x["data"])
    result = ctypes.create_string_buffer(len(data))
    low = -math.inf if node["min"] is None else float(node["min"])
    high = math.inf if node["max"] is None else float(node["max"])
    library.clamp(data, result, math.prod(x["shape"]), low, high)
    return {"dtype": "float32", "shape": x["shape"], "data": b64encode(result.raw).decode()}


def say(message):
    print(json.dumps(message), flush=True)


greeting = {"protocol": 1, "name": "libclamp", "version": "1.0", "machine": platform.machine()}
say(greeting | {"ops": ["clamp"], "dtypes": ["float32"]})
for line in sys.stdin:
    case = json.loads(line)
    values = {tensor["name"]: tensor for tensor in case["inputs"]}
    for node in case["nodes"]:
        values[node["name"]] = clamp(values[node["inputs"][0]], node)
    say({"outputs": [values[name] for name in case["outputs"]]})
