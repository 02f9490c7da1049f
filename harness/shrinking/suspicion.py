"""Learns, from the edits that lose a failure, which facts of a case the fault needs.

This is probabilistic delta debugging: an attempt is made only where it is likely to succeed, so that a few
dozen of them strip a case of most of what it has by chance.
"""

import math
from collections.abc import Callable

from ...graph.case import Case

Fact = tuple[str, int | str]  # a feature, with a word that it holds or a number that it reaches
Facts = frozenset[Fact]

_PRIOR = 0.06
_WORTH_TRYING = 0.4


class Suspicion:
    def __init__(self, facts_of: Callable[[Case], Facts]) -> None:
        self.facts_of = facts_of
        self._needed: dict[Fact, float] = {}  # the probability of each

    def is_worth_trying(self, lost: Facts) -> bool:
        return bool(lost) and self._survival(lost) >= _WORTH_TRYING

    def blame(self, lost: Facts) -> None:
        """The failure went away with these facts."""
        if (surprise := 1 - self._survival(lost)) > 0:
            self._needed |= {fact: min(1, self._needed.get(fact, _PRIOR) / surprise) for fact in lost}

    def likely_needs(self, case: Case) -> Facts:
        return frozenset(fact for fact in self.facts_of(case) if self._needed.get(fact, 0) > 0.6)

    def _survival(self, lost: Facts) -> float:
        # Sorted, since the order of a set, and so the product's last digit, varies from run to run.
        return math.prod(sorted(1 - self._needed.get(fact, _PRIOR) for fact in lost))
