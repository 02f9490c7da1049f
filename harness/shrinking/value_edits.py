"""Edits to values. The plainest are 1, 2, 3, …: all distinct, so that a misplaced one shows."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...graph.ops.attributes import smaller
from ...graph.tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType, Tensor
from .draft import Draft

_PERIOD = 61  # prime, so that rows differ; small, so that the sum of two is exact in every dtype
_MOST_CHUNKS = 32
_MOST_DISTINCT = 12


def fitted(numbers: Array, dtype: DType) -> Array:
    """The nearest values of a dtype."""
    with np.errstate(all="ignore"):
        if dtype == "bool":
            return np.asarray(np.nan_to_num(numbers, posinf=1, neginf=0) % 2 >= 1)
        if dtype not in FLOATS:
            numbers = np.clip(np.round(np.nan_to_num(numbers)), *FINITE_RANGE[dtype])
        return np.asarray(numbers).astype(NUMPY_DTYPE[dtype])


def from_offsets(leaf: Tensor, numbers: Array) -> Array:
    zero_point = leaf.type.quant.zero_point if leaf.type.quant else 0
    return fitted(numbers + zero_point if zero_point else numbers, leaf.type.dtype).reshape(leaf.type.shape)


def with_offsets(draft: Draft, numbers: Mapping[str, Array]) -> Draft:
    return draft.with_arrays({name: from_offsets(draft.leaves[name], x) for name, x in numbers.items()})


def counting(leaves: Mapping[str, Tensor]) -> dict[str, Array]:
    """For each leaf, the offsets that count on from the last leaf's."""
    counts, start = {}, 0
    for name, leaf in leaves.items():
        numbers = np.arange(start, start + leaf.type.size) % _PERIOD + 1.0
        quant, dtype = leaf.type.quant, leaf.type.dtype
        downward = quant and quant.zero_point + _PERIOD > FINITE_RANGE[dtype][1]
        counts[name] = numbers % 2 if dtype == "bool" else -numbers if downward else numbers
        start += leaf.type.size
    return counts


def counted(draft: Draft) -> Draft:
    return with_offsets(draft, counting(draft.leaves))


def is_counted(draft: Draft) -> bool:
    counts = counting(draft.leaves)
    return all(np.array_equal(leaf.offsets(), counts[name]) for name, leaf in draft.leaves.items())


def value_cost(leaves: Mapping[str, Tensor]) -> float:
    total, counts = 0.0, counting(leaves)
    for name, leaf in leaves.items():
        numbers = leaf.offsets()
        numbers = numbers[numbers != counts[name]]
        finite = numbers[np.isfinite(numbers)]
        mantissa, exponent = np.frexp(np.abs(finite))
        digits = sum((mantissa * 2**bits % 1 > 0).sum() for bits in (1, 2, 4, 8, 16))
        signs = 3 * (finite <= 0).sum() + 3 * (finite < 0).sum()
        total += 1000 * (numbers.size - finite.size) + finite.size + signs + 8 * (finite % 1 > 0).sum()
        total += digits + (2 * np.abs(exponent - 1) + mantissa).sum()
    return total


def plain_values(draft: Draft) -> Iterator[Draft]:
    """Edits of whole tensors, which are worth trying before a case is small."""
    yield counted(draft)
    for name, count in counting(draft.leaves).items():
        numbers = draft.leaves[name].offsets()
        sizes = np.abs(numbers)
        odd = (
            np.isnan(numbers),
            numbers == np.inf,
            numbers == -np.inf,
            sizes == 0,
            sizes > 64,
            sizes < 2**-6,
        )
        for new in (
            count,
            *(np.where(mask, count, numbers) for mask in odd),
            sizes,
            -count,
            np.round(numbers),
        ):
            yield with_offsets(draft, {name: new})


def simpler_values(draft: Draft) -> Iterator[Draft]:
    yield from plain_values(draft)
    own = {name: leaf.offsets() for name, leaf in draft.leaves.items()}
    for name, count in counting(draft.leaves).items():
        for numbers in _simpler_arrays(own[name], count, draft.leaves[name].type.dtype in FLOATS):
            yield with_offsets(draft, {name: numbers})
    # Operands that have to stay equal change together.
    for value in np.unique(next(iter(own.values())))[:2] if len(own) > 1 else ():
        for new in _simpler_numbers(float(value), True):
            yield with_offsets(draft, {name: np.where(x == value, new, x) for name, x in own.items()})


def _simpler_arrays(numbers: Array, count: Array, fractions: bool) -> Iterator[Array]:
    pending = np.flatnonzero(numbers != count)
    if not pending.size:
        return
    for value in (1, np.fmax.reduce(numbers), np.fmin.reduce(numbers), numbers[pending[0]], numbers[-1]):
        yield np.full_like(numbers, value)
    chunks = 2
    while chunks <= min(2 * pending.size - 1, _MOST_CHUNKS):
        for chunk in np.array_split(pending, min(chunks, pending.size)):
            changed = numbers.copy()
            changed[chunk] = count[chunk]
            yield changed
        chunks *= 2
    distinct = np.unique(numbers[pending])
    for value in distinct if distinct.size <= _MOST_DISTINCT else ():
        same = (numbers == value) | (np.isnan(numbers) & np.isnan(value))
        for new in _simpler_numbers(float(value), fractions):
            yield np.where(same, new, numbers)


def _simpler_numbers(value: float, fractions: bool) -> Iterator[float]:
    yield from (1, 2, 3, 0, -1, -2, *((0.5,) if fractions else ()), abs(value))
    if math.isinf(value):
        yield from (math.copysign(2.0**exponent, value) for exponent in (8, 15, 64, 127))
    if not math.isfinite(value) or not value:
        return
    mantissa, exponent = math.frexp(value)
    for size in smaller(abs(exponent), 0):
        for kept in (math.copysign(0.5, value), mantissa):
            yield math.ldexp(kept, size if exponent > 0 else -size)
    yield round(value)
    for bits in (1, 2, 4, 8, 16):
        yield math.ldexp(math.trunc(mantissa * 2**bits), exponent - bits)
    yield value - math.copysign(1, value)
