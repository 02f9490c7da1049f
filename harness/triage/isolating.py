"""Keeps the experiments on a new failure out of earlier findings, which are simpler and would win."""

from ...graph.case import Case
from ...graph.facts import facts
from ..running.trial import Trial
from ..running.verdict import Declined, Failure, Verdict
from ..shrinking.probe import Failing, Probe
from .recognizing import Recognizer
from .triggers import matching


class Isolation:
    def __init__(self, culprit: Failing, probe: Probe, recognizer: Recognizer) -> None:
        self._probe, self._recognizer = probe, recognizer
        self.earlier = recognizer.signatures(culprit.failure.symptom)
        # The culprit lies inside the triggers of these known findings, but does not act as they do.
        self._around = {signature.id for signature in matching(self.earlier, facts(culprit.trial.case))}

    def examine(self, trial: Trial) -> Verdict:
        """Where a known bug that surrounds the new one acts alone, the new one is absent."""
        verdict = self._probe(trial)
        if isinstance(verdict, Failure) and (match := self._recognizer.match(Failing(trial, verdict))):
            return None if match.id in self._around else Declined("it is an earlier finding")
        return verdict

    def allows(self, case: Case) -> bool:
        if not (self.earlier and matching(self.earlier, facts(case))):
            return True
        return isinstance(self.examine(Trial(case)), Failure)
