import itertools
import math

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from graphparity.graph.errors import UsageError
from graphparity.graph.windows import Dimension, Window
from graphparity.strategies.execution import execution_windows

quick = settings(max_examples=60, derandomize=True, deadline=None)

# The window of the Compute Library's own test of partial ranges.
PARTIAL = Window.of((4, 20, 4), (3, 32, 5), (1, 2, 1))
ROW_8 = [(4, 8), (8, 8), (12, 8), (16, 8)]


def plain_loops(window):
    return [p[::-1] for p in itertools.product(*[range(*d) for d in reversed(window.dimensions)])]


def addresses(window, strides):
    return [sum(c * s for c, s in zip(p, strides, strict=True)) for p in plain_loops(window)]


@pytest.mark.parametrize(
    ("first", "last", "visited", "callbacks", "row_sizes"),
    [
        (0, 0, [(4, 3)], [(4, 8)], [4]),
        (1, 2, [(8, 3), (12, 3)], [(8, 16)], [8, 8]),
        (3, 5, [(16, 3), (4, 8), (8, 8)], [(16, 20), (4, 12)], [4, 8, 8]),
        (2, 8, [(12, 3), (16, 3), *ROW_8, (4, 13)], [(12, 20), (4, 20), (4, 8)], [8, 8, 16, 16, 16, 16, 4]),
        (4, 7, ROW_8, [(4, 20)], [16, 16, 16, 16]),
    ],
)
def test_partial_ranges(first, last, visited, callbacks, row_sizes):
    rows = []
    seen = [(p, rows[-1][1] - rows[-1][0]) for p in PARTIAL.visit(first, last, lambda *row: rows.append(row))]
    assert [p for p, _ in seen] == [(x, y, 1) for x, y in visited]
    assert rows == callbacks
    assert [size for _, size in seen] == row_sizes


def test_full_rows_share_one_callback_in_each_plane():
    rows = []
    list(Window.over((2, 3, 2)).visit(1, 10, lambda *row: rows.append(row)))
    assert rows == [(1, 2), (0, 2), (0, 2), (0, 1)]


def test_an_invalid_window_is_still_visited_to_its_end():
    window = PARTIAL.with_dimension(2, Dimension(0, 2))
    assert not window.is_valid
    assert window.shape == (4, 5, 2)
    assert len(list(window.visit())) == 40


@pytest.mark.parametrize(
    ("dimension", "valid"),
    [((0, 0, 0), True), ((2, 2, 3), True), ((1, 7, 3), True), ((1, 7, 4), False), ((3, 2, 1), False)],
)
def test_validity(dimension, valid):
    assert Window.of(dimension).is_valid == valid


def test_misuse_is_named():
    with pytest.raises(UsageError, match="stands still"):
        list(Window.of((0, 0, 0)).visit())
    with pytest.raises(UsageError, match="not among"):
        list(PARTIAL.visit(0, 20))
    with pytest.raises(UsageError, match="no part 2 of 2"):
        PARTIAL.split(0, 2, 2)
    with pytest.raises(InvalidArgument):
        execution_windows(max_step=0)


def test_the_first_parts_take_the_remainder():
    assert [Dimension(0, 20, 2).split(i, 4)[:2] for i in range(4)] == [(0, 6), (6, 12), (12, 16), (16, 20)]


@quick
@given(execution_windows(min_rank=0, max_rank=4, min_iterations=0, max_iterations=4))
def test_the_iterator_equals_plain_loops(window):
    assert window.is_valid
    assert list(window.visit()) == plain_loops(window)


@quick
@given(execution_windows(), st.data())
def test_each_element_lies_in_the_row_last_announced(window, data):
    first = data.draw(st.integers(0, window.iterations - 1))
    last = data.draw(st.integers(first, window.iterations - 1))
    rows = []
    seen = [(p, rows[-1]) for p in window.visit(first, last, lambda *row: rows.append(row))]
    assert [p for p, _ in seen] == plain_loops(window)[first : last + 1]
    assert all(begin <= p[0] < end for p, (begin, end) in seen)


@quick
@given(execution_windows(), st.integers(0, 2), st.integers(1, 8))
def test_parts_are_valid_disjoint_and_complete(window, index, count):
    index %= len(window.dimensions)
    parts = [window.split(index, i, count) for i in range(count)]
    assert all(part.is_valid for part in parts)
    assert sorted(p for part in parts for p in part.visit()) == sorted(window.visit())


def test_collapse_merges_dense_dimensions():
    window = Window.of((0, 4, 2), (0, 3, 1), (1, 2, 1))
    assert window.collapse(0, 3, (4, 3, 2), (1, 4, 12)) == Window.of((12, 24, 2), (0, 1, 1), (0, 1, 1))


@pytest.mark.parametrize(
    ("window", "strides"),
    [
        (Window.of((0, 2, 1), (0, 3, 1)), (1, 4)),  # upstream collapses this to elements 0 to 5
        (Window.of((0, 4, 3), (0, 3, 1)), (1, 4)),
        (Window.over((4, 3)), (1, 6)),
        (Window.over((4, 3)), (1, 0)),
        (Window.of((0, 4, 1), (0, 0, 0)), (1, 4)),
    ],
)
def test_collapse_refuses_what_would_visit_other_elements(window, strides):
    assert window.collapse(0, 2, (4, 3), (1, 4), strides) is window


@settings(quick, max_examples=200)
@given(execution_windows(min_rank=2, max_start=1, max_step=2, max_iterations=3), st.data())
def test_collapse_keeps_the_addresses(window, data):
    rank = len(window.dimensions)
    spare = st.sampled_from([0, 0, 0, 1])
    extents = [dimension.end + data.draw(spare) for dimension in window.dimensions]
    stored = [extent + data.draw(spare) for extent in extents]
    strides = [math.prod(stored[:d]) for d in range(rank)]
    collapsed = window.collapse(data.draw(st.integers(0, rank - 2)), rank, extents, strides)
    assert addresses(collapsed, strides) == addresses(window, strides)


def test_windows_shrink_to_one_element():
    assert find(execution_windows(), lambda _: True, settings=quick) == Window.of((0, 1, 1))
