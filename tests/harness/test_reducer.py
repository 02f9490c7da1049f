"""The reducer shrinks ops that it has never heard of, from their definitions alone."""

import math

import pytest
from definitions import scratch_registry
from faults.cases import case, node, ramp

import graphparity as gp
from graphparity.harness.running.trial import Trial
from graphparity.harness.running.verdict import Failure
from graphparity.harness.runs.records import Symptom
from graphparity.harness.shrinking.probe import Failing, Probe
from graphparity.harness.shrinking.reducer import Reducer

FAILURE = Failure(Symptom("error", "planted"), "planted")


@pytest.fixture(autouse=True)
def registry():
    with scratch_registry():
        yield


def shrunk(start, op, fails):
    """The one node and its operands' shapes, for a fault that `fails(node, types)` describes."""

    def check(trial):
        graph = trial.case.graph
        met = any(each.op == op and fails(each, graph.operand_types(each)) for each in graph.nodes)
        return FAILURE if met else None

    graph = Reducer(Failing(Trial(start), FAILURE), Probe(check)).to_fewest_needs().trial.case.graph
    (only,) = graph.nodes
    assert {kind.dtype for kind in graph.types.values()} == {"float32"}
    return only, [kind.shape for kind in graph.operand_types(only)]


def product():
    shapes = {"a": (3, 1, 7, 40), "b": (5, 40, 11), "c": (11,)}
    operands = {name: ramp(*shape, dtype="float16") for name, shape in shapes.items()}
    return case(node("matmul", "a", "b", "c", name="t"), node("softmax", "t", axis=1), **operands)


@pytest.mark.parametrize(
    ("fails", "shapes"),
    [
        (lambda _, x: x[0].shape[-1] >= 9, [(1, 9), (9, 1)]),
        (lambda _, x: len(x) == 3 and x[2].size % 4 == 3, [(1, 1), (1, 3), (3,)]),
        (lambda _, x: math.prod(x[0].shape[:-2]) < math.prod(x[1].shape[:-2]), [(1, 1), (2, 1, 1)]),
    ],
)
def test_tied_axes_shrink_together_and_an_optional_operand_goes(fails, shapes):
    assert shrunk(product(), "matmul", fails)[1] == shapes


def test_an_axis_attribute_follows_the_axes_that_are_dropped():
    only, shapes = shrunk(product(), "softmax", lambda n, x: 1 < x[0].shape[n.axis] < x[0].size)
    assert (only.axis, shapes) == (1, [(2, 2)])


def test_variadic_operands_go_one_by_one():
    parts = {f"x{count}": ramp(4, count, 3) for count in range(1, 6)}
    start = case(node("concat", *parts, axis=1), **parts)
    only, shapes = shrunk(start, "concat", lambda _, x: len(x) > 2)
    assert (only.axis, shapes) == (0, [(1,)] * 3)


def test_the_attributes_of_a_formula_are_simplified():
    @gp.op("gate", "T[*s], T[*s] -> T[*s]")
    def gate(f, x, y, *, gain=1.0, power=1, flipped=False):
        return (-x if flipped else x) * gain * y**power

    start = case(node("gate", "a", "b", gain=-2.5, power=7, flipped=True), a=ramp(6, 50), b=ramp(6, 50))
    only, shapes = shrunk(start, "gate", lambda n, x: n.power >= 3 and x[0].size > 16)
    assert (only.attributes(), shapes) == ({"gain": 1, "power": 3, "flipped": False}, [(17,)] * 2)
