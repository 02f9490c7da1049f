"""A runner for float32 `add` and `sub` in plain Python, written from the protocol alone.

Its argument says how it misbehaves on `sub`, unless a file named `mood` says otherwise, as a new release
might. It starts in milliseconds, which crashes and hangs need.
"""

import array
import base64
import itertools
import json
import math
import os
import signal
import sys
import time
import zlib
from pathlib import Path

MOOD = Path("mood").read_text() if Path("mood").exists() else sys.argv[1]


def stretched(tensor, shape):
    own, values = tensor
    own = [1] * (len(shape) - len(own)) + own
    strides = [math.prod(own[axis + 1 :]) * (own[axis] > 1) for axis in range(len(own))]
    return [values[sum(map(int.__mul__, index, strides))] for index in itertools.product(*map(range, shape))]


def outputs_of(case):
    tensors = {x["name"]: (x["shape"], array.array("f", base64.b64decode(x["data"]))) for x in case["inputs"]}
    for node in case["nodes"]:
        a, b = (tensors[name] for name in node["inputs"])
        shape = [max(pair) for pair in itertools.zip_longest(a[0][::-1], b[0][::-1], fillvalue=1)][::-1]
        sign = {"add": 1, "sub": -1}[node["op"]]
        pairs = zip(stretched(a, shape), stretched(b, shape), strict=True)
        tensors[node["name"]] = shape, array.array("f", [x + sign * y for x, y in pairs])
    return [
        {
            "dtype": "float32",
            "shape": shape,
            "data": [x if math.isfinite(x) else str(x) for x in values],
            "extra": 1,
        }
        for shape, values in map(tensors.get, case["outputs"])
    ]


def only_once(marker=Path("misbehaved")):
    first = not marker.exists()
    marker.touch()
    return first


def every(period):
    """Counted over all processes, so that a second try of the same case goes well."""
    with Path("calls").open("a") as calls:
        calls.write(".")
        return calls.tell() % period == 0


def is_new(case):
    return only_once(Path(f"seen-{zlib.crc32(json.dumps(case).encode())}"))


def reply_to(case, number, subtracted_before):
    if MOOD == "picky" and number % 100:
        return {"unsupported": f"no kernel for request {number}"}
    if MOOD == "preempted" and is_new(case) and every(100):
        os.kill(os.getpid(), signal.SIGKILL)
    if MOOD == "deadlock" and is_new(case) and every(100):
        time.sleep(1000)
    if MOOD == "rare" and every(1000):
        return {"error": "lost a race"}
    if MOOD == "hang-once" and only_once():
        time.sleep(1000)
    if MOOD == "slow-start" and number == 0:
        time.sleep(1)
    if MOOD.startswith("compiler"):
        time.sleep(0.06 * (MOOD == "compiler-slow"))
        with Path("compiled").open("a") as log:
            print(len(case["nodes"]), file=log)
        if MOOD == "compiler-cramped" and len(case["nodes"]) > 15:
            return {"error": "out of registers"}
    if MOOD == "stale" and subtracted_before:
        return {"error": "the scratch buffer is still in use"}
    if not any(node["op"] == "sub" for node in case["nodes"]):
        return {"outputs": outputs_of(case)}
    if MOOD == "slow":
        time.sleep(0.6 * (number > 0))
    if MOOD == "crash" or (MOOD == "wedge" and only_once()):
        print("about to fall over", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    if MOOD == "killed-once" and only_once():
        os.kill(os.getpid(), signal.SIGKILL)
    if MOOD == "hang":
        time.sleep(1000)
    if MOOD == "rubbish":
        print("hello?", flush=True)
    if (
        MOOD in ("raise", "compiler-picky")
        or (MOOD == "once" and only_once())
        or (MOOD == "sometimes" and os.urandom(1)[0] < 150)
    ):
        return {"error": f"no kernel for {len(case['nodes'])} nodes"}
    if MOOD == "decline":
        return {"unsupported": "no sub"}
    if MOOD == "adapter":
        return {"unsupported": "graphparity's adapter failed: TypeError"}
    composed = [node["name"] for node in case["nodes"] if node["op"] == "sub" and MOOD.endswith("composing")]
    return {"outputs": outputs_of(case)[MOOD == "short" :], "composed": composed}


if MOOD == "wedge" and Path("misbehaved").exists():
    sys.exit("the board is gone")
greeting = {"protocol": 1, "name": "adder", "version": "1.2", "ops": ["add", "sub"], "dtypes": ["float32"]}
if MOOD.startswith("compiler"):
    greeting["compiles"] = True
if Path("cpu").exists():
    greeting["cpu"] = {"model": Path("cpu").read_text()}
print(json.dumps(greeting), flush=True)
subtracted = False
for number, line in enumerate(sys.stdin):
    case = json.loads(line)
    print(json.dumps(reply_to(case, number, subtracted)), flush=True)
    subtracted = any(node["op"] == "sub" for node in case["nodes"])
