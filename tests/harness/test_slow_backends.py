"""A compiler gets joined cases, and in a timed run nobody waits for a slow backend."""

from pathlib import Path

import numpy as np
import pytest
from support import adder, generated

from graphparity.backends.registry import BUILT_IN, resolve
from graphparity.graph.reference import evaluate
from graphparity.harness.campaign.fuzzing import fuzz
from graphparity.harness.campaign.options import Options
from graphparity.harness.campaign.pacing import Pacer
from graphparity.harness.running.joining import joined


def run(*moods, **options):
    recorder = fuzz(Options(backends=tuple(map(adder, moods)), max_elements=16, **options), seed=1)
    return recorder.summary, list(recorder.findings.values())


def graph_sizes():
    return [int(line) for line in Path("compiled").read_text().split()]


def test_a_joined_case_has_the_results_of_its_parts():
    cases = generated(20)
    whole = joined(cases)
    ranges = evaluate(whole)
    own = [evaluate(case)[name] for case in cases for name in case.graph.outputs]
    for name, expected in zip(whole.graph.outputs, own, strict=True):
        np.testing.assert_array_equal(ranges[name].low, expected.low)
    assert list(whole.hints.memory.values()) == [how for case in cases for how in case.hints.memory.values()]


def test_a_compiler_checks_every_case_in_fewer_graphs():
    summary, findings = run("compiler", cases=150)
    (compiler,) = summary.backends
    assert (compiler.checked + compiler.unjudged, findings) == (150, [])
    assert compiler.unjudged < 15
    assert len(graph_sizes()) < 110


@pytest.mark.parametrize("mood", ["composing", "compiler-composing"])
def test_coverage_tells_composed_nodes_from_those_that_reach_a_kernel(mood):
    coverage = run(mood, cases=60)[0].backends[0].coverage
    assert coverage["sub/float32/-/composed"] == coverage["sub/float32/-/-"]
    assert "add/float32/-/composed" not in coverage


def test_a_part_that_fails_costs_the_others_no_verdict():
    summary, (finding,) = run("compiler-picky", cases=300)
    assert max(graph_sizes()) > 12
    assert summary.backends[0].checked == 300
    assert [node.op for node in finding.case.graph.nodes] == ["sub"]
    assert 100 < summary.findings[0].count < 280


def test_what_fails_only_in_company_is_a_finding():
    _, (finding, *_) = run("compiler-cramped", cases=60)
    assert finding.message == "out of registers"
    assert len(finding.case.graph.nodes) == 16


def test_in_a_timed_run_the_fast_backend_goes_ahead():
    summary, findings = run("right", "compiler-slow", time=2, max_nodes=4)
    fast, slow = summary.backends
    assert (fast.checked + fast.unjudged, fast.skipped, findings) == (summary.cases, 0, [])
    assert slow.checked > 3
    assert slow.skipped > 0
    assert slow.checked + slow.unjudged + slow.skipped == summary.cases


def test_a_slow_backend_that_is_hung_when_time_runs_out_is_waited_for(monkeypatch):
    monkeypatch.setattr(Pacer, "lags", lambda _, feeder: feeder.runner.spec == adder("hang-once"))
    summary, _ = run("right", "hang-once", time=0.1, timeout=0.15, max_nodes=2)
    _, slow = summary.backends
    assert slow.unconfirmed > 0
    assert slow.checked + slow.unjudged + slow.skipped == summary.cases


def test_only_graphs_for_the_converter_are_joined_for_litert():
    join_key = resolve(BUILT_IN["litert"].source).join_key
    assert {join_key(case) for case in generated(30, ops=["add"], dtypes=["float32"])} == {True}
    assert {join_key(case) for case in generated(30, ops=["add"], dtypes=["int8"])} == {None}
