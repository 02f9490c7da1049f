"""python -m benchmarks.kernels [--only TEXT]... [--threads N]... [--fresh-shapes SEED] prints Markdown."""

import argparse
import math
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from .timing import CONTENDERS, time_apart
from .workloads import CONVOLUTION, Workload, workloads

LARGE_BYTES = 2**21
TOLERANCE = {"float32": 1e-3, "float16": 1e-2, "uint8": 1}


class Row(NamedTuple):
    workload: Workload
    cpu: float
    torch: float
    tensorflow: float
    copy: float

    @property
    def speedup(self) -> float:
        return min(self.torch, self.tensorflow) / self.cpu


def measure(chosen: list[Workload], threads: int, budget: float) -> list[Row]:
    columns = {name: time_apart(name, chosen, threads, budget) for name in CONTENDERS}
    rows = []
    for index, workload in enumerate(chosen):
        timings = {name: timing for name, column in columns.items() if (timing := column[index])}
        tolerance = TOLERANCE[workload.graph.dtype_of(workload.node)]
        for name, timing in timings.items():
            if name != "copy" and not np.allclose(timing.sample, timings["cpu"].sample, 0, tolerance):
                raise SystemExit(f"{name} and cpu computed different results for {workload.name}")
        cpu, copy, torch, *tensorflow = (timings[n].seconds if n in timings else math.inf for n in CONTENDERS)
        rows.append(Row(workload, cpu, torch, min(tensorflow), copy))
    return rows


def print_table(*rows: tuple[str, ...]) -> None:
    header, *body = rows
    for row in (header, ("---", *["---:"] * (len(header) - 1)), *body):
        print("|", " | ".join(row), "|")
    print()


def summary(group: str, rows: list[Row]) -> tuple[str, ...]:
    speedups = [row.speedup for row in rows]
    large = [row.cpu / row.copy for row in rows if row.workload.largest_bytes >= LARGE_BYTES]
    return (
        group,
        str(len(rows)),
        f"{geometric_mean(speedups):.2f}×",
        f"{min(speedups):.2f}×",
        str(sum(speedup < 0.8 for speedup in speedups)),
        f"{sum(ratio <= 1.5 for ratio in large)} of {len(large)}" if large else "",
    )


def report(rows: list[Row], threads: int) -> None:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.workload.group, []).append(row)
    kernels = [row for row in rows if row.workload.group != CONVOLUTION]
    print(f"## {threads} thread{'s' * (threads > 1)}\n")
    print_table(
        (
            "group",
            "workloads",
            "speed-up, geometric mean",
            "least",
            "under 0.8×",
            "2 MiB or more, within 1.5× of the copy",
        ),
        *[summary(*pair) for pair in {"all but convolution": kernels, **groups}.items() if pair[1]],
    )
    for group, members in groups.items():
        print_table(
            (group, "cpu, µs", "PyTorch", "TensorFlow", "copy", "speed-up", "cpu ÷ copy"),
            *[
                (
                    row.workload.name,
                    *[f"{seconds * 1e6:.0f}" if seconds < math.inf else "–" for seconds in row[1:]],
                    f"{row.speedup:.2f}×",
                    f"{row.cpu / row.copy:.2f}",
                )
                for row in members
            ],
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kernels")
    parser.add_argument("--only", action="append", default=[], help="text in a workload's group or name")
    parser.add_argument("--threads", action="append", type=int, help="default: 1 and 2")
    parser.add_argument("--fresh-shapes", type=int, metavar="SEED", help="scale the extents at random")
    parser.add_argument("--seconds", type=float, default=0.045, help="for each workload and contender")
    options = parser.parse_args()
    chosen = [
        workload
        for workload in workloads(options.fresh_shapes)
        if all(text.lower() in f"{workload.group} {workload.name}".lower() for text in options.only)
    ]
    if not chosen:
        parser.error(f"no workload has {' and '.join(map(repr, options.only))} in its group or name")
    for threads in options.threads or (1, 2):
        report(measure(chosen, threads, options.seconds), threads)


if __name__ == "__main__":
    main()
