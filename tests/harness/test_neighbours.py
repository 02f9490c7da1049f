"""The cases near a given one, and the part of a case that one element reads."""

import numpy as np
import pytest
from definitions import scratch_registry
from faults.cases import case, node, pool, ramp, tensor
from support import generated

from graphparity.graph.facts import facts
from graphparity.graph.reference import evaluate
from graphparity.harness.shrinking.cost import input_elements
from graphparity.harness.shrinking.focusing import focused
from graphparity.harness.shrinking.neighbours import neighbours


@pytest.fixture(autouse=True, scope="module")
def registry():
    with scratch_registry():
        yield


def reached(shown, *keys):
    found = [facts(other) for other in neighbours(shown)]
    values = [[each.get(key) for each in found] for key in keys]
    return [{x for value in own for x in (value if isinstance(value, set) else [value])} for own in values]


def test_each_labelled_axis_moves_alone_and_an_optional_operand_comes_and_goes():
    plain = case(node("matmul", "a", "b"), a=ramp(2, 3, 9), b=ramp(9, 5))
    others = [facts(other) for other in neighbours(plain)]
    sizes = {tuple(each.get(f"matmul.{label}", 1) for label in "mkn") for each in others}
    assert {(3, k, 5) for k in (6, 7, 8, 10, 11, 12, 18)} | {(6, 9, 5), (3, 9, 4)} <= sizes
    (biased,) = [other for other in neighbours(plain) if facts(other).get("matmul.bias")]
    assert plain in list(neighbours(biased))


def test_axes_operands_and_dtypes_vary():
    shown = case(node("concat", "a", "b", axis=1), a=ramp(2, 2, 2), b=ramp(2, 2, 2))
    axes, counts, dtypes = reached(shown, "concat.axis", "concat.operands", "concat.dtype")
    assert (axes, counts) == ({None, "first", "middle", "last"}, {None, 2, 3})
    assert {"bool", "int8", "bfloat16"} <= dtypes


def test_every_field_of_a_window_varies():
    shown = case(pool("max", "NCHW", (1, 3), stride=(1, 2)), x=ramp(1, 1, 1, 7))
    names = ("op", "layout", "size", "stride", "dilation", "padding", "channels", "rounding")
    ops, layouts, sizes, strides, *rest = reached(shown, *(f"pool.{name}" for name in names))
    assert (ops - {None}, len(layouts - {None})) == ({"max", "avg", "l2", "indices"}, 6)
    assert sizes >= {None, 2, 4, 5, 6}
    assert strides >= {None, 3, 4, 5}
    assert all(values - {None, "floor"} for values in rest)


def elements_read(shown, *index):
    return input_elements(focused(shown, "y", index)[0])


def test_focusing_keeps_only_what_the_element_reads():
    product = case(node("matmul", "a", "b", "c"), a=ramp(4, 1, 3, 9), b=ramp(2, 9, 5), c=ramp(5))
    assert elements_read(product, 3, 1, 2, 4) == 9 + 9 + 1
    softmax = case(node("softmax", "x", axis=1), x=tensor(np.sin(ramp(4, 5, 6).array)))
    assert elements_read(softmax, 3, 2, 1) == 5
    grouped = case(node("conv2d", "x", "w", layout="NHWC", groups=3), x=ramp(2, 5, 5, 6), w=ramp(6, 2, 2, 2))
    assert elements_read(grouped, 1, 2, 3, 4) == 8 + 8


def test_focusing_goes_through_a_chain():
    chain = case(
        node("transpose", "x", perm=(0, 2, 1), name="t"),
        node("pad", "t", padding=((0, 0), (0, 0), (1, 2)), name="u"),
        node("add", "u", "b", name="v"),
        pool("avg", "NCW", (3,), stride=(2,)).replace(inputs=("v",)),
        x=ramp(2, 8, 3),
        b=ramp(3, 1),
    )
    assert elements_read(chain, 1, 2, 0) == 2 + 1


def test_focusing_keeps_the_right_value_of_any_element():
    rng, alone = np.random.default_rng(0), 0
    for shown in generated(100):
        name = shown.graph.outputs[0]
        index = tuple(int(rng.integers(extent)) for extent in shown.graph.types[name].shape)
        if crop := focused(shown, name, index):
            np.testing.assert_equal(
                evaluate(crop[0])[name].low[crop[1]] + 0, evaluate(shown)[name].low[index] + 0
            )
            alone += crop[0].graph.types[name].size == 1
    assert alone > 50
