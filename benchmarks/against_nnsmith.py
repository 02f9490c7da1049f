"""Distinct graphs per CPU second: graphparity against NNSmith.

python benchmarks/against_nnsmith.py [torchjit | onnxruntime | xla | litert ...]

Against TorchScript, graphparity checks its three default backends; otherwise both check the same one.
Both get five-node float32 graphs of reshape, broadcast and pooling, with at most 256 elements a tensor. For
TensorFlow, NNSmith has no pooling or expand, so there both get reshape, add and mul. All processes count.
Each tool also makes a run with next to no cases, whose cost is taken off as start-up.
NNSmith comes from PyPI into an environment of its own, which borrows this one's frameworks.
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
from typing import NamedTuple

from platformdirs import user_cache_path

from graphparity.backends.registry import DEFAULT_BACKENDS
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

OURS = ("reshape", "broadcast_to", "add", "mul", "pool")
THEIRS = ["Reshape", *(f"ExpandLast{n}" for n in (1, 2, 3, 4)), "Add", "Mul", "MaxPool2d", "AvgPool2d"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
ONE_THREAD |= {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
# NNSmith 0.1.0 predates the exporter that torch now defaults to, and uses a function that onnx has dropped.
LAUNCH_ONNX = """import functools, onnx, torch
torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)
onnx._serialize = lambda model: model.SerializeToString()
from nnsmith.cli.fuzz import main
main()
"""


class Match(NamedTuple):
    model: str  # NNSmith's names
    backend: str
    backends: tuple[str, ...]  # ours
    ops: tuple[str, ...]
    pace: int  # about how many cases a second we check


MATCHES = {
    "torchjit": Match("torch", "torchjit", DEFAULT_BACKENDS, OURS, 350),
    "onnxruntime": Match("onnx", "onnxruntime", ("onnxruntime",), OURS, 350),
    "xla": Match("tensorflow", "xla", ("tensorflow-xla",), ("reshape", "add", "mul"), 25),
    "litert": Match("tensorflow", "tflite", ("litert",), ("reshape", "add", "mul"), 50),
}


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
    def __init__(self, home: Path, match: Match) -> None:
        self._home, self._match = home, match
        if not (home / "old").exists():
            self._install()
        if not (probed := home / f"probed-{match.backend}").exists():
            # Under the newest z3, which is faster, its probe of the ops fails and Reshape drops out.
            self._run(seed=1, seconds=1, PYTHONPATH=home / "old")
            probed.touch()

    def _install(self) -> None:
        home = self._home
        venv.create(home, with_pip=True, clear=True)
        (packages,) = home.glob("lib/python*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        install = [str(home / "bin/python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "nnsmith==0.1.0"], check=True)
        old = ["--no-deps", "--target", str(home / "old"), "z3-solver==4.12.2.0", "setuptools<80"]
        subprocess.run([*install, *old], check=True)

    def _run(self, seed: int, seconds: int, **environment: object) -> tuple[float, int]:
        settings = [
            *(f"model.type={self._match.model}", f"backend.type={self._match.backend}"),
            *("mgen.method=concolic", "mgen.max_nodes=5"),
            f"mgen.include=[{','.join(f'core.{op}' for op in THEIRS)}]",
            *("mgen.max_elem_per_tensor=256", "mgen.dtype_choices=[float32]"),
            *(f"fuzz.seed={seed}", f"fuzz.time={seconds}", "fuzz.root=found"),
        ]
        command = [self._home / "bin/nnsmith.fuzz", *settings]
        if self._match.model == "onnx":
            (script := self._home / "fuzz_onnx.py").write_text(LAUNCH_ONNX)
            command[:1] = [self._home / "bin/python", script]
        used, output = timed(command, XDG_CACHE_HOME=self._home / "cache", **environment)
        if not (total := re.search(r"Total (\d+) testcases", output)):
            sys.exit(output)
        return used, int(total[1])

    def rate(self, seed: int, seconds: int) -> float:
        """Every graph of NNSmith's is taken to be distinct."""
        (idle, few), (busy, many) = self._run(seed, 0), self._run(seed, seconds)
        return (many - few) / (busy - idle)


def our_rate(seed: int, cases: int, space: Space, backends: tuple[str, ...]) -> float:
    flags = [
        "--min-nodes",
        space.min_nodes,
        "--max-nodes",
        space.max_nodes,
        "--max-elements",
        space.max_elements,
    ]
    flags += ["--ops", ",".join(space.ops), "--dtypes", "float32"] if space.ops else []
    flags += [word for name in backends for word in ("--backend", name)]
    command = [sys.executable, "-m", "graphparity", "fuzz", "--seed", seed, "--out", "run", *flags, "--cases"]
    (idle, _), (busy, summary) = timed([*command, 1]), timed([*command, cases])
    share = min(backend["checked"] for backend in json.loads(summary)["backends"]) / cases
    generator = Generator(space)
    graphs = (generator.case(seed, index).graph for index in range(1, cases))
    distinct = {(*graph.inputs.values(), graph.nodes) for graph in graphs}
    return share * len(distinct) / (busy - idle)


def compare(name: str, seeds: int, seconds: int) -> None:
    match = MATCHES[name]
    nnsmith = NNSmith(user_cache_path("graphparity") / "nnsmith", match)
    same_work = Space(ops=match.ops, dtypes=("float32",), min_nodes=5, max_nodes=5, max_elements=256)
    spaces = [same_work, Space()] if name == "torchjit" else [same_work]
    for space in spaces if "cpu" in match.backends else ():  # compiling its kernels is start-up too
        our_rate(0, match.pace * seconds, space, ("cpu",))
    rows = []
    print(f"{name}\nseed   NNSmith   graphparity" + "   default mix" * (len(spaces) > 1))
    for seed in range(1, seeds + 1):
        ours = [our_rate(seed, match.pace * seconds, space, match.backends) for space in spaces]
        rows.append((nnsmith.rate(seed, seconds), *ours))
        print(f"{seed:4}{rows[-1][0]:10.1f}" + "".join(f"{rate:14.1f}" for rate in ours), flush=True)
    theirs, ours, *default = (statistics.median(column) for column in zip(*rows, strict=True))
    kept = "".join(f"; the default mix keeps {rate / ours:.0%} of that rate" for rate in default)
    print(f"medians: {ours / theirs:.1f}× NNSmith{kept}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("matches", nargs="*", metavar="MATCH", help=f"[default: {' '.join(MATCHES)}]")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=15, help="about how long each run takes")
    arguments = parser.parse_args()
    if strangers := set(arguments.matches) - MATCHES.keys():
        parser.error(f"no match is called {min(strangers)}")
    for name in arguments.matches or MATCHES:
        compare(name, arguments.seeds, arguments.seconds)


if __name__ == "__main__":
    main()
