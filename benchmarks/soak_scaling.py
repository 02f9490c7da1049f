"""Two workers against one that is pinned to one core. Flags that this script does not know go to the soak."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from soak_process import SoakProcess


def rate(out: Path, cores: list[int], seconds: float, flags: list[str]) -> float:
    """Cases a second with a worker for each core, less the first third, in which runners warm up."""
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    with SoakProcess(
        out, "--workers", len(cores), "--time", seconds, "--seed", 1, *flags, prefix=pinned
    ) as soak:
        if soak.driver.wait() not in (0, 1):
            raise SystemExit(soak.output)
    times, cases, _ = zip(*soak.summary()["timeline"], strict=True)
    return float(np.diff(np.interp([seconds / 3, seconds], times, cases))[0] / (seconds * 2 / 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=30, help="for each of the two runs")
    arguments, flags = parser.parse_known_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("this needs two cores")
    with tempfile.TemporaryDirectory() as scratch:
        one, two = (rate(Path(scratch, str(n)), cores[:n], arguments.seconds, flags) for n in (1, 2))
    print(f"one worker on one core: {one:.0f} cases/s; two on two: {two:.0f} cases/s; {two / one:.2f}×")


if __name__ == "__main__":
    main()
