"""Execution windows."""

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from ..graph.limits import MAX_RANK
from ..graph.windows import Dimension, Window


def execution_windows(
    *,
    min_rank: int = 1,
    max_rank: int = 3,
    min_iterations: int = 1,
    max_iterations: int = 6,
    max_start: int = 8,
    max_step: int = 5,
) -> st.SearchStrategy[Window]:
    """Valid windows; the iterations are those of each dimension. They shrink to one element at the origin."""
    if not 0 <= min_rank <= max_rank <= MAX_RANK:
        raise InvalidArgument(f"needs 0 ≤ min_rank ≤ max_rank ≤ {MAX_RANK}, not {min_rank} and {max_rank}")
    if not 0 <= min_iterations <= max_iterations or max_start < 0 or max_step < 1:
        raise InvalidArgument("needs 0 ≤ min_iterations ≤ max_iterations, max_start ≥ 0 and max_step ≥ 1")
    dimensions = st.builds(
        lambda iterations, start, step: Dimension(start, start + iterations * step, step),
        st.integers(min_iterations, max_iterations),
        st.integers(0, max_start),
        st.integers(1, max_step),
    )
    return st.lists(dimensions, min_size=min_rank, max_size=max_rank).map(tuple).map(Window)
