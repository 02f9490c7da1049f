"""Crops a case to what one element of an output is computed from."""

from functools import partial

import numpy as np

from ...graph.case import Case
from ...graph.reference import evaluate
from .draft import Draft
from .edits import made
from .resizing import resized

Index = tuple[int, ...]


def focused(case: Case, output: str, index: Index) -> tuple[Case, Index] | None:
    """A smaller case if there is one, and where in it that element is, with the same right value."""
    start, right = case, _bounds(case, output, index)
    long_axes = [axis for axis, extent in enumerate(case.graph.types[output].shape) if extent > 1]
    # An axis may resist, as when a node reads it whole or reads one value at two places.
    for axes in (long_axes, *([axis] for axis in long_axes if len(long_axes) > 1)):
        draft = Draft(case).but(outputs=(output,))
        if not (axes := [axis for axis in axes if draft.types[output].shape[axis] > 1]):
            continue
        alone = Draft(draft.case() or case)
        other = made(partial(resized, alone, {output: {axis: np.array([index[axis]]) for axis in axes}}))
        moved = tuple([0 if axis in axes else position for axis, position in enumerate(index)])
        shape = tuple([1 if axis in axes else n for axis, n in enumerate(draft.types[output].shape)])
        if other and other.graph.types[output].shape == shape and _bounds(other, output, moved) == right:
            case, index = other, moved
    return None if case is start else (case, index)


def _bounds(case: Case, output: str, index: Index) -> str:
    accepted = evaluate(case)[output]
    return repr([accepted.low[index] + 0.0, accepted.high[index] + 0.0])  # as text, NaN equals itself
