"""An explanation names the cause and nothing else, and one cause is one finding."""

import os
import signal

import numpy as np
import pytest
from faults.cases import case, node, ramp, tensor
from faults.plain import PlainBackend
from support import checker_of, findings_of

from graphparity import Hints
from graphparity.harness.triage.keeping import add_known
from graphparity.harness.triage.known import load_known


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


class TailCrashes(PlainBackend):
    def clamp(self, step):
        if step.x.size > 8 and step.x.size % 4 == 3:
            os.kill(os.getpid(), signal.SIGABRT)
        return super().clamp(step)


def test_a_crash_at_one_remainder_withholds_no_other_length():
    checker = checker_of("harness.test_explanations:TailCrashes")
    (finding,) = findings_of(checker, [case(node("clamp", "x"), x=ramp(23))])
    assert finding.needs == ("a result of ≥ 11 elements (3 modulo 4)",)
    good = [case(node("clamp", "x"), x=ramp(n)) for n in range(11, 60) if n % 4 != 3]
    (tally,) = checker.check([case(node("clamp", "x"), x=ramp(27))], lambda *_: None).tallies.values()
    (tally,) = checker.check(good, lambda *_: None).tallies.values()
    assert (tally.checked, tally.avoided) == (len(good), 0)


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
