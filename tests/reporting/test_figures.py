"""The drawings of a card say what the case says."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from msgspec import structs
from reporting.samples import add_case, backend, counting, mismatch, pool_case, summary_of

from graphparity import strategies as gs
from graphparity.graph.case import Case
from graphparity.graph.ops import Clamp, Pool
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor
from graphparity.harness.reporting.card import Card
from graphparity.harness.reporting.coverage import heat_maps
from graphparity.harness.reporting.drawing import MAX_NODES, draw
from graphparity.harness.reporting.grids import values_around
from graphparity.harness.reporting.report import Entry
from graphparity.harness.reporting.timeline import charts
from graphparity.harness.reporting.window import window_at

QUICK = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def card(finding):
    return Card(Entry(finding, None, "new"))


def texts(grid, style=""):
    return [[cell.text for cell in cells if style in cell.style] for _, cells in grid.rows]


def test_the_grids_mark_the_wrong_element():
    expected, actual, difference = card(mismatch()).values.grids
    assert texts(expected) == [["0.5", "1.25"], ["7", "8.5"]]
    assert texts(actual, "wrong") == [["101.25"], []]
    assert texts(difference) == [["·", "+100"], ["·", "·"]]


def test_a_value_that_differs_but_is_accepted_is_marked():
    finding = mismatch()
    actual = finding.wrong.actual.array.copy()
    actual[0, 0, 1, 0] = np.nextafter(actual[0, 0, 1, 0], np.float32(9))
    finding.wrong = structs.replace(finding.wrong, actual=Tensor(actual))
    values = card(finding).values
    assert texts(values.grids[2]) == [["·", "+100"], ["≈", "·"]]
    assert values.some_accepted and not card(mismatch()).values.some_accepted


@pytest.mark.parametrize("change", [{"name": "z"}, {"index": (0, 0, 9, 9)}, {"index": ()}, {"actual": None}])
def test_values_that_do_not_fit_the_graph_are_not_drawn(change):
    damaged = card(mismatch(wrong=structs.replace(mismatch().wrong, **change)))
    assert (damaged.values, damaged.window) == (None, None)


def test_a_million_elements_show_only_the_part_around_the_fault():
    values = card(mismatch(case=add_case(2, 500, 1000), index=(1, 250, 999))).values
    assert values.part == "[1, 247:253, 992:1000]"
    assert texts(values.grids[1], "wrong") == [[], [], [], ["751100"], [], []]


def test_the_window_shows_data_padding_and_overhang():
    window = card(mismatch()).window
    (plane,) = window.planes
    assert [label for label, _ in plane.rows] == [-1, 0, 1, 2]
    assert texts(plane, "tap") == [["pad", "pad", ""], ["2", "3", ""], [], []]
    assert (window.data, window.padding, window.overhang) == (2, 2, 2)


def test_a_long_window_shows_its_two_ends():
    case = pool_case((1, 100, 2), layout="NWC", size=(90,))
    (plane,) = card(mismatch(case=case, index=(0, 3, 1))).window.planes
    assert plane.columns == [3, 4, 5, 6, 7, "…", 88, 89, 90, 91, 92]
    assert texts(plane)[0][:2] == ["7", "9"]


@pytest.mark.parametrize("layout", ["NCDHW", "NDHWC"])
def test_the_drawn_taps_give_the_references_result(layout):
    node = Pool(
        name="y",
        inputs=("x",),
        kind="max",
        layout=layout,
        size=(2, 2, 3),
        stride=(2, 1, 2),
        dilation=(1, 2, 1),
        padding=((1, 0), (1, 1), (0, 1)),
        rounding="ceil",
    )
    x = Tensor(np.random.default_rng(0).permuted(counting(1, 4, 4, 4, 4).array))
    ranges = evaluate(Case.of({"x": x}, [node], ["y"]))
    for index, maximum in np.ndenumerate(ranges["y"].low):
        window = window_at(index, node, x.type, ranges["x"])
        cells = [cell for plane in window.planes for _, row in plane.rows for cell in row]
        taps = [float(cell.text) for cell in cells if cell.style == "tap"]
        assert (max(taps), len(taps)) == (maximum, window.data)


@QUICK
@given(gs.cases())
def test_any_case_is_drawn_whole_with_no_overlap(case):
    graph = case.graph
    drawing = draw(graph)
    if not drawing.left_out:
        assert len(drawing.edges) == sum(len(node.inputs) for node in graph.nodes)
    for a, b in combinations(drawing.boxes, 2):
        assert a.y != b.y or a.x + a.width < b.x or b.x + b.width < a.x
    assert all(b.x + b.width < drawing.width and b.y + b.height < drawing.height for b in drawing.boxes)
    for name, accepted in evaluate(case).items():
        kind = graph.types[name]
        right = Tensor(accepted.typical(kind.dtype), kind.quant)
        grids = values_around(tuple(n - 1 for n in kind.shape), accepted, right, []).grids
        assert texts(grids[0]) == texts(grids[1])


def test_a_long_graph_is_drawn_around_its_guilty_node():
    nodes = [Clamp(name=f"n{i + 1}", op="clamp", inputs=(f"n{i}",)) for i in range(200)]
    drawing = draw(Case.of({"n0": counting(2)}, nodes, ["n200"]).graph, "n77")
    assert [box.lines[0][1] for box in drawing.boxes if box.role == "guilty"] == ["n77 = clamp"]
    assert drawing.left_out == 200 - MAX_NODES


def test_coverage_counts_a_node_once_and_shows_gaps():
    by_dtype, _, by_feature = (heat.grid for heat in heat_maps([backend()]))
    assert (by_dtype.columns, texts(by_dtype)) == (["float32", "int32"], [["0", "12k"], ["40", "0"]])
    assert (by_feature.columns, texts(by_feature)) == (["ceil"], [["9"]])


def test_the_timelines_of_shards_add_up():
    cases, findings = charts([summary_of([mismatch()]), summary_of([], seconds=8.0, cases=150)])
    assert (cases.total, cases.seconds, findings.total) == (250, 8.0, 1)
