"""The same graph on other values, to see which of them a fault needs."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ...graph.case import Case
from ...graph.facts import NOTABLE_VALUES
from ...graph.tensor import FINITE_RANGE, Array, Tensor
from ..shrinking.draft import Draft
from ..shrinking.value_edits import from_offsets

# Values of one kind at a time: the least and the greatest whole number, and the unit that they count.
_KINDS = ((1, 63, 1), (0, 1, 1), (-9, -1, 1), (17, 2047, 2**-10), (64, 30_000, 1), (-30_000, -64, 1))
_DRAWS_OF_EACH = 3
_FACTORS = (-1, 2, 0.5, 2**8, 2**-8)


def other_values(case: Case, rng: Generator) -> Iterator[Case]:
    draft = Draft(case)
    fillings = [{name: new} for name, leaf in draft.leaves.items() for new in _of_one_leaf(leaf, rng)]
    for kind in _KINDS * _DRAWS_OF_EACH:
        fillings.append({name: _of_kind(kind, leaf, rng) for name, leaf in draft.leaves.items()})
    for filling in fillings:
        arrays = {name: from_offsets(draft.leaves[name], numbers) for name, numbers in filling.items()}
        if other := draft.with_arrays(arrays).case():
            yield other


def _of_one_leaf(leaf: Tensor, rng: Generator) -> Iterator[Array]:
    numbers = leaf.offsets()
    yield from (numbers * factor for factor in _FACTORS)
    yield from (_of_kind(kind, leaf, rng) for kind in _KINDS)
    # The most outlandish element is the likeliest to matter.
    oddest = np.argmax(np.nan_to_num(np.abs(numbers), nan=np.inf) + np.where(numbers == 0, 64, 0))
    for value in (np.nan, np.inf, -np.inf, *FINITE_RANGE[leaf.type.dtype], *NOTABLE_VALUES):
        yield np.where((numbers == numbers[oddest]) | (np.arange(numbers.size) == oddest), value, numbers)


def _of_kind(kind: tuple[int, int, float], leaf: Tensor, rng: Generator) -> Array:
    least, greatest, unit = kind
    return rng.integers(least, greatest + 1, leaf.type.size) * unit


def at_the_same_ends(draft: Draft, earlier: Draft) -> Draft:
    """Where a leaf held the lowest or the highest value of its dtype, it holds that of its new one."""
    arrays = {}
    for name, leaf in draft.leaves.items():
        if (old := earlier.leaves.get(name)) and old.type.size == leaf.type.size:
            arrays[name] = leaf.array.copy()
            for old_end, end in zip(FINITE_RANGE[old.type.dtype], FINITE_RANGE[leaf.type.dtype], strict=True):
                arrays[name][old.array.reshape(leaf.type.shape) == old_end] = end
    return draft.with_arrays(arrays)
