"""Fresh values for a case whose structure has changed, since the old ones may now mask its fault."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...graph.reference import evaluate
from ...graph.tensor import FINITE_RANGE, FLOATS, Array, Tensor
from .draft import Draft
from .value_edits import fitted, with_offsets

_POOL = 64


def _each(draft: Draft, draw: Callable[[str, Tensor], Array]) -> Draft:
    return with_offsets(draft, {name: draw(name, leaf) for name, leaf in draft.leaves.items()})


def scrambled(draft: Draft, rng: Generator, least: int = 1, greatest: int = 9, unit: float = 1) -> Draft:
    """Small multiples of `unit` in no order."""
    return _each(draft, lambda _, leaf: rng.integers(least, greatest + 1, leaf.type.size) * unit)


def shuffled(draft: Draft, rng: Generator, earlier: Draft) -> Draft:
    """Values drawn from the same leaves of an earlier draft, for a fault that needs their kind."""
    return _each(draft, lambda name, x: rng.choice(earlier.leaves.get(name, x).offsets(), x.type.size))


def saturated(draft: Draft, side: int) -> Draft:
    """Every value at one end of its dtype, where the fewest terms overflow a sum."""
    ends = {name: np.full(x.type.shape, FINITE_RANGE[x.type.dtype][side]) for name, x in draft.leaves.items()}
    return draft.with_arrays({name: fitted(end, draft.leaves[name].type.dtype) for name, end in ends.items()})


def _mixed(draft: Draft, rng: Generator, earlier: Draft) -> Draft:
    """Any leaf's earlier values, of either sign. A rare value is as likely as a common one."""
    numbers = np.unique(np.concatenate([leaf.offsets() for leaf in earlier.leaves.values()]))
    if not np.isfinite(numbers).all():
        numbers = np.array([np.nan, np.inf, 1, *rng.choice(numbers, 2)])
    pool = rng.choice(numbers, _POOL) * rng.choice((1, 1, -1), _POOL)
    return _each(draft, lambda _, leaf: rng.choice(pool, leaf.type.size))


def _spread(draft: Draft, rng: Generator, octaves: float) -> Draft:
    """Values that use every digit, with magnitudes up to `octaves` either side of 1."""

    def draw(_: str, leaf: Tensor) -> Array:
        dtype, size = leaf.type.dtype, leaf.type.size
        widest = np.log2(max(FINITE_RANGE[dtype][1], 2))
        reach = min(octaves, widest) if dtype in FLOATS else widest
        exponents = rng.uniform(-reach * (dtype in FLOATS), reach, size)
        return np.asarray(rng.choice((1, -1), size) * 2**exponents)

    return _each(draft, draw)


def _cancelling(draft: Draft, rng: Generator) -> Draft:
    """One leaf undoes what the others compute, so that only the rounding is left."""
    name = min(reversed(draft.leaves), key=lambda name: (draft.leaves[name].type.rank, rng.random()))
    leaf = draft.leaves[name]
    others = with_offsets(_spread(draft, rng, 2), {name: np.zeros(leaf.type.size)})
    reader = next((node.name for node in draft.nodes.values() if name in node.inputs), None)
    if not reader or not (case := others.case()):
        return others
    result = evaluate(case)[reader].typical(case.graph.types[reader].dtype).astype(np.float64)
    return with_offsets(others, {name: np.resize(-result, leaf.type.size)})


def refilled(draft: Draft, rng: Generator, earlier: Draft) -> Draft:
    """Values of a kind picked at random, for a fault that 1, 2, 3 do not show."""
    kinds: list[Callable[[], Draft]] = [
        lambda: shuffled(draft, rng, earlier),
        lambda: _mixed(draft, rng, earlier),
        lambda: scrambled(draft, rng, -9, 9),
        lambda: saturated(draft, int(rng.integers(2))),
        lambda: _spread(draft, rng, rng.choice((2, 14, 30))),
        lambda: _cancelling(draft, rng),
    ]
    return kinds[rng.integers(len(kinds))]()
