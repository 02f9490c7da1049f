"""Traits that are limited to some ops and dtypes."""

import pytest
from faults.cases import case, node, tensor

from graphparity.graph.reference import evaluate, trait_problem

TINY = 2.0**-130


def accepts_zero(op, dtype, trait, a=TINY, b=2.0**100):
    shown = case(node(op, "a", "b"), a=tensor(a, dtype), b=tensor(b, dtype))
    return bool(evaluate(shown, frozenset({trait}))["y"].accepts(0))


@pytest.mark.parametrize(
    ("limits", "holds"),
    [
        ("", True),
        (":mul", True),
        (":bfloat16", True),
        (":bfloat16:add:mul:float16", True),
        (":add", False),
        (":float32", False),
        (":mul:float32", False),
        (":add:bfloat16", False),
    ],
)
def test_a_limited_trait_covers_the_operands_and_results_of_its_own_nodes(limits, holds):
    assert accepts_zero("mul", "bfloat16", "flush_subnormals" + limits) == holds
    assert accepts_zero("mul", "bfloat16", "flush_subnormals" + limits, 2.0**-65, 2.0**-65) == holds


def test_another_reader_of_the_same_operand_may_not_flush_it():
    nodes = node("mul", "a", "b", name="product"), node("div", "a", "a")
    shown = case(*nodes, a=tensor(TINY), b=tensor(2.0**100))
    ranges = evaluate(shown, frozenset({"flush_subnormals:mul"}))
    assert ranges["product"].accepts(0)
    assert not ranges["y"].accepts(0)
    assert not ranges["a"].accepts(0)


def test_a_misspelt_word_is_named():
    assert trait_problem("flush_subnormals:conv2d:bfloat16") is None
    assert "unknown trait 'flush'" in trait_problem("flush:conv2d")
    assert "unknown op or dtype 'conv'" in trait_problem("flush_subnormals:conv")
    assert "unknown op or dtype ''" in trait_problem("flush_subnormals:")
