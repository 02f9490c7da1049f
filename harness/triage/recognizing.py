"""Tells whether a failure of one backend is one that the run has met, or one that is known."""

from collections.abc import Sequence

from ...graph.passes import PASSES
from ..running.trial import Optimizer
from ..running.verdict import Failure
from ..runs.records import Known, Signature, Symptom
from ..shrinking.probe import Failing, Probe
from .features import Features, features
from .known import KnownCase
from .ledger import Ledger, best_match
from .subject import Subject
from .triggers import finding_id


class Recognizer:
    def __init__(self, subject: Subject, ledger: Ledger, known: Sequence[KnownCase]) -> None:
        self._subject, self._ledger = subject, ledger
        greeting = subject.runner.greeting
        self.known = {self._id_in_run(entry.known): entry for entry in known if entry.concerns(greeting)}

    def _id_in_run(self, known: Known) -> str:
        """Two versions or modes of one framework may both meet a known finding, and each needs a folder."""
        name = self._subject.name
        if name == self._subject.runner.greeting.name == known.backend:
            return known.id
        return finding_id(name, Symptom("error", known.id), {})

    def signatures(self, failure: Failure, found: Features | None = None) -> list[Signature]:
        """Those of the findings, met or known, that look like this failure."""
        name, symptom = self._subject.name, failure.symptom
        signatures = [entry for entry in self._ledger.like(name, symptom) if entry.id not in self.known]
        for identity, entry in self.known.items():
            if entry.looks_like(symptom, failure.wrong, found or {}):
                signatures += [Signature(identity, name, symptom, each) for each in entry.known.triggers]
        return signatures

    def match(self, failure: Failure, found: Features) -> Signature | None:
        while match := best_match(self.signatures(failure, found), found):
            if self.confirms(match.id):
                return match
        return None

    def is_known(self, failure: Failure, found: Features) -> bool:
        match = self.match(failure, found)
        return match is not None and match.id in self.known

    def confirms(self, identity: str) -> bool:
        """A known bug that this version has fixed, or this mode lacks, explains nothing, and is forgotten."""
        entry, greeting = self.known.get(identity), self._subject.runner.greeting
        if not entry or identity in self._ledger.counts or entry.is_sure_on(greeting.name, greeting.version):
            return True
        if self.stored_failure(entry) is None:
            del self.known[identity]
        return identity in self.known

    def stored_failure(self, entry: KnownCase) -> Failing | None:
        trial = Optimizer(PASSES, self._subject.runner.greeting.ops).prepare(entry.case)[0]
        verdict, found = Probe(self._subject.check)(trial), features(trial.case)
        if isinstance(verdict, Failure) and entry.looks_like(verdict.symptom, verdict.wrong, found):
            return Failing(trial, verdict)
        return None
