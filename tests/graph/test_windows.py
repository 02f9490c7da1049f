import itertools
import math

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from graphparity.graph.errors import UsageError
from graphparity.graph.windows import Dimension, Window, merge_dimensions
from graphparity.strategies import execution_windows

quick = settings(max_examples=60, derandomize=True, deadline=None)

# The window of the Compute Library's own test of partial ranges.
PARTIAL = Window.of((4, 20, 4), (3, 32, 5), (1, 2, 1))
ROW_8 = [(4, 8), (8, 8), (12, 8), (16, 8)]


def plain_loops(window):
    return [p[::-1] for p in itertools.product(*[range(*d) for d in reversed(window.dimensions)])]


def visited(boxes):
    return [point for box in boxes for point in plain_loops(box)]


def addresses(table):
    extents, strides = [row[0] for row in table], [row[1] for row in table]
    return [sum(c * s for c, s in zip(p, strides, strict=True)) for p in plain_loops(Window.over(extents))]


@pytest.mark.parametrize(
    ("first", "last", "points", "rows", "row_sizes"),
    [
        (0, 0, [(4, 3)], [(4, 8)], [4]),
        (1, 2, [(8, 3), (12, 3)], [(8, 16)], [8, 8]),
        (3, 5, [(16, 3), (4, 8), (8, 8)], [(16, 20), (4, 12)], [4, 8, 8]),
        (2, 8, [(12, 3), (16, 3), *ROW_8, (4, 13)], [(12, 20), (4, 20), (4, 8)], [8, 8, 16, 16, 16, 16, 4]),
        (4, 7, ROW_8, [(4, 20)], [16, 16, 16, 16]),
    ],
)
def test_partial_ranges(first, last, points, rows, row_sizes):
    boxes = list(PARTIAL.visit(first, last))
    assert visited(boxes) == [(x, y, 1) for x, y in points]
    assert [box.dimension(0)[:2] for box in boxes] == rows
    assert [box.shape[0] * 4 for box in boxes for _ in range(box.iterations)] == row_sizes


def test_full_rows_share_one_box_and_so_do_full_planes():
    shapes = [box.shape for box in Window.over((2, 3, 4)).visit(1, 22)]
    assert shapes == [(1, 1, 1), (2, 2, 1), (2, 3, 2), (2, 2, 1), (1, 1, 1)]


def test_an_invalid_window_is_still_visited_to_its_end():
    window = PARTIAL.with_dimension(2, Dimension(0, 2))
    assert not window.is_valid
    assert window.shape == (4, 5, 2)
    assert len(visited(window.visit())) == 40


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
    assert visited(window.visit()) == plain_loops(window)


@quick
@given(execution_windows(), st.data())
def test_a_range_visits_its_own_iterations_in_order(window, data):
    first = data.draw(st.integers(0, window.iterations - 1))
    last = data.draw(st.integers(first, window.iterations - 1))
    assert visited(window.visit(first, last)) == plain_loops(window)[first : last + 1]


@quick
@given(execution_windows(), st.integers(0, 2), st.integers(1, 8))
def test_parts_are_valid_disjoint_and_complete(window, index, count):
    index %= len(window.dimensions)
    parts = [window.split(index, i, count) for i in range(count)]
    assert all(part.is_valid for part in parts)
    assert sorted(visited(parts)) == sorted(plain_loops(window))


def test_dimensions_merge_only_where_every_tensor_is_dense():
    assert merge_dimensions([(4, 1, 1), (1, 9, 9), (3, 4, 4), (2, 12, 12)]) == [(24, 1, 1)]
    for padded_or_broadcast in (6, 0):
        table = [(4, 1, 1), (3, 4, padded_or_broadcast)]
        assert merge_dimensions(table) == table


@quick
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from([0, 0, 1])), max_size=4))
def test_merging_keeps_the_addresses(dimensions):
    stored = [extent + spare for extent, spare in dimensions]
    table = [(extent, math.prod(stored[:d])) for d, (extent, _) in enumerate(dimensions)]
    assert addresses(merge_dimensions(table)) == addresses(table)


def test_windows_shrink_to_one_element():
    assert find(execution_windows(), lambda _: True, settings=quick) == Window.of((0, 1, 1))
