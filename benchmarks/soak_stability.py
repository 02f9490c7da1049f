"""Does a long soak keep its memory and its rate? Flags that this script does not know go to the soak."""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from soak_process import SoakProcess

PERIODS = 60  # a run is cut into these, so that an hour has one a minute
SIXTH = PERIODS // 6


def resident_megabytes(soak: SoakProcess) -> float:
    total = 0
    for process in soak.family():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--out", type=Path, help="a new folder to keep the run in")
    arguments, flags = parser.parse_known_args()
    seconds = arguments.minutes * 60
    period = seconds / PERIODS

    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.out or Path(scratch, "run")).resolve()
        if out.exists():
            parser.error(f"{out} exists, and the soak would resume it")
        out.parent.mkdir(parents=True, exist_ok=True)
        with SoakProcess(out, "--time", seconds, *flags) as soak:
            soak.wait_until_started()
            started, runners = time.monotonic(), set[int]()
            memory: list[list[float]] = [[] for _ in range(PERIODS)]
            while (elapsed := time.monotonic() - started) < seconds - 1:
                if soak.driver.poll() is not None:
                    raise SystemExit(f"the soak ended early:\n{soak.output}")
                memory[int(elapsed / period)].append(resident_megabytes(soak))
                runners |= {process.pid for process in soak.members("runner")}
                time.sleep(min(2, period / 2))
            soak.driver.wait()
            summary = soak.summary()

    times, cases, _ = zip(*summary["timeline"], strict=True)
    rates = np.diff(np.interp(np.linspace(0, seconds, 7), times, cases)) / (seconds / 6)
    print("minutes   cases/s   MB: least   mean   most")
    for sixth, rate in enumerate(rates):
        samples = np.concatenate(memory[sixth * SIXTH : (sixth + 1) * SIXTH])
        span = f"{sixth * seconds / 360:.3g}-{(sixth + 1) * seconds / 360:.3g}"
        print(f"{span:11}{rate:6.0f}{samples.min():12.0f}{samples.mean():7.0f}{samples.max():7.0f}")

    means = np.array([np.mean(samples) for samples in memory[SIXTH:] if samples])
    level, peak = means.mean(), max(max(samples) for samples in memory[SIXTH:] if samples)
    print(f"{summary['cases']:,} cases, {len(summary['findings'])} findings, {len(runners)} runner processes")
    print(
        f"memory after the first sixth: {level:.0f} MB; the means of {period:.3g} s lie from "
        f"{means.min() / level - 1:+.1%} to {means.max() / level - 1:+.1%} of that, and the peak at "
        f"{peak / level - 1:+.1%} (target: within 10%)"
    )
    print(f"rate of the last sixth: {rates[-1] / rates[0]:.0%} of the first's (target: 90% or more)")


if __name__ == "__main__":
    main()
