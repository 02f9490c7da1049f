"""Default fuzzing finds a fault planted in each of the five parts that come from the Arm libraries."""

import numpy as np
import pytest
from cpu.mutants import mutated
from support import IMPORT_PATH

from graphparity.backends.cpu.backend import CpuBackend
from graphparity.backends.cpu.scheduler import partial_windows
from graphparity.backends.serve import run_guarded
from graphparity.graph.passes import PASSES
from graphparity.harness.running.panel import open_panel
from graphparity.harness.running.trial import Optimizer, Trial
from graphparity.harness.running.verdict import Failure, judge
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

GENERATOR = Generator(Space())
MOST_CASES = 3000


def first_failing(fails):
    for index in range(MOST_CASES):
        if fails(case := GENERATOR.case(0, index)):
            print(f"found by case {index}")
            return case
    pytest.fail(f"not found in {MOST_CASES} cases")


def wrong_pass(case):
    return Optimizer(PASSES).prepare(case)[2]


def wrong_on_cpu(case):
    partial_windows.cache_clear()
    with np.errstate(all="ignore"):
        outputs = zip(case.graph.outputs, run_guarded(CpuBackend(), case), strict=True)
        ranges = Trial(case).ranges()
        return not all(ranges[name].accepts(output).all() for name, output in outputs)


@pytest.mark.parametrize(
    ("name", "fails"),
    [
        ("merging", wrong_pass),
        ("broadcast", wrong_pass),
        ("weights", wrong_on_cpu),
        ("iterator", wrong_on_cpu),
    ],
)
def test_a_mutation_is_found(monkeypatch, name, fails):
    function, code = mutated(name)
    with monkeypatch.context() as patch:
        patch.setattr(function, "__code__", code)
        case = first_failing(fails)
    assert not fails(case)


def test_a_layout_read_at_run_is_found_by_mixed_layout(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", IMPORT_PATH)
    (runner,) = open_panel(["cpu.mutants:LayoutReadAtRun"], timeout=120).values()

    def fails(case):
        trial = Trial(case)
        return isinstance(judge(trial, runner.ask(trial.request), runner.greeting), Failure)

    case = first_failing(fails)
    runner.stop()  # its heap may be damaged
    assert case.hints.mixed_layout
    assert not fails(case.with_hints(mixed_layout=False))
