"""The cpu backend as aarch64 code. `tests/arm64/check` builds the emulator and runs these."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from arm64.loops import inner_loops

FOLDER = os.environ.get("GRAPHPARITY_ARM64")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs an emulator: run tests/arm64/check")

OPS, DTYPES = ("pool", "add", "weights_reshape"), ("float32", "uint8")
# For kernels of float32 and of 8-bit codes, the NEON arithmetic that an innermost loop must hold.
ARITHMETIC = ["fadd.4s", "fsub.4s", "fmul.4s", "fdiv.4s", "(fcmgt|fmax).4s"]
NEON = {
    "pool_rows.max.float32*": ["(fcmgt|fmax).4s"],
    "pool_rows.avg.float32*": ["fadd.4s"],
    "pool_rows.l2.float32*": ["(fmla|fmul).4s"],
    "pool_rows.max.code*": ["[su]max.16b"],
    "pool_rows.avg.code*": ["fadd.4s"],
    "pool_planes.max.float32*": ["(fcmgt|fmax).4s"],
    "pool_planes.avg.float32*": ["fadd.4s"],
    "sweep.arithmetic.float32*": ARITHMETIC,
    "sweep.arithmetic.code*": ARITHMETIC,
    "sweep.comparison.float32*": ["fcmeq.4s", "fcmgt.4s"],
    "sweep.select.int32*": ["(bsl|bit|bif).16b"],
}


def python():
    return str(Path(FOLDER, "python"))


def test_the_cpu_backend_has_no_finding(tmp_path):
    backend = f"exec:{shlex.quote(python())} -m graphparity.backends cpu"
    flags = ["--ops", ",".join(OPS), "--dtypes", ",".join(DTYPES), "--cases", "2000", "--seed", "1"]
    command = [sys.executable, "-m", "graphparity", "fuzz", "--backend", backend, *flags, "--out", tmp_path]
    assert subprocess.run(command).returncode == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    (cpu,) = summary["backends"]
    assert (cpu["name"], cpu["machine"], cpu["checked"], summary["findings"]) == ("cpu", "aarch64", 2000, [])
    covered = {tuple(cell.split("/")[:2]) for cell in cpu["coverage"]}
    assert covered >= {(op, dtype) for op in OPS for dtype in DTYPES}


def test_inner_loops_are_neon():
    listing = subprocess.check_output([python(), "-m", "graphparity.backends.cpu.kernels", *NEON], text=True)
    kernels = re.split(r"^==> ", listing, flags=re.MULTILINE)[1:]
    missing = []
    for wanted, kernel in zip(NEON.values(), kernels, strict=True):
        name, assembly = kernel.split("\n", 1)
        lines = "\n".join(line for loop in inner_loops(assembly) for line in loop)
        used = {f"{op}.{lanes}" for op, lanes in re.findall(r"^(\w+)\s+v\d+\.(\w+),", lines, re.MULTILINE)}
        missing += [(name, one, used) for one in wanted if not any(re.fullmatch(one, op) for op in used)]
    assert missing == []
