"""Takes one backend's failures apart into their causes."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import structs

from ...graph.case import Case
from ...graph.errors import UsageError
from ...graph.facts import facts, family
from ..interrupts import Interrupted
from ..running.trial import Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import OPTIMIZER, Signature, Stability
from ..shrinking.cost import all_elements
from ..shrinking.cutting import cut_to, operations
from ..shrinking.localizing import last_node_alone, localize
from ..shrinking.probe import Failing, Probe
from . import wording
from .behaviour import combined
from .explaining import Explanation
from .grouping import common_trigger
from .isolating import Isolation
from .known import KnownCase
from .ledger import Backoff, Ledger, Sighting
from .minimizing import escapes, on_the_difference, with_fewest_elements, with_fewest_needs, within
from .recognizing import Recognizer, concerning
from .subject import FATAL, HANG_PATIENCE, Subject
from .surveying import surveyed, tested_for_variation
from .triggers import finding_id, matching, unmet
from .witnesses import witness_of
from .writeup import FindingWriter

_MOST_CAUSES = 16  # in one case
_MOST_STRAYS = 4  # of the witnesses that show a second bug
_INTERMITTENT_TRIES = 10
_REPEATS_SHARE = 0.1  # of the budget, to see whether a failure comes every time
_BRIEF_SHRINK = (3.0, 150)  # seconds and attempts, for a known finding
_WITNESS_ELEMENTS = 1500  # of a repeat
FROM_OUTSIDE = {f"was killed by SIG{name}" for name in ("KILL", "TERM", "INT", "HUP")}


class Investigator:
    def __init__(
        self,
        subject: Subject,
        ledger: Ledger,
        known: Sequence[KnownCase],
        writer: FindingWriter,
        thorough: bool,
    ) -> None:
        """A `thorough` one looks behind every repeat for a second cause, as the cases of a file deserve."""
        self._subject, self._ledger, self._writer, self._thorough = subject, ledger, writer, thorough
        self._recognizer = Recognizer(subject, ledger, concerning(subject, known), thorough)
        self._audits = Backoff(factor=2, longest=64)
        self._shrinks = Backoff(factor=2, longest=16)
        self._shrunk_to: dict[object, str] = {}
        self._quarantine = Backoff(factor=4, longest=4096)

    def avoids(self, trial: Trial) -> bool:
        """Whether to withhold a case that would only repeat a crash or a hang."""
        name = self._subject.name
        fatal = [s for s in self._ledger.signatures if s.symptom.kind in FATAL and s.backend == name]
        if self._thorough or not fatal:
            return False
        return any(self._quarantine.skips(match.id) for match in matching(fatal, facts(trial.case))[:1])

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
            pending += self._recognizer.strays[:_MOST_STRAYS]
            self._recognizer.strays.clear()
            if sighting and (sighting.id not in seen or sighting.signature):
                seen.add(sighting.id)
                yield sighting

    def _cause(self, start: Failing, pending: list[Failing]) -> Sighting | None:
        """One cause of the failure. What it leaves unexplained is added to `pending`."""
        symptom = start.failure.symptom
        if symptom.kind in FATAL and not self._thorough:
            for repeat in matching(self._ledger.like(self._subject.name, symptom), facts(start.trial.case)):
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
        if match := self._recognizer.match(culprit):
            if looks_further and self._thorough:
                pending += islice(escapes(match.trigger, culprit, probe), 1)
            return self._repeat(match, start, culprit)
        if changed := self._changed(start, culprit, probe):
            return changed

        likeness = self._likeness(culprit)
        if not self._thorough and self._shrinks.skips(likeness):
            return Sighting(self._shrunk_to[likeness])
        result = self._investigate(start, culprit, probe)
        # Only a finding that fails the run anyway may be credited with failures that nobody has looked at.
        if result and not result.finding and result.id not in self._recognizer.known:
            self._shrinks.in_vain(likeness)
            self._shrunk_to[likeness] = result.id
        elif looks_further and result and result.finding and result.finding.trigger and not probe.spent():
            pending.append(culprit)  # the shrink may have found one of two causes
        return result

    def _localize(self, start: Failing, probe: Probe) -> Failing:
        symptom = start.failure.symptom
        keys = {key for entry in self._recognizer.signatures(symptom) for key in entry.trigger}
        suspects = [node.name for node in start.trial.case.graph.nodes if f"{family(node)}.op" in keys]

        def fits(failure: Failure) -> bool:
            # A wrong shape in one node is often an error in the next.
            return failure.symptom == symptom or not {failure.symptom.kind, symptom.kind} & FATAL

        return localize(start, probe, fits, suspects)

    def _rest(self, trial: Trial, culprit: Case) -> list[Failing]:
        """The other nodes, fed the reference's values in place of the culprit's, if they fail too."""
        others = set(operations(trial.case)) - set(operations(culprit))
        if others and (case := cut_to(trial, others)):
            verdict = Probe(self._subject.check)(rest := Trial(case))
            if isinstance(verdict, Failure):
                return [Failing(rest, verdict)]
        return []

    def _repeat(self, match: Signature, start: Failing, culprit: Failing) -> Sighting:
        """A known finding is written up when the run first meets it, with the case that failed here."""
        if match.id in self._ledger.counts:
            return Sighting(match.id, form=self._as_witness(match, culprit))
        probe = Probe(self._subject.check, *_BRIEF_SHRINK)
        if self._thorough and culprit.failure.symptom.kind not in FATAL:
            probe = Probe(self._subject.check)
        shown = culprit if culprit.failure.symptom.kind == "hang" else within(match.trigger, culprit, probe)
        finding = self._writer.shrunk(self._subject, match, start, shown, probe)
        finding.known = self._recognizer.known[match.id].without_witnesses
        return Sighting(match.id, finding, structs.replace(match, behaviour=None))

    def _as_witness(self, match: Signature, culprit: Failing) -> Signature | None:
        """Now and then a repeat joins the witnesses. It may show the bug to be less regular."""
        behaviour, observer = match.behaviour, self._recognizer.observer
        if match.id in self._recognizer.known or not behaviour or match.symptom.kind != "mismatch":
            return None
        if self._audits.skips(match.id) or all_elements(culprit.trial.case) > _WITNESS_ELEMENTS:
            return None
        self._audits.in_vain(match.id)
        if not observer.conforms(culprit, behaviour, match.trigger, direct=True):
            behaviour = combined(behaviour, observer.observed([culprit], match.trigger))
        witness = witness_of(culprit.trial.case, culprit.failure)
        return structs.replace(match, behaviour=structs.replace(behaviour, witnesses=(witness,)))

    def _changed(self, start: Failing, culprit: Failing, probe: Probe) -> Sighting | None:
        """A new finding, if the failure is inside the trigger of a known one whose witnesses have changed."""
        recognizer, name = self._recognizer, self._subject.name
        for match in matching(recognizer.signatures(culprit.failure.symptom), facts(culprit.trial.case)):
            if changes := match.id in recognizer.known and recognizer.masked_changes(match.id):
                change = min(changes, key=lambda each: all_elements(each.now.trial.case))
                behaviour = recognizer.behaviour_now(match.id)
                signature = Signature(
                    finding_id(name, match.symptom, {}, match.id),
                    name,
                    match.symptom,
                    match.trigger,
                    behaviour,
                )
                if signature.id in self._ledger.counts:
                    return Sighting(signature.id, signature=signature)
                shown = on_the_difference(change, probe, self._subject.traits)
                finding = self._writer.shrunk(self._subject, signature, start, shown, probe)
                known = recognizer.known[match.id].known
                finding.other_triggers = tuple(each for each in known.triggers if each != match.trigger)
                finding.message += f"\n{change.text(f'known finding {known.id}')}"
                return Sighting(signature.id, finding, signature)
        return None

    def _likeness(self, culprit: Failing) -> object:
        """Failures with the same ops that miss the nearest trigger in the same way."""
        symptom, case = culprit.failure.symptom, culprit.trial.case
        misses = (unmet(entry.trigger, facts(case)) for entry in self._recognizer.signatures(symptom))
        ops = [str(words) for key, words in facts(case).items() if key.endswith(".op")]
        return symptom, min(misses, key=len, default=None), frozenset(ops)

    def _investigate(self, start: Failing, culprit: Failing, probe: Probe) -> Sighting | None:
        if culprit.failure.symptom.kind != "hang":
            repeats = self._repeats(culprit, probe)
            if not any(repeats) and not probe.spent():
                return self._unsteady(start)
            if any(repeats) and not all(repeats):
                probe.tries = _INTERMITTENT_TRIES
                culprit = self._localize(culprit, probe)

        isolation = Isolation(culprit, probe, self._recognizer)
        minimal = with_fewest_needs(culprit, probe, isolation.allows)
        # In a large case, an earlier node may have taken its leeway in too many ways to guess.
        for failing in filter(None, (minimal, last_node_alone(minimal, probe))):
            if match := self._recognizer.match(failing):
                return self._repeat(match, start, failing)
        explanation = Explanation(minimal, probe, isolation.examine)
        explanation.adopts(culprit)
        behaviour = surveyed(explanation, self._recognizer.observer)
        signature = Signature("", self._subject.name, explanation.symptom, explanation.trigger, behaviour)
        for earlier in isolation.earlier:
            if trigger := common_trigger(
                earlier, signature, lambda case: self._recognizer.observer.check(Trial(case)) is None
            ):
                wider = structs.replace(signature, id=earlier.id, trigger=trigger)
                if all(self._recognizer.admits(wider, failing) for failing in (culprit, minimal)):
                    return self._repeat(wider, start, minimal)._replace(signature=wider, form=wider)
        smallest = with_fewest_elements(minimal, probe, explanation, isolation.allows)
        signature = structs.replace(signature, id=self._unused_id(signature), trigger=explanation.trigger)
        return self._new(signature, start, smallest, explanation, probe)

    def _unused_id(self, signature: Signature) -> str:
        trigger = {} if signature.backend == OPTIMIZER else signature.trigger  # a pass has its name
        identity = finding_id(signature.backend, signature.symptom, trigger)
        while identity in self._ledger.counts or identity in self._recognizer.known:
            identity = finding_id(
                signature.backend, signature.symptom, trigger, f"{identity} {signature.trigger}"
            )
        return identity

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
        if signature.behaviour and signature.symptom.kind == "mismatch":
            signature = structs.replace(
                signature, behaviour=tested_for_variation(signature.behaviour, self._subject)
            )
        finding = self._writer.shrunk(self._subject, signature, start, smallest, probe)
        finding.indifferent = wording.indifferent(explanation.indifferent)
        finding.stability = "repeats" if probe.tries == 1 else "intermittent"
        return Sighting(signature.id, finding, signature)

    def _repeats(self, failing: Failing, probe: Probe) -> list[bool]:
        symptom, results = failing.failure.symptom, list[bool]()
        for _ in range(_INTERMITTENT_TRIES):
            results.append(fails_with(probe.afresh(failing.trial), symptom))
            enough = symptom.kind in FATAL or len(results) == 6 or probe.spent(_REPEATS_SHARE)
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
