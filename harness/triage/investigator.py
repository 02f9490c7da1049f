"""Takes one backend's failures apart into their causes."""

from collections.abc import Iterator, Sequence

from ...graph.case import Case
from ..running.trial import Trial
from ..running.verdict import Failure, Verdict
from ..runs.records import Finding, Signature, Stability, Symptom
from ..shrinking.cutting import cut_to, operations
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import Reducer, localize
from .explaining import Explanation, escapes, explain
from .features import Features, family, features
from .known import KnownCase
from .ledger import Backoff, Ledger, Sighting, best_match
from .subject import HANG_PATIENCE, Subject
from .triggers import finding_id, lowered, rules_out, same_cause, unmet
from .writeup import Writer

_MOST_CAUSES = 12  # in one case
_INTERMITTENT_TRIES = 10
_FATAL = ("crash", "hang")  # these cost a new process, or a long wait, each time
FROM_OUTSIDE = {f"was killed by SIG{name}" for name in ("KILL", "TERM", "INT", "HUP")}


class Investigator:
    def __init__(
        self, subject: Subject, ledger: Ledger, known: Sequence[KnownCase], writer: Writer, thorough: bool
    ) -> None:
        """A `thorough` one looks behind every repeat for a second cause, and not only behind some."""
        self.subject, self.ledger, self._writer, self._thorough = subject, ledger, writer, thorough
        self._known = {entry.known.id: entry for entry in known if entry.concerns(subject.runner.greeting)}
        self._audits = Backoff(factor=2, longest=64)
        self._shrinks = Backoff(factor=2, longest=16)
        self._shrunk_to: dict[object, str] = {}
        self._quarantine = Backoff(factor=4, longest=4096)

    def avoids(self, trial: Trial) -> bool:
        """Whether to withhold a case that would only repeat a crash or a hang."""
        fatal = [
            s for s in self.ledger.signatures if s.backend == self.subject.name and s.symptom.kind in _FATAL
        ]
        if self._thorough or not fatal:
            return False
        match = best_match(fatal, features(trial.case))
        return match is not None and self._quarantine.skips(match.id)

    def causes(self, trial: Trial, failure: Failure) -> Iterator[Sighting]:
        """The caller records each sighting in the ledger before it asks for the next."""
        pending, seen = [Failing(trial, failure)], set()
        for _ in range(_MOST_CAUSES):
            if not pending:
                return
            sighting = self._cause(pending.pop(), pending)
            if sighting and (sighting.id not in seen or sighting.signature):
                seen.add(sighting.id)
                yield sighting

    def _cause(self, start: Failing, pending: list[Failing]) -> Sighting | None:
        """One cause of the failure. What it leaves unexplained is added to `pending`."""
        kind = start.failure.symptom.kind
        if kind in _FATAL and not self._thorough:
            repeat = best_match(
                self.ledger.like(self.subject.name, start.failure.symptom), features(start.trial.case)
            )
            if repeat:
                self._quarantine.in_vain(repeat.id)
                return Sighting(repeat.id)
        if kind == "hang":
            verdict = self.subject.check_afresh(start.trial, patience=HANG_PATIENCE)
            if not isinstance(verdict, Failure):
                return self._unsteady(start)
            start = Failing(start.trial, verdict)

        probe = self.subject.probe(start.failure)
        culprit = self._localize(start, probe)
        if kind != "hang" and (rest := self._rest(start.trial, culprit.trial.case)):
            pending.append(rest)
        found = features(culprit.trial.case)
        if match := self._match(culprit.failure.symptom, found):
            if match.id not in self.ledger.counts:
                sighting = self._first_of_known(match, start, culprit, probe)
            else:
                sighting = Sighting(match.id)
            if kind != "hang" and (self._thorough or not self._audits.skips(match.id)):
                self._audits.in_vain(match.id)
                pending.extend(_first(escapes(match.trigger, culprit.trial.case, match.symptom, probe)))
            return sighting

        likeness = self._likeness(culprit.failure.symptom, found)
        if not self._thorough and self._shrinks.skips(likeness):
            return Sighting(self._shrunk_to[likeness])
        sighting = self._investigate(start, culprit, probe)
        if sighting and not sighting.finding:
            self._shrinks.in_vain(likeness)
            self._shrunk_to[likeness] = sighting.id
        elif (
            sighting
            and sighting.signature
            and sighting.signature.trigger
            and kind != "hang"
            and not probe.spent()
        ):
            pending.append(culprit)  # the shrink may have found one of two causes
        return sighting

    def _localize(self, start: Failing, probe: Probe) -> Failing:
        symptom = start.failure.symptom
        triggers = [entry.trigger for entry in self._signatures(symptom)]
        nodes = start.trial.case.graph.nodes
        suspects = [
            node.name for node in nodes if any(f"{family(node)}.op" in trigger for trigger in triggers)
        ]

        def fits(failure: Failure) -> bool:
            # A wrong shape in one node is often an error in the next.
            return failure.symptom == symptom or not {failure.symptom.kind, symptom.kind} & set(_FATAL)

        return localize(start, probe, fits, suspects)

    def _rest(self, trial: Trial, culprit: Case) -> Failing | None:
        """The other nodes, fed the reference's values in place of the culprit's, if they fail too."""
        others = set(operations(trial.case)) - set(operations(culprit))
        if others and (case := cut_to(trial, others)):
            verdict = Probe(self.subject.check)(rest := Trial(case))
            if isinstance(verdict, Failure):
                return Failing(rest, verdict)
        return None

    def _signatures(self, symptom: Symptom) -> list[Signature]:
        known = [entry.known for entry in self._known.values() if entry.known.symptom == symptom]
        name = self.subject.name
        return self.ledger.like(name, symptom) + [
            Signature(self._known_id(k.id), name, symptom, k.trigger) for k in known
        ]

    def _known_id(self, stored: str) -> str:
        """Two versions of one framework may both meet a known finding, and each needs a folder."""
        name = self.subject.name
        return (
            stored
            if name == self.subject.runner.greeting.name
            else finding_id(name, Symptom("error", stored), {})
        )

    def _entry(self, signature: Signature) -> KnownCase | None:
        return next(
            (entry for key, entry in self._known.items() if self._known_id(key) == signature.id), None
        )

    def _match(self, symptom: Symptom, found: Features) -> Signature | None:
        while match := best_match(self._signatures(symptom), found):
            entry = self._entry(match)
            if entry is None or match.id in self.ledger.counts or self._is_present(entry):
                return match
            del self._known[entry.known.id]  # fixed in this version, so it explains nothing
        return None

    def _is_present(self, entry: KnownCase) -> bool:
        return (
            self.subject.runner.greeting.version in entry.known.seen_in
            or self._stored_failure(entry) is not None
        )

    def _stored_failure(self, entry: KnownCase) -> Failing | None:
        trial = self._writer.prepare(entry.case)
        verdict = Probe(self.subject.check)(trial)
        return (
            Failing(trial, verdict)
            if _shows(verdict, entry.known.symptom) and isinstance(verdict, Failure)
            else None
        )

    def _first_of_known(self, match: Signature, start: Failing, culprit: Failing, probe: Probe) -> Sighting:
        entry = self._entry(match)
        assert entry
        minimal = self._stored_failure(entry)
        if minimal is None:
            minimal = Reducer(
                culprit, probe, lambda case: not unmet(match.trigger, features(case))
            ).to_fewest_needs()
        finding = self._write(match.id, start, minimal, Explanation(match.trigger, []), probe)
        finding.known = entry.known
        return Sighting(match.id, finding, match)

    def _likeness(self, symptom: Symptom, found: Features) -> object:
        """Failures with the same ops that miss the nearest trigger in the same way."""
        nearest = min(
            (unmet(entry.trigger, found) for entry in self._signatures(symptom)), key=len, default=None
        )
        ops = frozenset(
            op
            for key, words in found.items()
            if key.endswith(".op") and isinstance(words, set)
            for op in words
        )
        return symptom, nearest, ops

    def _investigate(self, start: Failing, culprit: Failing, probe: Probe) -> Sighting | None:
        symptom = culprit.failure.symptom
        if symptom.kind != "hang":
            repeats = self._repeats(culprit, probe)
            if not any(repeats) and not probe.spent():
                return self._unsteady(start)
            if not all(repeats) and any(repeats):
                probe.tries = _INTERMITTENT_TRIES
                culprit = self._localize(culprit, probe)
                symptom = culprit.failure.symptom

        # A new fault must not slide into an earlier one, which is simpler and would win.
        found = features(culprit.trial.case)
        foreign = [entry for entry in self._signatures(symptom) if rules_out(entry.trigger, found)]
        minimal = Reducer(
            culprit, probe, lambda case: not (foreign and best_match(foreign, features(case)))
        ).to_fewest_needs()
        if match := self._match(symptom, features(minimal.trial.case)):
            return (
                Sighting(match.id)
                if match.id in self.ledger.counts
                else self._first_of_known(match, start, minimal, probe)
            )

        explanation = explain(minimal, probe)
        trigger = explanation.trigger
        identity = finding_id(self.subject.name, symptom, trigger)
        twin = next(
            (s for s in self.ledger.like(self.subject.name, symptom) if same_cause(s.trigger, trigger)), None
        )
        if twin or identity in self.ledger.counts:
            identity = twin.id if twin else identity
            return Sighting(identity, signature=Signature(identity, self.subject.name, symptom, trigger))

        def keeps_needs(case: Case) -> bool:
            found = features(case)
            return not unmet(lowered(trigger, found), found) and not best_match(foreign, found)

        smallest = Reducer(minimal, probe, keeps_needs).to_fewest_elements()
        trigger = lowered(trigger, features(smallest.trial.case))
        explanation = explanation._replace(trigger=trigger)
        alone = Probe(self.subject.check_afresh)
        alone.tries = probe.tries
        verdict = alone(smallest.trial)
        if isinstance(verdict, Failure) and verdict.symptom == symptom:
            smallest = Failing(smallest.trial, verdict)
        elif symptom.kind == "hang":  # the brief wait was too brief
            smallest = start
        elif not alone.spent():
            return self._unsteady(start)
        finding = self._write(identity, start, smallest, explanation, probe)
        finding.stability = "repeats" if probe.tries == 1 else "intermittent"
        return Sighting(identity, finding, Signature(identity, self.subject.name, symptom, trigger))

    def _repeats(self, failing: Failing, probe: Probe) -> list[bool]:
        symptom, results = failing.failure.symptom, list[bool]()
        for _ in range(_INTERMITTENT_TRIES):
            results.append(_shows(probe.afresh(failing.trial), symptom))
            if results[-1] and (symptom.kind in _FATAL or not all(results) or len(results) == 6):
                break
        return results

    def _unsteady(self, start: Failing) -> Sighting | None:
        """A failure that the case alone does not bring back. Nothing can be said of its trigger."""
        symptom, name = start.failure.symptom, self.subject.name
        identity = finding_id(name, symptom, {})
        excused = symptom.kind == "hang" or symptom.sign in FROM_OUTSIDE
        if identity in self.ledger.counts:
            return Sighting(identity)
        earlier = self.subject.history_needed(*start)
        if earlier is None and excused:  # the machine was busy, or someone killed the runner
            return None
        stability: Stability = "did not repeat" if earlier is None else "after earlier cases"
        finding = self._writer.unshrunk(identity, self.subject, start)
        finding.stability, finding.earlier = stability, tuple(earlier or ())
        return Sighting(identity, finding, Signature(identity, name, symptom, {}))

    def _write(
        self, identity: str, start: Failing, minimal: Failing, explanation: Explanation, probe: Probe
    ) -> Finding:
        return self._writer.shrunk(identity, self.subject, start, minimal, explanation, probe)


def _shows(verdict: Verdict, symptom: Symptom) -> bool:
    return isinstance(verdict, Failure) and verdict.symptom == symptom


def _first(failures: Iterator[Failing]) -> list[Failing]:
    return [failing] if (failing := next(failures, None)) else []
