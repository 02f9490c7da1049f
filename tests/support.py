"""Short ways to write cases in tests, and to run the command line."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from graphparity.harness.campaign.checker import Checker
from graphparity.harness.running.panel import open_panel
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

ROOT = Path(__file__).parents[1]
IMPORT_PATH = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "benchmarks")])


def graphparity(*arguments, cwd):
    command = [sys.executable, "-m", "graphparity", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": IMPORT_PATH}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=200)


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def checker_of(*backends, timeout=10, **options):
    return Checker(open_panel(backends, timeout), **options)


def findings_of(checker, cases):
    sightings = []
    for start in range(0, len(cases), 50):
        checker.check(cases[start : start + 50], lambda _, sighting: sightings.append(sighting))
    return [sighting.finding for sighting in sightings if sighting.finding]


def generated(count, seed=1, **space):
    generator = Generator(Space(**{"max_elements": 256} | space))
    return [generator.case(seed, index) for index in range(count)]


def adder(mood):
    return "exec:" + shlex.join([sys.executable, "-S", str(ROOT / "tests/harness/add_runner.py"), mood])
