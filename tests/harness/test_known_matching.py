"""What a known entry can say of its cause, and on which backends it counts."""

import numpy as np
import pytest
from faults.cases import case, constant, node, pool, tensor
from faults.plain import PlainBackend
from msgspec.structs import replace
from support import checker_of, findings_of

from graphparity.graph.facts import facts
from graphparity.graph.ops import Constant
from graphparity.graph.passes import optimize
from graphparity.graph.tensor import Quant, Tensor
from graphparity.harness.runs.records import Condition, Known, Symptom
from graphparity.harness.triage.known import KnownCase


class Eager(PlainBackend):
    name, version = "library", "1"

    def pool(self, step):
        return np.nan_to_num(super().pool(step), nan=np.nan, posinf=np.inf)


class SameBug(Eager):
    name = "library-fast"


class OtherBug(PlainBackend):
    """It is right on the stored case, and has a bug of its own under the same trigger."""

    name, version = "library-own", "1"

    def pool(self, step):
        right = super().pool(step)
        return np.nan_to_num(right) if max(step.node.stride) > 1 else right


class GivesZero(Eager):
    def pool(self, step):
        return np.nan_to_num(PlainBackend.pool(self, step), neginf=0)


class WrongOnlyInside(Eager):
    """Its results are right, but what one op hands to the next is not."""

    def pool(self, step):
        return super().pool(step) if step.node.name != "y" else PlainBackend.pool(self, step)


class WrongMinimum(PlainBackend):
    name, version, ops = "bounds", "2", ("constant", "maximum", "minimum")

    def run(self, case):
        return [result + 1 for result in super().run(case)]


INFINITE = tensor([[[[-np.inf, -np.inf, 1, 2]]]])
ENTRY = Known(
    id="abc",
    backend="library",
    reason="starts at the lowest float",
    seen_in=("1",),
    symptom=Symptom("mismatch", "values"),
    triggers=({"pool.op": Condition(("max",)), "pool.result": Condition(("-inf",))},),
)
STORED = case(pool("max", "NCHW", (1, 2)), x=INFINITE)
STRIDED = case(pool("max", "NCHW", (1, 2), stride=(1, 2)), x=INFINITE)


def met(*backends, stored=STORED, shown=STRIDED, **changes):
    specs = [f"harness.test_known_matching:{backend.__name__}" for backend in backends]
    return findings_of(checker_of(*specs, known=[KnownCase(replace(ENTRY, **changes), stored)]), [shown])


def test_an_entry_serves_the_modes_where_its_own_case_fails():
    findings = met(Eager, SameBug, OtherBug, also_on=("library-*",))
    assert {f.backend: bool(f.known) for f in findings} == {
        "library": True,
        "library-fast": True,
        "library-own": False,
    }
    assert len({finding.id for finding in findings}) == 3 and findings[0].id == ENTRY.id


def test_an_entry_serves_no_mode_unasked():
    assert [finding.known for finding in met(SameBug)] == [None]


@pytest.mark.parametrize(("backend", "known"), [(Eager, True), (GivesZero, False)])
def test_another_wrong_value_is_another_bug(backend, known):
    assert [bool(finding.known) for finding in met(backend, gives=("lowest",))] == [known]


def test_a_wrong_value_that_shows_only_through_a_later_op_may_be_any():
    shown = case(pool("max", "NCHW", (1, 2), name="p"), node("div", "p", "p"), x=INFINITE)
    stored = case(pool("max", "NCHW", (1, 2), name="p"), x=INFINITE)
    findings = met(WrongOnlyInside, stored=stored, shown=shown, gives=("lowest",))
    assert [bool(finding.known) for finding in findings] == [True]


def test_a_stored_case_is_optimized_within_the_ops_that_the_backend_declares():
    bounds = [Constant(name=name, value=tensor([value])) for name, value in [("low", 0), ("high", 6)]]
    stored = case(
        *bounds, node("maximum", "x", "low", name="t"), node("minimum", "t", "high"), x=tensor([1, 2])
    )
    assert "clamp" in [step.op for step in optimize(stored.graph).nodes]
    trigger = {"elementwise.op": Condition(("maximum", "minimum"))}
    findings = met(WrongMinimum, stored=stored, shown=stored, backend="bounds", triggers=(trigger,))
    assert [bool(finding.known) for finding in findings] == [True]


def test_measures_say_what_a_quantized_product_comes_to():
    a, b = Tensor.of([0, 200], "uint8", Quant(8, 0)), Tensor.of([3, 130], "uint8", Quant(0.25, 2))
    found = facts(case(node("mul", "a", "b", out_quant=Quant(0.5, 0)), a=a, b=b))
    expected = {
        "first": {"lowest", "zero", "positive"},
        "second": {"positive"},
        "result": {"lowest", "zero", "positive", "highest"},
        "lenient_result": {"lowest", "zero", "positive", "highest"},
        "first_from": {"input"},
        "second_from": {"input"},
        "operand_scale": {"above_one", "below_one"},
        "second_holds_one": {"true"},
        "multiplier": 2,  # 8 × 0.25 / 0.5
        "steps": 16,  # 1600 × 32 / 0.5 = 102,400
    }
    assert {name: found[f"elementwise.{name}"] for name in expected} == expected


def test_measures_see_through_moved_constants_and_a_dropped_nan():
    moved = constant("c", tensor([float("inf")])), node("reshape", "c", name="t", shape=())
    found = facts(case(*moved, node("maximum", "t", "x"), x=tensor(float("nan"))))
    assert (found.get("reshape.folded"), found.get("elementwise.folded")) == (1, None)
    assert found.get("elementwise.folded_operand") == {"first"}
    assert "inf" in found.get("elementwise.lenient_result") - found.get("elementwise.result")


def test_the_gap_of_a_comparison_is_that_of_its_closest_unequal_values():
    a, b = Tensor.of([0, 1, 9], "int8", Quant(0.25, 0)), Tensor.of([0, 3, 0], "int8", Quant(0.125, 0))
    assert facts(case(node("less", "a", "b"), a=a, b=b)).get("elementwise.small_gap") == 3


class FoldsBadly(PlainBackend):
    """Two bugs with constants: anything over infinity is 0, and a maximum with infinity is dropped."""

    name, version = "folding", "1"

    def combine(self, step, a, b):
        if step.producer("constant", 1) and step.node.op in ("div", "maximum"):
            wrong = 0 if step.node.op == "div" else a
            return np.where(np.isposinf(b), wrong, super().combine(step, a, b))
        return super().combine(step, a, b)


def test_an_explanation_keeps_the_values_it_needs_and_owes_nothing_to_a_known_bug():
    def by_infinity(op, x):
        return case(constant("c", tensor(np.inf)), node(op, "x", "c"), x=tensor(x))

    maximum = {"elementwise.op": Condition(("maximum",)), "elementwise.second": Condition(("inf",))}
    known = KnownCase(replace(ENTRY, backend="folding", triggers=(maximum,)), by_infinity("maximum", 1.0))
    checker = checker_of("harness.test_known_matching:FoldsBadly", known=[known])
    (finding,) = findings_of(checker, [by_infinity("div", -np.inf)])
    assert finding.trigger["elementwise.op"].among == ("div",)
    assert "inf in the second operand" in finding.needs
