"""How much a range can tell: whether it is tight, merely loose, or blind to a wrong answer."""

import numpy as np

from ..case import Case
from ..ops import Node
from ..tensor import FINITE_RANGE, FLOATS, Array, DType
from .evaluation import evaluate
from .pooling import Indices
from .precision import FORMATS
from .ranges import Range
from .traits import ONE_ROUNDING, Traits

TOO_WIDE = "rounding could hide a wrong answer"
UNSPECIFIED = "its results may overflow, or are unspecified"

# A range is loose once its width is this share of its value.
_LOOSE = {dtype: max(2.0**-5, 16 * form.epsilon) for dtype, form in FORMATS.items()}
_FEW_STEPS = 3  # a tie between two codes, and one more code each way
_MANY_STEPS = 64
_BLUNT_SHARE = 0.1
_BLIND_SHARE = 0.5


def is_blunt(accepted: Range, dtype: DType) -> bool:
    """Whether enough elements are loose to deserve a closer look. Every case pays for this."""
    return _loose_share(accepted, dtype, _LOOSE.get(dtype, 0)) > _BLUNT_SHARE


def may_be_blind(accepted: Range, dtype: DType) -> bool:
    """A cheap test that every blind range meets."""
    return isinstance(accepted, Indices) or _loose_share(accepted, dtype, 0.5) > _BLIND_SHARE


def _loose_share(accepted: Range, dtype: DType, relative_width: float) -> float:
    """The share of loose elements among those that need not be zero; for bools, among all."""
    if accepted.is_exact:
        return 0
    width = accepted.high - accepted.low
    if dtype == "bool":
        return np.count_nonzero(width) / width.size
    if dtype not in FLOATS:
        return _share(width > _FEW_STEPS, accepted.magnitude > 0)
    form = FORMATS[dtype]
    loose = width > relative_width * np.minimum(np.abs(accepted.low), form.greatest) + form.normal
    if not loose.any():
        return 0
    # Between the largest number and infinity there is only a rounding.
    loose &= (accepted.low < form.greatest) & (accepted.high > -form.greatest)
    loose = loose if accepted.poles is None else loose & ~accepted.poles
    return _share(loose, accepted.magnitude >= form.normal)


def _share(part: Array, whole: Array) -> float:
    return int(np.count_nonzero(part)) / max(1, int(np.count_nonzero(whole)))


def middle_and_radius(x: Range, dtype: DType) -> tuple[Array, Array]:
    """Of a float range. The middle is NaN where the range reaches from ordinary numbers to infinity."""
    if x.is_exact:
        return x.low, np.zeros(x.low.shape)
    low, high = (np.clip(bound, *FINITE_RANGE[dtype]) for bound in (x.low, x.high))
    radius = (high - low) / 2
    middle = np.where(radius > 0, (x.low + x.high) / 2, np.where(x.low < 0, x.low, x.high))
    return np.where(np.isinf(middle) & (radius > 0), np.nan, middle), radius


def central_results(case: Case) -> dict[str, Range]:
    """One right answer for each float: the middle of its node's own range, or zero if that is as near."""

    def settle(node: Node, operands: list[Range], _: Traits, accepted: Range) -> Range:
        dtype = case.graph.types[node.name].dtype
        if accepted.is_exact or dtype not in FLOATS:
            return accepted
        middle, radius = middle_and_radius(accepted, dtype)
        return Range.exactly(np.where(np.abs(middle) <= radius, 0, middle))

    return evaluate(case, frozenset({ONE_ROUNDING}), settle=settle)


def blindness(accepted: Range, central: Range, dtype: DType) -> str | None:
    """Why most of an output's elements would accept zero, or nearly anything, in place of their value."""
    if isinstance(accepted, Indices):
        assert isinstance(central, Indices)
        choices, ties, taps = (
            mask.reshape(accepted.low.size, -1).sum(1)
            for mask in (accepted.right, central.right, accepted.taps >= 0)
        )
        unspecified = np.broadcast_to(accepted.free, accepted.low.shape).ravel()
        telling = ties < taps
        blind = choices == taps
    elif dtype in FLOATS:
        _, radius = middle_and_radius(accepted, dtype)
        if accepted.poles is not None:
            radius = np.where(accepted.poles, 0, radius)
        size, normal = np.minimum(np.abs(central.low), FORMATS[dtype].greatest), FORMATS[dtype].normal
        unspecified = np.isnan(size) & (radius > _LOOSE[dtype] * np.abs(accepted.typical(dtype), dtype=float))
        blind = 2 * radius >= np.maximum(size, normal)
        # A zero that accepts zero tells nothing either way, unless it accepts every other value as well.
        telling = (size >= normal) | (radius >= np.fmax.reduce(size, None, initial=1))
    else:
        many = 1 if dtype == "bool" else _MANY_STEPS
        unspecified = central.high - central.low >= many
        blind = accepted.high - accepted.low >= many
        blind |= accepted.holds(0) & (np.abs(central.low) > _FEW_STEPS)
        telling = blind | (central.low != 0) | (dtype == "bool")
    if unspecified.mean() > _BLIND_SHARE:
        return UNSPECIFIED
    telling = telling & ~unspecified
    return TOO_WIDE if _share(blind & telling, telling) > _BLIND_SHARE else None
