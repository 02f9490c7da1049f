"""Finds the fewest nodes of a graph that still fail."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter

import numpy as np

from ...graph.reference import TRAITS, Range
from ...graph.tensor import Array
from ..running.trial import Trial
from ..running.verdict import Failure
from .cost import all_elements
from .cutting import ancestors, cut_to, operations, subsets
from .draft import Draft
from .edits import made
from .edits.shapes import free_axes
from .probe import SHRINK_SHARE, Failing, Probe
from .resizing import resized

_FEW_NODES = 12
_VAST_ELEMENTS = 2_000_000
_MINIATURE_EXTENT = 5


def localize(
    start: Failing, probe: Probe, fits: Callable[[Failure], bool], suspects: Sequence[str] = ()
) -> Failing:
    """The fewest nodes that still fail, with `suspects` tried first."""
    best = start
    while True:
        case, wrong = best.trial.case, best.failure.wrong
        names = operations(case)
        upstream = ancestors(case, wrong.name) if wrong else names
        first = (
            sorted(upstream, key=lambda name: name not in suspects) if len(names) <= _FEW_NODES else upstream
        )
        for kept in chain(_guess_in_miniature(best, probe, fits), subsets(names, first)):
            if probe.ends(SHRINK_SHARE):
                return best
            if part := cut_to(best.trial, set(kept)):
                verdict = probe(trial := Trial(part))
                if isinstance(verdict, Failure) and fits(verdict):
                    best = Failing(trial, verdict)
                    break
        else:
            return last_node_alone(best, probe) or best


def last_node_alone(start: Failing, probe: Probe) -> Failing | None:
    """A right but unusual result, such as a sum that overflowed, may be what the next node gets wrong."""
    case, wrong = start.trial.case, start.failure.wrong
    if not (wrong and wrong.actual and 1 < len(operations(case)) <= _FEW_NODES):
        return None
    widest = start.trial.ranges(frozenset(TRAITS))
    for edge in (attrgetter("high"), attrgetter("low"), _nan_if_accepted):
        ends = {name: Range(values := edge(own), values) for name, own in widest.items()}
        if part := cut_to(start.trial, {wrong.name}, ends):
            verdict = probe(trial := Trial(part))
            if isinstance(verdict, Failure) and verdict.wrong and verdict.wrong.actual == wrong.actual:
                return Failing(trial, verdict)
    return None


def _nan_if_accepted(accepted: Range) -> Array:
    return accepted.high if accepted.nan is None else np.where(accepted.nan, np.nan, accepted.high)


def _guess_in_miniature(
    start: Failing, probe: Probe, fits: Callable[[Failure], bool]
) -> Iterator[Sequence[str]]:
    """Halving a long graph of large tensors is slow, and a small copy often shows the same nodes."""
    case = start.trial.case
    if len(operations(case)) <= _FEW_NODES or all_elements(case) < _VAST_ELEMENTS:
        return
    small = case
    for name, axis, _ in free_axes(Draft(case)):
        if name in small.graph.types and small.graph.types[name].shape[axis] > _MINIATURE_EXTENT:
            small = (
                made(partial(resized, Draft(small), {name: {axis: np.arange(_MINIATURE_EXTENT)}})) or small
            )
    if all_elements(small) < _VAST_ELEMENTS:
        verdict = probe(trial := Trial(small))
        if isinstance(verdict, Failure) and fits(verdict):
            guess = operations(localize(Failing(trial, verdict), probe, fits).trial.case)
            if len(guess) < len(operations(case)):
                yield guess
