"""Planted faults are found, shrunk, explained and reported once."""

import numpy as np
import pytest
from faults import FAULTS
from faults.cases import case, node, pool, ramp, tensor
from faults.plain import PlainBackend
from support import checker_of, findings_of, generated

from graphparity import Case
from graphparity.graph.tensor import Tensor
from graphparity.harness.shrinking.cost import input_elements
from graphparity.harness.shrinking.probe import ATTEMPTS


def planted(*names):
    return "faults.planted:" + "__".join(names)


@pytest.mark.parametrize(
    ("fault", "ops"),
    [
        ("ReshapeKeepsStorageOrder", "reshape"),
        ("AddTakesLargerShape", "add"),
        ("AverageCountsOverhang", "pool"),
        ("WeightsBiasIgnoresGroup", "weights_reshape"),
    ],
)
def test_a_fault_is_found_once_and_shrunk(fault, ops):
    (finding,) = findings_of(checker_of(planted(fault)), generated(500, ops=(ops, "transpose", "mul")))
    assert len(finding.case.graph.nodes) == 1
    assert input_elements(finding.case) <= 4
    assert finding.shrinkage.attempts <= ATTEMPTS


def test_a_finding_says_what_it_needs_and_who_was_right():
    checker = checker_of(planted("AverageCountsOverhang"), "faults.plain:PlainBackend")
    overhanging = pool("avg", "NCHW", (3, 3), stride=(2, 2), rounding="ceil", padding=((1, 0), (0, 0)))
    (finding,) = findings_of(checker, [case(overhanging, x=ramp(2, 3, 6, 4, dtype="float16"))])
    assert {"rounding=ceil", "exclude_padding=false", "layout=NCHW"} <= set(finding.needs)
    assert finding.indifferent == ("any dtype",)
    assert finding.others == {"PlainBackend": "right"}
    assert finding.message.startswith(f"y[{','.join(map(str, finding.wrong.index))}] is ")
    assert "accepted" in finding.message


def test_an_id_is_the_same_from_any_start():
    runs = [
        findings_of(checker_of(planted("PoolReadsNhwcAsNchw")), generated(40, seed, ops="pool"))
        for seed in (1, 2, 3)
    ]
    assert len({finding.id for (finding,) in runs}) == 1


def test_five_faults_together_are_five_findings_though_three_share_an_op():
    names = ["AverageCountsOverhang", "HalfMaxStartsAtMinus100", "DilatedWindowClipsOffGrid"]
    names += ["TransposeAsPermute", "WeightsBiasIgnoresGroup"]
    cases = generated(900, ops=("pool", "transpose", "weights_reshape"))
    findings = findings_of(checker_of(planted(*names)), cases)
    assert len(findings) == 5
    for name in names:
        alone, shown = checker_of(planted(name)), [finding.case for finding in findings]
        (results, *_) = alone.check(shown, lambda *_: None).results.values()
        assert sum(result.verdict is not None for result in results) == 1, name


class WrongInTwoOps(PlainBackend):
    def binary(self, step):
        return super().binary(step) + np.float32(step.node.op in ("sub", "mul"))


def test_two_ops_that_are_always_wrong_are_two_findings():
    cases = generated(60, ops=("add", "sub", "mul"), dtypes="float32")
    findings = findings_of(checker_of("harness.test_findings:WrongInTwoOps"), cases)
    assert sorted(finding.case.graph.nodes[0].op for finding in findings) == ["mul", "sub"]


def test_two_faults_in_one_graph_are_both_reported():
    nodes = node("transpose", "x", name="t", perm=(1, 2, 0)), node("clamp", "t")
    graph = case(*nodes, x=tensor([[[1, 2], [3, np.nan]]] * 2))
    findings = findings_of(checker_of(planted("TransposeAsPermute", "ClampDropsNan")), [graph])
    assert sorted(finding.case.graph.nodes[0].op for finding in findings) == ["clamp", "transpose"]


def test_a_long_graph_of_large_tensors_shrinks_to_its_one_wrong_node():
    values = np.random.default_rng(0).normal(size=(40, 50, 20)).astype(np.float32)
    nodes, last = [], "x"
    for index in range(200):
        step = node("transpose", last, perm=(1, 2, 0)) if index == 130 else node("clamp", last, min=-9)
        nodes.append(step.replace(name=(last := f"step {index}")))
    checker = checker_of(planted("TransposeAsPermute"), from_files=True)
    (finding,) = findings_of(checker, [case(*nodes, outputs=[last], x=Tensor(values))])
    assert [each.name for each in finding.case.graph.nodes] == ["step 130"]
    assert input_elements(finding.case) == 4


def test_each_unsound_pass_is_named_and_no_backend_is_blamed(monkeypatch):
    monkeypatch.setattr("graphparity.harness.shrinking.probe.ATTEMPTS", 60)  # the blame needs no explanation
    for name in (name for name, fault in FAULTS.items() if fault.is_pass):
        checker = checker_of("faults.plain:PlainBackend", passes=[planted(name)])
        (finding,) = findings_of(checker, [FAULTS[name].minimal])
        assert (finding.backend, finding.symptom.sign, finding.spec) == ("optimizer", name, planted(name))
        assert finding.rewritten or finding.symptom.kind == "error"
        assert checker.optimizer.prepare(finding.case)[2].name == name


class MisreadsRankFive(PlainBackend):
    def run(self, case):
        values = {name: x * 0 if x.ndim == 5 else x for name, x in case.values.items()}
        return super().run(Case(case.graph, values, case.hints))


def test_a_fault_outside_every_op_is_one_finding():
    cases = generated(150, dtypes="float32")
    (finding,) = findings_of(checker_of("harness.test_findings:MisreadsRankFive"), cases)
    assert "rank ≥ 5" in finding.needs
    assert finding.case.graph.nodes == ()


class TwoThresholds(PlainBackend):
    """Its two faults need the same facts, and differ only in the numbers, which an id leaves out."""

    def clamp(self, step):
        return super().clamp(step) + np.float32(step.x.size in (43, 44, 45) or 200 <= step.x.size <= 210)


def test_two_causes_never_share_an_id():
    cases = [case(node("clamp", "x"), x=ramp(*shape)) for shape in ((205,), (44,))]
    findings = findings_of(checker_of("harness.test_findings:TwoThresholds"), cases)
    assert len({finding.id for finding in findings}) == 2
