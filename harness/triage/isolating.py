"""Keeps the experiments on a new failure out of earlier findings, which are simpler and would win."""

from ...graph.case import Case
from ...graph.facts import Facts, facts
from ...graph.ops import OPS
from ...graph.ops.facts import SHAPES
from ..running.trial import Trial
from ..running.verdict import Declined, Failure, Verdict
from ..shrinking.probe import Failing, Probe
from .recognizing import Recognizer
from .triggers import matching, name_of, unmet


class Isolation:
    """Only a finding that needs something that the failure lacks is kept out of reach.

    Into any other, the failure can shrink only by shedding what it had by chance, and then it is a repeat.
    """

    def __init__(self, culprit: Failing, probe: Probe, recognizer: Recognizer) -> None:
        self._probe, self._recognizer, found = probe, recognizer, facts(culprit.trial.case)
        self.earlier = recognizer.signatures(culprit.failure.symptom)
        near = [
            x for x in self.earlier if not any(_is_lacking(key, found) for key in unmet(x.trigger, found))
        ]
        # The failure is near enough to these known findings, but does not act as they do.
        self._around = {x.id for x in near if not recognizer.admits(x, culprit)}
        self.reachable = {x.id for x in near} - self._around
        self._barred = [x for x in self.earlier if x.id not in self.reachable]

    def examine(self, trial: Trial) -> Verdict:
        """Where a known bug that surrounds the new one acts alone, the new one is absent."""
        verdict = self._probe(trial)
        if isinstance(verdict, Failure) and self._barred:
            match = self._recognizer.match(Failing(trial, verdict))
            if match and match.id not in self.reachable:
                return None if match.id in self._around else Declined("it is an earlier finding")
        return verdict

    def allows(self, case: Case) -> bool:
        return not matching(self._barred, facts(case)) or isinstance(self.examine(Trial(case)), Failure)


def _is_lacking(key: str, found: Facts) -> bool:
    """To fall short of a number or an extent is not that: elements can move from one axis to another."""
    extents = [fact.name for fact in SHAPES] + [
        label for op in OPS.values() for label in op.signature.entries
    ]
    return name_of(key) not in extents and not isinstance(found.get(key), int)
