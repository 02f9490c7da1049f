"""The benchmark's figures mean something only if the plain backend is right and every fault is a fault."""

import os
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import faults
import pytest
from faults import FAULTS
from faults.cases import case, node, ramp
from faults.plain import PlainBackend

from graphparity.backends.protocol import request_line
from graphparity.backends.serve import StrayWrite, run_guarded
from graphparity.graph.errors import InvalidCase
from graphparity.graph.reference import evaluate
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

PASSES = [name for name, fault in FAULTS.items() if fault.is_pass]
CRASHES = [name for name, fault in FAULTS.items() if fault.kind == "crash"]
SURVIVABLE = [name for name in FAULTS if name not in PASSES + CRASHES]


def plant(*names):
    return resolve_name(f"faults.planted:{'__'.join(names)}")


def is_accepted(backend, case):
    ranges, types = evaluate(case), case.graph.types
    return all(
        (output.dtype.name, output.shape) == (types[name].dtype, types[name].shape)
        and ranges[name].accepts(output).all()
        for name, output in zip(case.graph.outputs, run_guarded(backend, case), strict=True)
    )


def shows(backend, fault):
    """Whether a backend fails on a fault's minimal case. Raising counts only for the kinds that raise."""
    try:
        return not is_accepted(backend, fault.minimal)
    except Exception as error:
        if fault.kind == "exception" or isinstance(error, StrayWrite):
            return True
        raise


def keeps_meaning(rewrite, case):
    try:
        rewritten = case.with_graph(rewrite(case.graph))
    except InvalidCase:
        return False
    before, after = evaluate(case), evaluate(rewritten)
    return all(
        case.graph.types[old] == rewritten.graph.types[new] and before[old].overlaps(after[new]).all()
        for old, new in zip(case.graph.outputs, rewritten.graph.outputs, strict=True)
    )


def test_plain_backend_is_right_on_generated_cases():
    generator = Generator(Space())
    for index in range(1000):
        generated = generator.case(0, index)
        assert is_accepted(PlainBackend(), generated), generated


@pytest.mark.parametrize("name", FAULTS)
def test_plain_backend_is_right_on_the_minimal_case(name):
    assert is_accepted(PlainBackend(), FAULTS[name].minimal)


@pytest.mark.parametrize("name", SURVIVABLE)
def test_backend_fault_shows_on_its_minimal_case(name):
    assert shows(plant(name)(), FAULTS[name])


@pytest.mark.parametrize("name", CRASHES)
def test_crash_kills_the_runner_on_its_minimal_case_only(name):
    harmless = case(node("reshape", "x", shape=(1,)), x=ramp())
    runner = subprocess.run(
        [sys.executable, "-m", "graphparity.backends", f"faults.planted:{name}"],
        input=request_line(harmless) + request_line(FAULTS[name].minimal),
        env=os.environ | {"PYTHONPATH": str(Path(faults.__file__).parents[1])},
        capture_output=True,
        timeout=60,
    )
    _greeting, reply = runner.stdout.splitlines()
    assert b"outputs" in reply
    assert runner.returncode < 0


@pytest.mark.parametrize("name", PASSES)
def test_pass_changes_the_meaning_of_its_minimal_case(name):
    assert plant(name).__name__ == name
    assert not keeps_meaning(plant(name), FAULTS[name].minimal)


@pytest.mark.parametrize("name", PASSES)
def test_pass_that_does_not_fire_returns_the_same_graph(name):
    graph = case(node("sub", "x", "x"), x=ramp(2)).graph
    assert plant(name)(graph) is graph


def test_no_fault_hides_another_planted_with_it():
    quiet = [name for name in SURVIVABLE if FAULTS[name].kind != "exception"]
    pairs = [(other, name) for other in quiet for name in SURVIVABLE if other != name]
    assert [(other, name) for other, name in pairs if not shows(plant(other, name)(), FAULTS[name])] == []


def test_five_faults_combine():
    names = SURVIVABLE[:: len(SURVIVABLE) // 5][:5]
    backend = plant(*names)()
    assert [shows(backend, FAULTS[name]) for name in names] == [True] * 5


@pytest.mark.parametrize("name", ["Nothing", f"{SURVIVABLE[0]}__Nothing", f"{SURVIVABLE[0]}__{PASSES[0]}"])
def test_only_backend_faults_combine(name):
    with pytest.raises(AttributeError, match="is not a backend fault"):
        plant(name)


def test_a_public_fault_names_its_source():
    for fault in FAULTS.values():
        assert bool(fault.source) == (fault.origin in ("upstream", "suspected")), fault.name
