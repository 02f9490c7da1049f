"""Compares the fuzzing rate of `pytest --parity` with the command line's, and times the idle plugin.

    python benchmarks/pytest_rate.py [CASES [BACKEND...]]

A rate is cases for each second of CPU time in all processes, start-up included. Each is the better
of two rounds, since the first may have to compile kernels.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


def measure(command: list[str]) -> tuple[float, float]:
    """The run's cases for each second of CPU time, and for each second that it reports."""
    with tempfile.TemporaryDirectory() as folder:
        job = psutil.Popen([BIN / command[0], *command[1:]], cwd=folder, stdout=subprocess.DEVNULL)
        used: dict[int, float] = {}
        while job.poll() is None:  # sampled, since a runner that is killed may never be waited for
            with suppress(psutil.Error):
                used |= {one.pid: sum(one.cpu_times()[:2]) for one in (job, *job.children(recursive=True))}
            time.sleep(0.1)
        summary = json.loads(Path(folder, "reports/latest/summary.json").read_text())
    return summary["cases"] / sum(used.values()), summary["cases"] / summary["seconds"]


def idle_milliseconds() -> float:
    """The time to import the plugin, once pytest is loaded. Its hooks then only read options."""
    program = "import pytest, graphparity.harness.pytest_plugin"
    timings = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True
    )
    return sum(map(int, re.findall(r"(\d+) \| graphparity", timings.stderr))) / 1000


def main(cases: str = "10000", *backends: str) -> None:
    flags = [("cases", cases), ("seed", "1"), *(("backend", backend) for backend in backends)]
    fuzz = ["graphparity", "fuzz", *(f"--{name}={value}" for name, value in flags)]
    pytest = ["pytest", "--parity", *(f"--parity-{name}={value}" for name, value in flags)]
    commands = {
        "command line": fuzz,
        "pytest": pytest,
        "pytest -k mixed_graphs": [*pytest, "-k", "mixed_graphs"],
    }
    rounds = [{label: measure(command) for label, command in commands.items()} for _ in range(2)]
    rates = {label: max(one[label] for one in rounds) for label in commands}
    for label, (by_cpu, by_clock) in rates.items():
        share = by_cpu / rates["command line"][0]
        print(f"{label:23} {by_cpu:5.0f} cases a CPU second ({share:.0%}), {by_clock:5.0f} a second")
    print(f"without --parity: {min(idle_milliseconds() for _ in range(5)):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
