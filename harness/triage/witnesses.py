"""Witnesses: stored cases of a bug with the answers that they got, to compare later answers with."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from ...graph.case import Case
from ...graph.documents import from_document, read_tensor, tensor_document, to_document
from ...graph.reference import Range, Traits
from ...graph.reference.precision import FORMATS
from ...graph.tensor import Array, Tensor
from ...graph.text import printable
from ..running.trial import Trial
from ..running.verdict import Failure
from ..runs.records import Witness
from ..shrinking.probe import Failing
from .naming import renamed

_ROUNDINGS = 4  # by which two kernels with one bug may differ, even where the right answer is exact


def witness_of(case: Case, failure: Failure | None) -> Witness:
    """Under standard names, so that two runs that come to the same case store it alike."""
    plain, wrong = renamed(case), failure and failure.wrong
    document = msgspec.to_builtins(to_document(plain))
    if not (failure and wrong):
        return Witness(document, right=failure is None)
    if not wrong.actual:
        return Witness(document, gave=failure.message.removeprefix(f"{printable(wrong.name)} is "))
    output = plain.graph.outputs[case.graph.outputs.index(wrong.name)]
    tensor = tensor_document(wrong.actual.type, wrong.actual.array)
    return Witness(document, output=output, gave=msgspec.to_builtins(tensor))


def case_of(witness: Witness) -> Case:
    return from_document(witness.case)


def by_case(witnesses: Iterable[Witness]) -> dict[bytes, Witness]:
    return {msgspec.json.encode(witness.case): witness for witness in witnesses}


class WrongValues(NamedTuple):
    """The first output whose values are wrong."""

    name: str
    actual: Tensor
    accepted: Range
    mask: Array

    @classmethod
    def of(cls, failing: Failing, traits: Traits) -> "WrongValues | None":
        if not ((wrong := failing.failure.wrong) and wrong.actual):
            return None
        accepted = failing.trial.accepted(traits)[wrong.name]
        return cls(wrong.name, wrong.actual, accepted, ~accepted.accepts(wrong.actual.array))


def is_close(first: Array, second: Array, width: Array | float, dtype: str) -> Array:
    """Whether two wrong values are the same, as nearly as two right ones need be."""
    with np.errstate(all="ignore"):
        first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
        rounding = next((_ROUNDINGS * form.epsilon for name, form in FORMATS.items() if name == dtype), 0)
        leeway = np.nan_to_num(width + rounding * np.abs(first), posinf=0)
        return np.asarray(
            (first == second) | (np.isnan(first) & np.isnan(second)) | (abs(first - second) <= leeway)
        )


def changes(then: Witness, now: Witness, traits: Traits, same_build: bool) -> list[tuple[int, ...]] | None:
    """The elements that are wrong in another way now. None if nothing is, and empty if more than values are.

    Another build may have wider vectors, so that a bug reaches other elements. Only those that were wrong
    both times are compared there.
    """
    if now.right or (then.right and not same_build):
        return None
    if isinstance(then.gave, str) or isinstance(now.gave, str) or then.output != now.output:
        return None if (then.right, then.gave) == (now.right, now.gave) else []
    old, new = read_tensor(then.gave), read_tensor(now.gave)
    accepted = Trial(case_of(now)).accepted(traits)[now.output]
    changed = ~accepted.accepts(new.array) & (same_build | ~accepted.accepts(old.array))
    with np.errstate(invalid="ignore"):
        changed &= ~is_close(old.array, new.array, accepted.high - accepted.low, new.type.dtype)
    return [tuple(index) for index in np.argwhere(changed).tolist()] or None
