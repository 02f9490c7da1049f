"""Backends with different lists, and what coverage credits to each."""

from collections import Counter

import numpy as np
import pytest
from support import adder, graphparity, summary_in

from graphparity.backends.protocol import Greeting
from graphparity.graph import ops
from graphparity.graph.case import Case, Hints
from graphparity.graph.errors import UsageError
from graphparity.graph.passes import PASSES
from graphparity.graph.tensor import Tensor
from graphparity.harness.campaign.coverage import backend_cells
from graphparity.harness.campaign.shares import SharedGenerator, SharedOptimizer
from graphparity.harness.running.trial import Trial
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

SPACE = Space(max_elements=64)
WIDE = Greeting(1, "wide", "1")
BOUNDS = Greeting(1, "bounds", "1", ops=("maximum", "minimum", "constant"), dtypes=("float32",))
POOLS = Greeting(1, "pools", "1", ops=("pool",), dtypes=("int8",))


def cases_for(*greetings, count=90):
    generator = SharedGenerator(SPACE, greetings)
    return [generator.case(3, index) for index in range(count)]


def test_each_list_gets_its_share_even_with_nothing_in_common():
    cases = cases_for(WIDE, BOUNDS, POOLS)
    for narrow in (BOUNDS, POOLS):
        assert sum(not Trial(case).outside(narrow) for case in cases) >= 30
    assert len({node.op for case in cases for node in case.graph.nodes}) > 15


def test_cases_depend_on_the_set_of_lists_alone():
    assert cases_for(WIDE, BOUNDS, count=20) == cases_for(BOUNDS, WIDE, WIDE, count=20)
    assert cases_for(WIDE, WIDE, count=20) == [Generator(SPACE).case(3, index) for index in range(20)]


def test_a_backend_that_can_be_given_nothing_is_an_error():
    with pytest.raises(UsageError, match="lists have ops pool"):
        SharedGenerator(Space(ops=("add",)), [WIDE, POOLS])


def test_the_optimizer_keeps_a_case_within_the_lists_that_it_is_within():
    optimizer, fired = SharedOptimizer(PASSES), {True: Counter(), False: Counter()}
    optimizer.greetings = [WIDE, BOUNDS]
    for case in cases_for(WIDE, BOUNDS, count=800):
        trial, passes, _ = optimizer.prepare(case)
        narrow = not Trial(case).outside(BOUNDS)
        assert not (narrow and trial.outside(BOUNDS))
        fired[narrow].update(passes)
    assert fired[True]["add_broadcast_reshapes"]  # where it only reshapes a constant
    assert not fired[True]["max_min_into_clamp"]
    assert fired[False]["max_min_into_clamp"]


def test_a_narrow_backend_beside_a_wide_one(tmp_path):
    backends = ["--backend", adder("right"), "--backend", "faults.plain:PlainBackend"]
    limits = ["--cases", 100, "--seed", 1, "--max-elements", 64, "--min-checked", 0.7]
    result = graphparity("fuzz", *backends, *limits, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    narrow, wide = summary_in(tmp_path / "reports/latest")["backends"]
    assert 50 <= narrow["checked"] + narrow["unjudged"] < 60
    assert narrow["unsupported"] == 0
    assert len({cell.partition("/")[0] for cell in wide["coverage"]}) > 15
    # Neither says that it acts on window_parts, and only the Python one is given laid-out arrays.
    features = [{cell.rpartition("/")[2] for cell in backend["coverage"]} for backend in (narrow, wide)]
    assert [own & {"window_parts", "mixed_layout", "padded"} for own in features] == [set(), {"padded"}]


def test_a_hint_is_credited_only_to_the_nodes_that_it_changes():
    inputs = {name: Tensor(np.ones((1, depth, 2, 2), np.float32)) for name, depth in (("x", 2), ("g", 1))}
    nodes = [
        ops.Pool(name="p", inputs=("x",), kind="max", layout="NCHW", size=(1, 1)),
        ops.Conv2d(name="c", inputs=("g", "g"), layout="NCHW"),  # one element, from one channel
        ops.Clamp(name="y", inputs=("p",), min=0),
    ]
    hints = Hints(mixed_layout=True, window_parts=2, memory=dict.fromkeys(inputs, "channels_last"))
    case = Case.of(inputs, nodes, ["c", "y"], hints)
    assert backend_cells(case, ("memory", "window_parts", "mixed_layout:pool"), ()) == [
        "pool/float32/NCHW/mixed_layout",
        "pool/float32/NCHW/window_parts",
        "pool/float32/NCHW/channels_last",
        "clamp/float32/-/window_parts",
    ]
    assert backend_cells(case, (), ()) == []
