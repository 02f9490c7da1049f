"""How the cost of a case grows with its nodes and elements, and how long starting and a large shrink take."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
from faults.cases import case, node, pool

import graphparity as gp
from graphparity.backends.registry import DEFAULT_BACKENDS
from graphparity.graph.tensor import Tensor
from graphparity.harness.campaign.checker import Checker
from graphparity.harness.running.panel import close_runners, open_panel
from graphparity.harness.triage.known import load_known
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def cpu_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def cost(checker: Checker, cases: list[gp.Case]) -> float:
    """CPU seconds of the driver and all its runners."""
    before = cpu_seconds()
    checker.check(cases, lambda *_: None)
    return cpu_seconds() - before


def layer(elements: int) -> gp.Case:
    side = round((elements / 16) ** 0.5)
    x = np.random.default_rng(0).normal(size=(1, side, side, 16)).astype(np.float32)
    nodes = [
        node("mul", "x", "scale", name="scaled"),
        pool("avg", "NHWC", (3, 3), of="scaled", stride=(2, 2), name="pooled"),
        node("transpose", "pooled", perm=(0, 3, 1, 2)),
    ]
    return case(*nodes, x=Tensor(x), scale=Tensor(x[0, 0, 0]))


def growth() -> None:
    checker = Checker(open_panel(DEFAULT_BACKENDS, timeout=60), known=load_known())
    ops = ("reshape", "transpose", "broadcast_to", "add", "mul", "pool")
    cost(
        checker,
        [layer(10**4), *(Generator(Space(ops=ops, dtypes=("float32",))).case(0, n) for n in range(60))],
    )
    print("nodes   CPU ms a node")
    for nodes in (5, 50, 500):
        space = Space(ops=ops, dtypes=("float32",), min_nodes=nodes, max_nodes=nodes, max_elements=256)
        generator, count, costs = Generator(space), 500 // nodes, []
        for batch in range(8):
            before = time.process_time()
            cases = [generator.case(1, batch * count + index) for index in range(count)]
            costs.append(time.process_time() - before + cost(checker, cases))
        # The dearer batches also take apart the frameworks' known bugs, which most long graphs meet.
        print(f"{nodes:5}{min(costs) / 500 * 1000:16.2f}")
    print("elements   CPU ns an element   driver's peak memory, in the case's tensors as float64")
    for elements in (10**4, 10**5, 10**6, 10**7):
        large, repeats = layer(elements), max(1, 10**6 // elements)
        seconds = cost(checker, [large] * repeats) / repeats
        tracemalloc.start()
        cost(checker, [large])
        share = tracemalloc.get_traced_memory()[1] / sum(8 * kind.size for kind in large.graph.types.values())
        tracemalloc.stop()
        print(f"{elements:8}{seconds / elements * 1e9:20.0f}{share:12.1f}×")
    close_runners()


def command_seconds(folder: str, *arguments: str, **environment: str) -> float:
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)} | environment
    started = time.monotonic()
    command = [sys.executable, "-m", "graphparity", *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return time.monotonic() - started


def start_up(folder: str) -> None:
    print(f"--help: {command_seconds(folder, '--help'):.2f} s")
    for cache in ("no", "a warm"):
        seconds = command_seconds(
            folder, "fuzz", "--cases", "1", "--seed", "1", XDG_CACHE_HOME=f"{folder}/cache"
        )
        print(f"one case checked and reported, with {cache} kernel cache: {seconds:.1f} s")


def large_shrink(folder: str) -> None:
    x = np.random.default_rng(0).normal(size=(100, 100, 100)).astype(np.float32)
    nodes, last = [], "x"
    for index in range(200):
        step = node("transpose", last, perm=(1, 2, 0)) if index == 130 else node("add", last, "step")
        nodes.append(step.replace(name=(last := f"n{index}")))
    gp.save_case(case(*nodes, outputs=[last], x=Tensor(x), step=Tensor.of(0.5)), Path(folder, "large.json"))
    seconds = command_seconds(
        folder, "shrink", "large.json", "--backend", "faults.planted:TransposeAsPermute"
    )
    (finding,) = json.loads(Path(folder, "reports/latest/summary.json").read_text())["findings"]
    shrunk = gp.load_case(Path(folder, "reports/latest", finding["case"]))
    print(f"200 nodes of a million elements each shrink in {seconds:.0f} s to:\n{shrunk}")


if __name__ == "__main__":
    growth()
    with tempfile.TemporaryDirectory() as scratch:
        start_up(scratch)
        large_shrink(scratch)
