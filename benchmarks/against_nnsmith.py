"""Distinct graphs per CPU second: graphparity on three backends against NNSmith on TorchScript.

Both get five-node float32 graphs of reshape, broadcast and pooling, with at most 256 elements a tensor. All
processes count. Each tool also makes a run with next to no cases, whose cost is taken off as start-up.
NNSmith comes from PyPI into an environment of its own, which borrows this one's PyTorch.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from platformdirs import user_cache_path

from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

OURS = ("reshape", "broadcast_to", "add", "mul", "pool")
THEIRS = ["Reshape", *(f"ExpandLast{n}" for n in (1, 2, 3, 4)), "Add", "Mul", "MaxPool2d", "AvgPool2d"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def timed(command: list[object], **environment: object) -> tuple[float, str]:
    """A command's CPU seconds, its children's included, and its output. It runs in an empty folder."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    variables = os.environ | ONE_THREAD | {name: str(value) for name, value in environment.items()}
    with tempfile.TemporaryDirectory() as folder:
        before = used()
        done = subprocess.run(
            list(map(str, command)), cwd=folder, env=variables, capture_output=True, text=True
        )
        seconds, summary = used() - before, Path(folder, "run/summary.json")
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        return seconds, summary.read_text() if summary.exists() else done.stdout + done.stderr


class NNSmith:
    def __init__(self, home: Path) -> None:
        self._home = home
        if (home / "ready").exists():
            return
        venv.create(home, with_pip=True, clear=True)
        (packages,) = home.glob("lib/python*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        install = [str(home / "bin/python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "nnsmith==0.1.0"], check=True)
        old = ["--no-deps", "--target", str(home / "old"), "z3-solver==4.12.2.0", "setuptools<80"]
        subprocess.run([*install, *old], check=True)
        # Under the newest z3, which is faster, its probe of the ops fails and Reshape drops out.
        self._run(seed=1, seconds=1, PYTHONPATH=home / "old")
        (home / "ready").touch()

    def _run(self, seed: int, seconds: int, **environment: object) -> tuple[float, int]:
        settings = [
            *("model.type=torch", "backend.type=torchjit", "mgen.method=concolic", "mgen.max_nodes=5"),
            f"mgen.include=[{','.join(f'core.{op}' for op in THEIRS)}]",
            *("mgen.max_elem_per_tensor=256", "mgen.dtype_choices=[float32]"),
            *(f"fuzz.seed={seed}", f"fuzz.time={seconds}", "fuzz.root=found"),
        ]
        command = [self._home / "bin/nnsmith.fuzz", *settings]
        used, output = timed(command, XDG_CACHE_HOME=self._home / "cache", **environment)
        if not (total := re.search(r"Total (\d+) testcases", output)):
            sys.exit(output)
        return used, int(total[1])

    def rate(self, seed: int, seconds: int) -> float:
        """Every graph of NNSmith's is taken to be distinct."""
        (idle, few), (busy, many) = self._run(seed, 0), self._run(seed, seconds)
        return (many - few) / (busy - idle)


def our_rate(seed: int, cases: int, space: Space) -> float:
    flags = [
        "--min-nodes",
        space.min_nodes,
        "--max-nodes",
        space.max_nodes,
        "--max-elements",
        space.max_elements,
    ]
    flags += ["--ops", ",".join(space.ops), "--dtypes", "float32"] if space.ops else []
    command = [sys.executable, "-m", "graphparity", "fuzz", "--seed", seed, "--out", "run", *flags, "--cases"]
    (idle, _), (busy, summary) = timed([*command, 1]), timed([*command, cases])
    share = min(backend["checked"] for backend in json.loads(summary)["backends"]) / cases
    generator = Generator(space)
    graphs = (generator.case(seed, index).graph for index in range(1, cases))
    distinct = {(*graph.inputs.values(), graph.nodes) for graph in graphs}
    return share * len(distinct) / (busy - idle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=15, help="about how long each run takes")
    arguments = parser.parse_args()
    nnsmith = NNSmith(user_cache_path("graphparity") / "nnsmith")
    same_work = Space(ops=OURS, dtypes=("float32",), min_nodes=5, max_nodes=5, max_elements=256)
    rows = []
    print("seed   NNSmith   graphparity   ratio   default mix")
    for seed in range(1, arguments.seeds + 1):
        theirs = nnsmith.rate(seed, arguments.seconds)
        ours, default = (our_rate(seed, 350 * arguments.seconds, space) for space in (same_work, Space()))
        rows.append((ours / theirs, default / ours))
        print(f"{seed:4}{theirs:10.1f}{ours:14.1f}{ours / theirs:8.1f}{default:14.1f}", flush=True)
    ratio, mix = (statistics.median(column) for column in zip(*rows, strict=True))
    print(f"median: {ratio:.1f}× NNSmith; the default mix keeps {mix:.0%} of that rate")


if __name__ == "__main__":
    main()
