"""The cpu backend as aarch64 code. `tests/arm64/check` builds the emulator and runs these."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from arm64.test_neon import CROSS

FOLDER = os.environ.get("GRAPHPARITY_ARM64")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs an emulator: run tests/arm64/check")

OPS, DTYPES = ("pool", "add", "weights_reshape"), ("float32", "uint8")
SAMPLE = ("pool_rows.max.float16*", "sweep.select.int8*", "transpose_tiles.int32*", "matmul.float32*")


def python():
    return str(Path(FOLDER, "python"))


def test_the_cpu_backend_has_no_finding(tmp_path):
    backend = f"exec:{shlex.quote(python())} -m graphparity.backends cpu"
    flags = ["--ops", ",".join(OPS), "--dtypes", ",".join(DTYPES), "--cases", "2000", "--seed", "1"]
    command = [sys.executable, "-m", "graphparity", "fuzz", "--backend", backend, *flags, "--out", tmp_path]
    assert subprocess.run(command).returncode == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    (cpu,) = summary["backends"]
    assert (cpu["name"], cpu["machine"], summary["findings"]) == ("cpu", "aarch64", [])
    assert cpu["checked"] + cpu["unjudged"] == 2000 and cpu["checked"] > 1950
    covered = {tuple(cell.split("/")[:2]) for cell in cpu["coverage"]}
    assert covered >= {(op, dtype) for op in OPS for dtype in DTYPES}


def test_the_assembly_that_is_checked_for_neon_is_what_aarch64_compiles():
    emulated = subprocess.check_output(
        [python(), "-m", "graphparity.backends.cpu.kernels", *SAMPLE], text=True
    )
    assert emulated.count("==> ") == len(SAMPLE)
    assert subprocess.check_output([*CROSS, *SAMPLE], text=True) == emulated
