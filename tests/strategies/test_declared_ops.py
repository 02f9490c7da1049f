"""An op that strategies/ has never heard of is generated from what it declares."""

from typing import Literal

import numpy as np
import pytest
from definitions import scratch_registry
from hypothesis import given, settings
from hypothesis import strategies as st
from support import generated

import graphparity as gp
from graphparity import strategies as gs
from graphparity.graph.errors import InvalidCase, UsageError
from graphparity.graph.ops import OPS, Node, Signature

TAILS = {7, 8, 9, 15, 16, 17}


@pytest.fixture(scope="module", autouse=True)
def registry():
    with scratch_registry():

        @gp.op(
            "gate", "T[#s], T[#s] -> T[#s]", dtypes=("float32", "int8"), follows=["clamp"], hard_values=[77]
        )
        def gate(f, x, y, *, gain: float = 1.0, side: Literal["left", "right"] = "left"):
            return x * f.clamp(y * gain, min=0)

        @gp.op("even_trace")
        class EvenTrace(Node, kw_only=True):
            signature = Signature("x: T[*batch, n, n] -> T[*batch]", T=("float32",))

            def result_type(self, x):
                if x.shape[-1] % 2:
                    raise InvalidCase("n must be even")
                return super().result_type(x)

            def reference(self, m, x):
                raise NotImplementedError

        yield


def nodes_of(cases, op):
    return [(case, node) for case in cases for node in case.graph.nodes if node.op == op]


def twins_differ_in(cases, op):
    return {
        tuple(key for key, value in a.attributes().items() if getattr(b, key) != value)
        for case in cases
        for _, a in nodes_of([case], op)
        for _, b in nodes_of([case], op)
        if a is not b and a.inputs == b.inputs
    }


def makers_before(cases, op):
    return {x.op for case, node in nodes_of(cases, op) for x in case.graph.nodes if x.name in node.inputs}


def test_a_default_campaign_soon_has_each_after_the_ops_that_it_follows():
    cases = generated(1200)
    for op in ("softmax", "matmul", "concat", "gate"):
        assert len(nodes_of(cases, op)) > 40
        assert makers_before(cases, op) >= set(OPS[op].follows)


def test_matmul_has_vector_tails_on_every_axis_and_batches_that_broadcast():
    cases = generated(500, ops=["matmul"], max_elements=2048)
    shapes = [[x.shape for x in case.graph.operand_types(node)] for case, node in nodes_of(cases, "matmul")]
    for slot, axis in ((0, -2), (0, -1), (1, -1)):
        assert {own[slot][axis] for own in shapes} >= TAILS | {1}
    assert {len(own) for own in shapes} == {2, 3}
    batches = [(a[:-2], b[:-2]) for a, b, *_ in shapes]
    assert any(np.broadcast_shapes(a, b) not in (a, b) for a, b in batches)
    assert any(len(a) > len(b) for a, b in batches)
    assert any(len(a) < len(b) for a, b in batches)


def test_softmax_has_every_axis_its_hard_values_and_twins():
    cases = generated(300, ops=["softmax"])
    found = [(case.graph.types[node.name].shape, node.axis) for case, node in nodes_of(cases, "softmax")]
    assert {(len(shape), axis) for shape, axis in found} >= {(r, a) for r in range(1, 6) for a in range(r)}
    assert {shape[axis] for shape, axis in found} >= TAILS
    assert any((x == 89).any() for case in cases for x in case.values.values())
    assert ("axis",) in twins_differ_in(cases, "softmax")


def test_concat_has_any_number_of_unequal_parts():
    cases = generated(200, ops=["concat"])
    parts = [case.graph.operand_types(node) for case, node in nodes_of(cases, "concat")]
    assert {len(own) for own in parts} == {1, 2, 3, 4}
    assert any(len({x.shape for x in own}) > 2 for own in parts)
    assert max(kind.size for case in cases for kind in case.graph.types.values()) <= 256


def test_a_formula_has_every_attribute_value_and_its_hard_value_as_a_scalar():
    cases = generated(300, ops=["gate"])
    nodes = [node for _, node in nodes_of(cases, "gate")]
    assert {node.side for node in nodes} == {"left", "right"}
    assert len({node.gain for node in nodes}) == 8
    assert twins_differ_in(cases, "gate") >= {("gain",), ("side",)}
    assert any(x.size == 1 and x.item() == 77 for case in cases for x in case.values.values())


def test_an_op_with_tied_axes_and_a_rule_of_its_own():
    cases = generated(100, ops=["even_trace"])
    assert (
        len({case.graph.operand_types(node)[0].shape[-1] for case, node in nodes_of(cases, "even_trace")}) > 1
    )
    with pytest.raises(UsageError, match="even_trace"):
        generated(1, ops=["even_trace"], max_elements=3)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.data())
def test_hypothesis_draws_them_too(data):
    ops = ["softmax", "matmul", "concat", "gate"]
    assert {node.op for node in data.draw(gs.cases(ops=ops)).graph.nodes} <= set(ops)
