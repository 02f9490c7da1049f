"""An explanation names the cause and nothing else, and one cause is one finding."""

from types import SimpleNamespace

import numpy as np
import pytest
from faults.cases import case, node, ramp, tensor
from faults.plain import PlainBackend
from support import checker_of, findings_of

from graphparity import Backend, Hints
from graphparity.backends.serve import greeting
from graphparity.harness.running.trial import Optimizer, Trial
from graphparity.harness.running.verdict import Failure
from graphparity.harness.runs.records import Symptom
from graphparity.harness.triage.investigator import Investigator
from graphparity.harness.triage.keeping import add_known
from graphparity.harness.triage.known import load_known
from graphparity.harness.triage.ledger import Ledger
from graphparity.harness.triage.subject import Subject
from graphparity.harness.triage.writeup import FindingWriter


def found(backend, *cases, **options):
    return findings_of(checker_of(f"harness.test_explanations:{backend.__name__}", **options), cases)


class PowAsRoot(PlainBackend):
    def combine(self, step, a, b):
        right = super().combine(step, a, b)
        return np.where(b == 0.5, np.sqrt(a), right) if step.node.op == "pow" else right


def test_a_power_of_minus_infinity_needs_its_two_values():
    (finding,) = found(PowAsRoot, case(node("pow", "a", "b"), a=tensor([2, -np.inf]), b=tensor([0.5, 0.5])))
    needs = [need for need in finding.needs if not need.startswith("dtype")]
    assert needs == ["-inf in the first operand", "a second operand of 0.5"]


class TailCrashes(Subject):
    """It only says that it crashed, since a new process for each attempt would use up the time to explain."""

    def __init__(self):
        super().__init__(
            "tail", SimpleNamespace(spec="tail", greeting=greeting(Backend()), stop=lambda: None)
        )

    def check(self, trial, patience=1):
        sizes = [trial.case.graph.types[x.name].size for x in trial.case.graph.nodes if x.op == "clamp"]
        crashes = any(size > 8 and size % 4 == 3 for size in sizes)
        return Failure(Symptom("crash", "SIGABRT"), "aborted") if crashes else None


def test_a_crash_at_one_remainder_withholds_no_other_length():
    def clamp(length):
        return Trial(case(node("clamp", "x"), x=ramp(length)))

    subject, ledger = TailCrashes(), Ledger()
    investigator = Investigator(subject, ledger, [], FindingWriter(Optimizer([]), {}, False), thorough=False)
    sightings = []
    for trial in (clamp(23), clamp(27)):
        sightings += investigator.causes(trial.case, trial, subject.check(trial))
        ledger.record(sightings[-1])
    assert sightings[0].finding.needs == ("a result of ≥ 11 elements (3 modulo 4)",)
    assert not any(investigator.avoids(clamp(length)) for length in range(11, 60) if length % 4 != 3)
    assert investigator.avoids(clamp(31))


class IgnoresStrides(PlainBackend):
    """Its int8 product reads each operand as if it were contiguous."""

    def broadcast_to(self, step):
        return np.broadcast_to(step.x, step.node.shape)

    def transpose(self, step):
        return step.x.transpose(step.node.perm)

    def binary(self, step):
        views = np.broadcast_arrays(*step.operands)
        spoiled = (step.node.op, step.dtype) == ("mul", "int8") and not all(
            x.flags.c_contiguous for x in views
        )
        return super().binary(step) ^ np.int8(16) if spoiled else super().binary(step)


def codes(*shape):
    return ramp(*shape, dtype="int8")


STRIDED = [
    case(
        node("broadcast_to", "x", name="t", shape=(2,)),
        node("mul", "t", "z"),
        x=codes(1),
        z=codes(2),
        hints=Hints(optimize=False),
    ),
    case(node("mul", "x", "x"), x=codes(2, 1), hints=Hints(memory={"x": "padded"})),
    case(node("mul", "x", "x"), x=codes(2), hints=Hints(memory={"x": "strided"})),
    case(node("mul", "a", "b"), a=codes(1), b=codes(2)),
    case(node("transpose", "x", name="t", perm=(1, 0)), node("mul", "t", "x"), x=codes(2, 2)),
]


@pytest.mark.parametrize("first", range(len(STRIDED)))
def test_a_bug_that_five_kinds_of_graph_reach_is_one_finding_and_stays_known(first, tmp_path):
    (finding,) = found(IgnoresStrides, STRIDED[first], *STRIDED)
    assert finding.needs == ("dtype=int8", "an operand that is not contiguous")
    add_known(finding, tmp_path / "known/mul.json", reason="ignores strides")
    again = found(IgnoresStrides, *STRIDED, known=load_known([tmp_path / "known"]))
    assert [bool(each.known) for each in again] == [True]
