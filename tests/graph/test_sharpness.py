"""Where ranges go blind, the noise estimate judges; what it cannot judge is said to be unjudged."""

import numpy as np
import pytest
from faults.cases import case, full, node, pool, tensor
from faults.plain import PlainBackend
from faults.stacks import VALUES, HalfAccumulating, stack

from graphparity.graph.case import Case
from graphparity.graph.reference import Reference, accepted_outputs
from graphparity.graph.reference.noise import estimate
from graphparity.graph.reference.sharpness import TOO_WIDE, UNSPECIFIED
from graphparity.graph.tensor import FLOATS, Quant
from graphparity.harness.running.joining import joined

HALF = frozenset({"half_accumulate"})


def small(depth, dtype="float32", values="normal"):
    return stack(depth, dtype, values, channels=16, side=4)


def answer(shown, backend=PlainBackend):
    return backend().run(shown)[0]


def only(reference):
    (accepted,) = reference.outputs.values()
    return accepted


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_fail_a_deep_stack_that_the_proven_range_lets_pass(dtype):
    reference, right = Reference(shown := small(12, dtype)), answer(shown)
    assert reference.proven["r12"].accepts(0 * right).all()
    assert only(reference).accepts(right).all()
    assert only(reference).accepts(0 * right)[right > right.mean()].mean() < 0.05
    assert reference.unjudged is None


def test_an_error_of_two_percent_shows_after_twenty_layers_of_float32():
    shown = small(20)
    assert not accepted_outputs(shown)["r20"].accepts(answer(shown) * 1.02).all()


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_errors_that_agree_raise_no_alarm_and_zeros_never_pass_in_silence(dtype, values):
    shown = small(6, dtype, values)
    assert only(Reference(shown)).accepts(answer(shown)).all()
    reference = Reference(shown, HALF)
    right = answer(shown, HalfAccumulating)
    assert only(reference).accepts(right).all()
    assert only(reference).accepts(answer(shown)).all()
    assert reference.unjudged == TOO_WIDE or not only(reference).accepts(0 * right).all()


def test_a_count_that_stagnates_in_a_half_type_is_covered_by_the_trait_alone():
    x = tensor([[[[1, 2, -2]]]], "bfloat16")
    shown = case(pool("avg", "NCHW", (1, 500), padding=((0, 0), (497, 0))), x=x)
    divided_by_256 = np.full((1, 1, 1, 1), 1 / 256)
    assert only(Reference(shown, HALF)).accepts(divided_by_256).all()
    assert not only(Reference(shown)).accepts(divided_by_256).any()


def test_the_estimate_keeps_an_overflow_that_a_half_sum_may_meet():
    pairs = np.stack([np.full(2000, -65504.0), np.linspace(-300, -9000, 2000)], -1)
    first, second = pool("avg", "NCHW", (1, 2), name="t"), pool("avg", "NCHW", (1, 1), of="t")
    accepted = estimate(case(first, second, x=tensor(pairs[None, None], "float16")), HALF)
    assert (accepted["t"].low == -np.inf).all() and (accepted["y"].low == -np.inf).all()


def test_one_wide_sum_in_a_half_type_is_judged_unless_it_can_stagnate():
    reference = Reference(shown := stack(1, "bfloat16", side=4), HALF)
    assert reference.proven["r1"].accepts(0 * answer(shown)).all()
    assert not only(reference).accepts(0 * answer(shown)).all()
    ones = case(pool("avg", "NCW", (2000,)), x=full(1, 1, 1, 2000, dtype="bfloat16"))
    assert answer(ones, HalfAccumulating).item() < 0.13
    assert only(Reference(ones, HALF)).accepts(answer(ones, HalfAccumulating)).all()
    assert Reference(ones, HALF).unjudged == TOO_WIDE


def test_weights_that_may_be_flushed_do_not_blind_the_estimate():
    shown = stack(5, "float16", channels=32, side=4)
    assert not Reference(shown, frozenset({"flush_subnormals"})).proven["w0"].is_exact
    reference = Reference(shown, HALF | {"flush_subnormals"})
    assert only(reference).accepts(answer(shown, HalfAccumulating)).all()
    assert reference.unjudged is None


JUMPS = {
    "select": [node("less", "c7", "c6", name="less"), node("select", "less", "c7", "r0", name="jump")],
    "pole": [node("div", "r0", "c7", name="jump")],
    "cancellation": [node("sub", "c7", "r8", name="zero"), node("div", "r0", "zero", name="jump")],
    "overflow": [node("pow", "r8", "c7", name="large"), node("pow", "large", "large", name="jump")],
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", JUMPS)
def test_a_jump_between_sums_raises_no_alarm(kind, dtype):
    base = small(8, dtype)
    last = node("conv2d", "jump", "w0", layout="NCHW")
    indices = node("max_pool_indices", "c7", name="i", layout="NCHW", size=(2, 2))
    shown = Case.of(base.tensors(), [*base.graph.nodes, *JUMPS[kind], last, indices], ["y", "i"])
    for backend in (PlainBackend, HalfAccumulating):
        accepted = accepted_outputs(shown, frozenset(backend.allow))
        for own, output in zip(accepted.values(), backend().run(shown), strict=True):
            assert own.accepts(output).all()


def test_codes_and_indices_after_a_deep_stack_are_sharp():
    base = small(12)
    codes = node("quantize", "r12", dtype="uint8", quant=Quant(0.02, 0))
    indices = node("max_pool_indices", "c11", name="i", layout="NCHW", size=(2, 2))
    reference = Reference(shown := Case.of(base.tensors(), [*base.graph.nodes, codes, indices], ["y", "i"]))
    assert reference.unjudged is None
    for own, output in zip(reference.outputs.values(), PlainBackend().run(shown), strict=True):
        assert own.accepts(output).all()
    assert not reference.outputs["y"].accepts(0).all()
    assert np.mean([len(choices) for choices in reference.outputs["i"].choices()]) < 1.2


def test_names_and_company_do_not_change_the_estimate():
    alone, together = only(Reference(small(8))), Reference(joined([small(7), small(8)])).outputs["g1_r8"]
    assert alone.is_same_as(together)


def test_a_case_is_unjudged_only_if_nothing_in_it_is_specified():
    nodes, large = (node("mul", "a", "a"), node("maximum", "a", "a", name="z")), tensor([2**20], "int32")
    assert Reference(case(*nodes, outputs=["y"], a=large)).unjudged == UNSPECIFIED
    assert Reference(case(*nodes, outputs=["y", "z"], a=large)).unjudged is None


def test_a_right_answer_of_zero_is_judged():
    nodes = node("div", "a", "b", name="q"), node("sub", "q", "q")
    assert Reference(case(*nodes, a=tensor([1]), b=tensor([3]))).unjudged is None
