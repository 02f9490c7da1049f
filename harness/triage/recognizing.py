"""Tells whether a failure of one backend is one that the run has met, or one that is known."""

from collections.abc import Sequence

from ...graph.passes import optimize
from ..running.trial import Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import Signature, Symptom
from ..shrinking.probe import Failing, Probe
from .features import Features
from .known import KnownCase
from .ledger import Ledger, best_match
from .subject import Subject
from .triggers import finding_id


class Recognizer:
    def __init__(self, subject: Subject, ledger: Ledger, known: Sequence[KnownCase]) -> None:
        self._subject, self._ledger = subject, ledger
        greeting = subject.runner.greeting
        self.known = {self._id_in_run(entry.known.id): entry for entry in known if entry.concerns(greeting)}

    def _id_in_run(self, stored: str) -> str:
        """Two versions of one framework may both meet a known finding, and each needs a folder."""
        name = self._subject.name
        return (
            stored
            if name == self._subject.runner.greeting.name
            else finding_id(name, Symptom("error", stored), {})
        )

    def signatures(self, failure: Failure) -> list[Signature]:
        """Those of the findings, met or known, that look like this failure."""
        name, symptom = self._subject.name, failure.symptom
        codes_off = (failure.wrong and failure.wrong.codes_off) or 0
        signatures = [entry for entry in self._ledger.like(name, symptom) if entry.id not in self.known]
        for identity, (known, _) in self.known.items():
            if known.symptom == symptom and (known.within_codes is None or codes_off <= known.within_codes):
                signatures += [Signature(identity, name, symptom, trigger) for trigger in known.triggers]
        return signatures

    def match(self, failure: Failure, found: Features) -> Signature | None:
        while match := best_match(self.signatures(failure), found):
            if self.confirms(match.id):
                return match
        return None

    def confirms(self, identity: str) -> bool:
        """A known bug that this version has fixed explains nothing, and is forgotten."""
        entry = self.known.get(identity)
        if (
            not entry
            or identity in self._ledger.counts
            or self._subject.runner.greeting.version in entry.known.seen_in
        ):
            return True
        if self.stored_failure(entry) is None:
            del self.known[identity]
        return identity in self.known

    def stored_failure(self, entry: KnownCase) -> Failing | None:
        trial = Trial(
            entry.case.with_graph(optimize(entry.case.graph)) if entry.case.hints.optimize else entry.case
        )
        verdict = Probe(self._subject.check)(trial)
        return Failing(trial, verdict) if fails_with(verdict, entry.known.symptom) else None
