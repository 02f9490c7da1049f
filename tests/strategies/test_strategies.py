import itertools
import math
import random
import statistics
from collections import Counter

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.statistics import collector, describe_statistics
from support import generated

from graphparity import strategies as gs
from graphparity.graph.errors import UsageError
from graphparity.graph.ops import LAYOUTS, OPS
from graphparity.graph.passes import PASSES, rewrites
from graphparity.harness.shrinking.cost import input_elements
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def smallest(strategy, condition):
    shrinking = settings(seeded, max_examples=2000, phases=[Phase.generate, Phase.shrink])
    return find(strategy, condition, settings=shrinking, random=random.Random(0))


@seeded
@given(st.data())
def test_the_parts_compose(data):
    shapes = data.draw(gs.broadcastable_shapes(3, max_elements=100))
    assert math.prod(np.broadcast_shapes(*shapes)) <= 100
    assert math.prod(data.draw(gs.reshapes(shapes[0]))) == math.prod(shapes[0])
    assert data.draw(gs.values(shapes[1], "int8")).type.shape == shapes[1]
    spatial = data.draw(gs.shapes(min_rank=1, max_rank=3))
    assert len(data.draw(gs.layouts(len(spatial)))) == len(spatial) + 2
    for axis, extent in zip(data.draw(gs.windows(spatial)), spatial, strict=True):
        starts = [window * axis.stride - axis.before for window in range(axis.windows)]
        assert starts
        assert all(
            any(0 <= start + tap * axis.dilation < extent for tap in range(axis.size)) for start in starts
        )


@seeded
@given(gs.cases(ops=["reshape", "pool"], dtypes=["float16"], max_nodes=3, max_elements=50))
def test_cases_keep_to_their_arguments(case):
    assert {node.op for node in case.graph.nodes} <= {"reshape", "pool"}
    assert len(case.graph.nodes) <= 3
    assert all(kind.dtype == "float16" and kind.size <= 50 for kind in case.graph.types.values())


@pytest.mark.parametrize("special", [np.isnan, np.isneginf, lambda x: x == np.finfo(np.float32).max])
def test_values_reach_the_special_ones(special):
    array = smallest(gs.values((3,)), lambda tensor: special(tensor.array).any()).array
    assert special(array).any()
    assert (special(array) | (array == 0)).all()


def test_hypothesis_shrinks_a_case_to_one_small_node():
    conditions = [
        lambda node: node.op == "pool" and node.rounding == "ceil",
        lambda node: node.op == "clamp" and node.max is not None,
        lambda node: node.op == "transpose" and node.perm != tuple(sorted(node.perm)),
    ]
    cases = [
        smallest(gs.cases(max_nodes=5), lambda case, wanted=wanted: any(map(wanted, case.graph.nodes)))
        for wanted in conditions
    ]
    # Hypothesis's search varies with the modules that are imported, and now and then ends a step short.
    assert statistics.median(len(case.graph.nodes) for case in cases) == 1
    assert statistics.median(map(input_elements, cases)) <= 8


def test_values_shrink_one_by_one():
    def has_two_large(case):
        return any(x.size > 3 and len(set(x[x > 2].tolist())) > 1 for x in case.values.values())

    case = smallest(gs.cases(ops=["transpose"], dtypes=["float32"], max_nodes=1), has_two_large)
    (array,) = case.values.values()
    assert (array == array.round()).all()
    assert np.count_nonzero(array) < array.size
    assert np.count_nonzero(array) <= 3  # two values may share an edit


def test_hypothesis_draws_cases_like_a_campaigns_and_says_what_it_drew():
    cases, reports = [], []

    @settings(derandomize=True, database=None, max_examples=200)  # every health check is on
    @given(gs.cases())
    def draw(case):
        cases.append(case)

    with collector.with_value(reports.append):
        draw()
    assert statistics.mean(len(case.graph.nodes) for case in cases) > 5
    # Hypothesis would rather vary one example several times, which finds less.
    first_nodes = [repr((case.graph.nodes[0], case.graph.types)) for case in cases]
    assert len(set(first_nodes)) > 0.85 * len(cases)
    text = describe_statistics(reports[0])
    for drawn in ("op: pool", "dtype: int8", "layout: NHWC", "hint: window_parts", "nodes: 7"):
        assert drawn in text


@pytest.mark.parametrize(("max_nodes", "max_elements"), [(1, 1), (2, 7), (30, 100)])
def test_a_campaign_keeps_to_its_limits(max_nodes, max_elements):
    for case in generated(300, max_nodes=max_nodes, max_elements=max_elements):
        assert 1 <= len(case.graph.nodes) <= max_nodes
        assert max(kind.size for kind in case.graph.types.values()) <= max_elements


@pytest.mark.parametrize("op", OPS)
def test_each_op_can_be_generated_alone(op):
    assert {node.op for case in generated(20, ops=[op]) for node in case.graph.nodes} == {op}


def test_a_campaign_soon_covers_every_op_dtype_layout_and_pass():
    cells, fired = set(), Counter()
    for case in generated(1500):
        cells |= {(n.op, case.graph.dtype_of(n), getattr(n, "layout", None)) for n in case.graph.nodes}
        fired.update(rewrite.name for rewrite in rewrites(case.graph))
    layouts = {"pool": LAYOUTS, "max_pool_indices": LAYOUTS, "conv2d": ("NCHW", "NHWC")}
    possible = {
        (op, d, layout) for op in OPS for d in OPS[op].dtypes(op) for layout in layouts.get(op, [None])
    }
    assert cells == possible
    assert fired.keys() == {rule.__name__ for rule in PASSES}


def test_a_case_depends_only_on_its_seed_and_index():
    backward = Generator(Space(max_elements=256))
    assert [repr(backward.case(1, index)) for index in range(49, -1, -1)][::-1] == list(
        map(repr, generated(50))
    )
    assert len({repr(case) for case in generated(50) + generated(50, seed=2)}) == 100


def test_declared_lists_bind_even_the_dtypes_that_an_op_brings_along():
    space = Space(ops=("less", "add")).claimed_by(None, ["float32"])
    assert space.operand_dtypes() == {"add": ("float32",)}
    with pytest.raises(UsageError, match="valid ones are"):
        gs.cases(ops=["softmux"])


def test_a_campaign_soon_has_each_op_read_each_other_and_look_alikes_side_by_side():
    ops = ("reshape", "pad", "mul", "clamp", "pool", "conv2d", "broadcast_to")
    edges, differences = set(), set()
    for case in generated(1000, ops=ops):
        for first, second in itertools.combinations(case.graph.nodes, 2):
            if first.name in second.inputs:
                edges.add((first.op, second.op))
            if first.op == second.op and first.inputs == second.inputs:
                differences.add(tuple(k for k, v in first.attributes().items() if getattr(second, k) != v))
    assert edges == set(itertools.product(ops, ops))
    assert differences >= {(), ("padding",), ("stride",), ("rounding",), ("kind",), ("value",), ("min",)}


def test_a_campaign_soon_divides_by_each_notable_scalar():
    generator, divisors = Generator(Space(ops=("div",), dtypes=("float16",))), set()
    for case in (generator.case(0, index) for index in range(150)):
        constants = {node.name: node.value.array for node in case.graph.nodes if not node.inputs}
        seconds = [(case.values | constants).get(node.inputs[1]) for node in case.graph.nodes if node.inputs]
        divisors |= {repr(float(x.item())) for x in seconds if x is not None and x.size == 1}
    assert divisors >= {"nan", "inf", "-inf", "0.0", "-0.0", "65504.0", "-65504.0", repr(2.0**-16)}
