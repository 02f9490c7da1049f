"""What a bug's wrong answers have in common, which tells it from a second bug inside its trigger."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...graph.case import Case
from ...graph.facts import Site, facts
from ...graph.reference import Range, Traits
from ...graph.tensor import Array, Shape
from ..running.trial import Trial
from ..running.verdict import Failure, Verdict
from ..runs.records import Behaviour, Trigger, ValueWord
from ..shrinking.focusing import focused
from ..shrinking.probe import Failing
from .triggers import is_about_values, unmet
from .witnesses import WrongValues, by_case, is_close

MOST_WITNESSES = 96
_STOCK_VALUES: tuple[ValueWord, ...] = ("nan", "-inf", "inf", "lowest", "highest", "zero")


class Observer(NamedTuple):
    check: Callable[[Trial], Verdict]
    traits: Traits
    elements: int = 2  # of a wrong output, that are looked at one by one

    def observed(self, failures: Sequence[Failing], trigger: Trigger) -> Behaviour:
        """The narrowest behaviour that all of these failures have."""
        wrong = [(x.trial.case, values) for x in failures if (values := WrongValues.of(x, self.traits))]
        words = {_stock(words) for _, values in wrong for words in _words(values)}
        codes = {x.failure.wrong.codes_off for x in failures if x.failure.wrong} - {None}
        return Behaviour(
            gives=tuple(word for word in _STOCK_VALUES if word in words and None not in words),
            within_codes=1 if codes == {1} else None,
            leaks=any(self._leaks(case, values, trigger) for case, values in wrong),
            separable=bool(wrong)
            and all(self._is_separable(case, values, trigger) for case, values in wrong),
        )

    def conforms(self, failing: Failing, behaviour: Behaviour, trigger: Trigger, direct: bool) -> bool:
        """`direct` is false where a later op may have turned the wrong value into any other."""
        case, wrong, values = failing.trial.case, failing.failure.wrong, WrongValues.of(failing, self.traits)
        if not (wrong and values):
            return True
        if direct and behaviour.within_codes is not None and (wrong.codes_off or 0) > behaviour.within_codes:
            return False
        if direct and behaviour.gives and any(map(set(behaviour.gives).isdisjoint, _words(values))):
            return False
        if not behaviour.leaks and self._leaks(case, values, trigger):
            return False
        return not behaviour.separable or self._is_separable(case, values, trigger)

    def _crops(self, case: Case, values: WrongValues) -> Iterator[tuple[Shape, Case, Shape]]:
        """Some wrong elements, each with the case cropped to what it reads, and its index there."""
        for index in map(tuple, _spread(np.argwhere(values.mask), self.elements).tolist()):
            if crop := focused(case, values.name, index):
                yield index, *crop

    def _leaks(self, case: Case, values: WrongValues, trigger: Trigger) -> bool:
        needs = {key: condition for key, condition in trigger.items() if is_about_values(key)}
        return bool(needs) and any(unmet(needs, facts(crop)) for _, crop, _ in self._crops(case, values))

    def _is_separable(self, case: Case, values: WrongValues, trigger: Trigger) -> bool:
        for index, crop, there in self._crops(case, values):
            if any(not is_about_values(key) for key in unmet(trigger, facts(crop))):
                continue  # the crop has lost what the bug needs, and shows nothing
            if (verdict := self.check(Trial(crop))) is None:
                return False
            if isinstance(verdict, Failure):
                alone = verdict.wrong and verdict.wrong.actual
                width = float(values.accepted.high[index]) - float(values.accepted.low[index])
                if not (
                    alone
                    and is_close(values.actual.array[index], alone.array[there], width, alone.type.dtype)
                ):
                    return False
        return True


def _words(values: WrongValues) -> Iterator[set[str]]:
    """Those of each distinct wrong value. With more values than there are words, some are no stock ones."""
    distinct = np.unique(Range.exactly(values.actual.array).low[values.mask])
    for value in _spread(distinct, len(_STOCK_VALUES) + 1):
        yield set(Site.words(Range.exactly(value), values.actual.type))


def combined(first: Behaviour, second: Behaviour) -> Behaviour:
    """The narrowest behaviour that admits both."""
    limits = (first.within_codes, second.within_codes)
    witnesses = by_case([*first.witnesses, *second.witnesses]) | by_case(first.witnesses)
    return Behaviour(
        gives=tuple(dict.fromkeys(first.gives + second.gives)) if first.gives and second.gives else (),
        within_codes=None if None in limits else max(limit or 0 for limit in limits),
        leaks=first.leaks or second.leaks,
        separable=first.separable and second.separable,
        varies=max(first.varies, second.varies),
        witnesses=tuple(witnesses.values())[:MOST_WITNESSES],
    )


def _stock(words: set[str]) -> ValueWord | None:
    return next((word for word in _STOCK_VALUES if word in words), None)


def _spread(items: Array, count: int) -> Array:
    """Up to `count` of them, from the first to the last."""
    return items.take(np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int), axis=0)
