"""Takes one backend's failures apart into their causes."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from ...graph.case import Case
from ...graph.errors import UsageError
from ..interrupts import Interrupted
from ..running.trial import Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import Signature, Stability, Trigger
from ..shrinking.cutting import cut_to, operations
from ..shrinking.localizing import last_node_alone, localize
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import Reducer
from .explaining import Explanation, escapes, explain, needs_no_more
from .features import Features, family, features
from .known import KnownCase
from .ledger import Backoff, Ledger, Provisional, Sighting, best_match
from .minimizing import with_fewest_elements, with_fewest_needs
from .recognizing import Recognizer
from .subject import HANG_PATIENCE, Subject
from .triggers import comes_near, finding_id, looks_alike, rules_out, same_cause, unmet, widened
from .writeup import Writer

_MOST_CAUSES = 16  # in one case
_INTERMITTENT_TRIES = 10
_REPEATS_SHARE = 0.1  # of the budget, to see whether a failure comes every time
_FATAL = {"crash", "hang"}  # these cost a new process, or a long wait, each time
FROM_OUTSIDE = {f"was killed by SIG{name}" for name in ("KILL", "TERM", "INT", "HUP")}


class Investigator:
    def __init__(
        self, subject: Subject, ledger: Ledger, known: Sequence[KnownCase], writer: Writer, thorough: bool
    ) -> None:
        """A `thorough` one looks behind every repeat for a second cause, and not only behind some."""
        self._subject, self._ledger, self._writer, self._thorough = subject, ledger, writer, thorough
        self._recognizer = Recognizer(subject, ledger, known)
        self._audits = Backoff(factor=2, longest=64)
        self._shrinks = Backoff(factor=2, longest=16)
        self._shrunk_to: dict[object, str] = {}
        self._quarantine = Backoff(factor=4, longest=4096)
        self._provisional = Provisional(subject.name)

    def avoids(self, trial: Trial) -> bool:
        """Whether to withhold a case that would only repeat a crash or a hang."""
        name = self._subject.name
        fatal = [s for s in self._ledger.signatures if s.symptom.kind in _FATAL and s.backend == name]
        if self._thorough or not fatal:
            return False
        match = best_match(fatal, features(trial.case))
        return match is not None and self._quarantine.skips(match.id)

    def causes(self, case: Case, trial: Trial, failure: Failure) -> Iterator[Sighting]:
        """The caller records each sighting in the ledger before it asks for the next."""
        pending, seen = [Failing(trial, failure)], set()
        if self._thorough and case.graph is not trial.case.graph and failure.symptom.kind != "hang":
            # The user knows the graph as written, so that is the one to shrink if it fails too.
            verdict = Probe(self._subject.check)(written := Trial(case))
            pending += [Failing(written, verdict)] if isinstance(verdict, Failure) else []
        for _ in range(_MOST_CAUSES):
            if not pending:
                return
            start = pending.pop()
            try:
                sighting = self._cause(start, pending)
            except UsageError:  # the runner will not start again, perhaps because of this very case
                if sighting := self._unshrunk(start, "not examined"):
                    yield sighting
                raise
            if sighting and (
                sighting.id not in seen or sighting.signature not in (None, *self._ledger.signatures)
            ):
                seen.add(sighting.id)
                yield sighting

    def _cause(self, start: Failing, pending: list[Failing]) -> Sighting | None:
        """One cause of the failure. What it leaves unexplained is added to `pending`."""
        symptom = start.failure.symptom
        if symptom.kind in _FATAL and not self._thorough:
            met = self._ledger.like(self._subject.name, symptom)
            if repeat := best_match(met, features(start.trial.case)):
                self._quarantine.in_vain(repeat.id)
                return Sighting(repeat.id)
        if symptom.kind == "hang":
            verdict = self._subject.check_afresh(start.trial, patience=HANG_PATIENCE)
            if not isinstance(verdict, Failure):
                return self._unsteady(start)
            start = Failing(start.trial, verdict)

        probe = self._subject.probe(start.failure)
        culprit = self._localize(start, probe)
        looks_further = start.failure.symptom.kind != "hang"  # where each try could cost a timeout
        if looks_further:
            pending += self._rest(start.trial, culprit.trial.case)
        found = features(culprit.trial.case)
        if match := self._recognizer.match(culprit.failure, found):
            sighting = self._repeat(match, start, culprit, probe)
            if looks_further and (self._thorough or not self._audits.skips(match.id)):
                self._audits.in_vain(match.id)
                pending += islice(escapes(match.trigger, culprit.trial.case, match.symptom, probe), 1)
            return sighting

        likeness = self._likeness(culprit.failure, found)
        if not self._thorough and self._shrinks.skips(likeness):
            return Sighting(self._shrunk_to[likeness])
        result = self._investigate(start, culprit, probe)
        if result and not result.finding:
            self._shrinks.in_vain(likeness)
            self._shrunk_to[likeness] = result.id
        elif looks_further and result and result.signature and result.signature.trigger and not probe.spent():
            pending.append(culprit)  # the shrink may have found one of two causes
        return result

    def _localize(self, start: Failing, probe: Probe) -> Failing:
        symptom = start.failure.symptom
        keys = {key for entry in self._recognizer.signatures(start.failure) for key in entry.trigger}
        suspects = [node.name for node in start.trial.case.graph.nodes if f"{family(node)}.op" in keys]

        def fits(failure: Failure) -> bool:
            # A wrong shape in one node is often an error in the next.
            return failure.symptom == symptom or not {failure.symptom.kind, symptom.kind} & _FATAL

        return localize(start, probe, fits, suspects)

    def _rest(self, trial: Trial, culprit: Case) -> list[Failing]:
        """The other nodes, fed the reference's values in place of the culprit's, if they fail too."""
        others = set(operations(trial.case)) - set(operations(culprit))
        if others and (case := cut_to(trial, others)):
            verdict = Probe(self._subject.check)(rest := Trial(case))
            if isinstance(verdict, Failure):
                return [Failing(rest, verdict)]
        return []

    def _repeat(self, match: Signature, start: Failing, culprit: Failing, probe: Probe) -> Sighting:
        """A known finding is written up when the run first meets it."""
        if match.id in self._ledger.counts:
            return Sighting(match.id, signature=match)
        entry = self._recognizer.known[match.id]
        minimal = self._recognizer.stored_failure(entry)
        if minimal is None:
            minimal = Reducer(
                culprit, probe, lambda case: not unmet(match.trigger, features(case))
            ).to_fewest_needs()
        finding = self._writer.shrunk(
            match.id, self._subject, start, minimal, Explanation(match.trigger, []), probe
        )
        finding.known = entry.known
        return Sighting(match.id, finding, match)

    def _likeness(self, failure: Failure, found: Features) -> object:
        """Failures with the same ops that miss the nearest trigger in the same way."""
        misses = (unmet(entry.trigger, found) for entry in self._recognizer.signatures(failure))
        ops = [words for key, words in found.items() if key.endswith(".op") and isinstance(words, set)]
        return failure.symptom, min(misses, key=len, default=None), frozenset().union(*ops)

    def _investigate(self, start: Failing, culprit: Failing, probe: Probe) -> Sighting | None:
        if culprit.failure.symptom.kind != "hang":
            repeats = self._repeats(culprit, probe)
            if not any(repeats) and not probe.spent():
                return self._unsteady(start)
            if any(repeats) and not all(repeats):
                probe.tries = _INTERMITTENT_TRIES
                culprit = self._localize(culprit, probe)

        # A new fault must not slide into an earlier one, which is simpler and would win.
        found = features(culprit.trial.case)
        earlier = self._recognizer.signatures(culprit.failure, found)
        foreign = [e for e in earlier if rules_out(e.trigger, found) and not self._provisional.holds(e.id)]

        def allowed(case: Case) -> bool:
            own = features(case) if foreign else {}
            return not any(comes_near(entry.trigger, own) for entry in foreign)

        minimal, shown = with_fewest_needs(culprit, probe, allowed)
        match = self._recognizer.match(minimal.failure, features(minimal.trial.case))
        if match and match in earlier:  # not one that fits only now that the error has shrunk too
            return self._repeat(match, start, minimal, probe)
        # In a large case, an earlier node may have taken its leeway in too many ways to guess.
        alone = last_node_alone(minimal, probe)
        if alone and (match := self._recognizer.match(alone.failure, features(alone.trial.case))):
            return self._repeat(match, start, alone, probe)
        explanation = explain(minimal, probe, allowed, self._recognizer.is_known)
        signature = self._identified(minimal, explanation, shown, earlier, probe)
        if not self._is_met(signature):
            smallest = with_fewest_elements(minimal, probe, explanation.trigger, allowed)
            trigger = widened(explanation.trigger, features(smallest.trial.case))
            if trigger != explanation.trigger:
                explanation = explanation._replace(trigger=trigger)
                signature = self._identified(minimal, explanation, shown, earlier, probe)
            if not self._is_met(signature):
                return self._new(signature, start, smallest, explanation, probe)
        return self._repeat(signature, start, minimal, probe)

    def _is_met(self, signature: Signature) -> bool:
        return signature.id in self._ledger.counts or signature.id in self._recognizer.known

    def _identified(
        self,
        minimal: Failing,
        explanation: Explanation,
        shown: Trigger,
        earlier: Sequence[Signature],
        probe: Probe,
    ) -> Signature:
        """Under an earlier finding's id if it has the same cause, and else under a new one."""
        name, symptom, trigger = self._subject.name, minimal.failure.symptom, explanation.trigger
        case, known = minimal.trial.case, self._recognizer.known
        for twin in earlier:
            # A likeness is a guess, which must not excuse a new bug: only an experiment can.
            alike = twin.id not in known and looks_alike(twin, trigger, features(case))
            if (alike or needs_no_more(twin.trigger, case, probe)) and self._recognizer.confirms(twin.id):
                return Signature(twin.id, name, symptom, trigger)
        identity = (
            finding_id(name, symptom, trigger)
            if explanation.complete
            else self._provisional.id_for(symptom, features(case), shown)
        )
        signature = Signature(identity, name, symptom, trigger)
        same_id = [entry for entry in self._ledger.signatures if entry.id == signature.id]
        clashes = same_id and not any(same_cause(entry.trigger, trigger) for entry in same_id)
        if clashes and explanation.complete:
            signature = replace(signature, id=finding_id(name, symptom, trigger, exact=True))
        if signature.id in known:  # by a clash alone, since no experiment tied it to that one
            return replace(signature, id=finding_id(f"{name} {signature.id}", symptom, trigger, exact=True))
        return signature

    def _new(
        self, signature: Signature, start: Failing, smallest: Failing, explanation: Explanation, probe: Probe
    ) -> Sighting | None:
        """A finding, once a fresh process has shown that the case alone brings it about."""
        alone = Probe(self._subject.check_afresh)
        alone.tries = probe.tries
        if fails_with(verdict := alone(smallest.trial), signature.symptom):
            smallest = Failing(smallest.trial, verdict)
        elif signature.symptom.kind == "hang":  # the brief wait was too brief
            smallest = start
        elif not alone.spent():
            return self._unsteady(start)
        finding = self._writer.shrunk(signature.id, self._subject, start, smallest, explanation, probe)
        finding.stability = "repeats" if probe.tries == 1 else "intermittent"
        return Sighting(signature.id, finding, signature)

    def _repeats(self, failing: Failing, probe: Probe) -> list[bool]:
        symptom, results = failing.failure.symptom, list[bool]()
        for _ in range(_INTERMITTENT_TRIES):
            results.append(fails_with(probe.afresh(failing.trial), symptom))
            enough = symptom.kind in _FATAL or len(results) == 6 or probe.spent(_REPEATS_SHARE)
            if results[-1] and (enough or not all(results)):
                break
        return results

    def _unsteady(self, start: Failing) -> Sighting | None:
        """A failure that the case alone does not bring back. Nothing can be said of its trigger."""
        symptom = start.failure.symptom
        if (identity := finding_id(self._subject.name, symptom, {})) in self._ledger.counts:
            return Sighting(identity)
        try:
            earlier = self._subject.history_needed(*start)
        except Interrupted:
            earlier = None
        return self._unshrunk(start, "after earlier cases" if earlier else "did not repeat", earlier or ())

    def _unshrunk(
        self, start: Failing, stability: Stability, earlier: Sequence[Case] = ()
    ) -> Sighting | None:
        symptom, name = start.failure.symptom, self._subject.name
        if stability == "did not repeat" and (symptom.kind == "hang" or symptom.sign in FROM_OUTSIDE):
            return None  # the machine was busy, or someone killed the runner
        finding = self._writer.unshrunk(finding_id(name, symptom, {}), self._subject, start)
        finding.stability, finding.earlier = stability, tuple(earlier)
        return Sighting(finding.id, finding, Signature(finding.id, name, symptom, {}))
