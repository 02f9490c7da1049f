"""Tells whether a failure of one backend is one that the run has met, or one that is known."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...graph.documents import read_tensor
from ...graph.facts import facts
from ...graph.passes import PASSES
from ...graph.tensor import Shape
from ...graph.text import number_text
from ..running.signs import same_symptom
from ..running.trial import Optimizer, Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import Behaviour, Known, Signature, Symptom, Trigger, Witness
from ..shrinking.probe import Failing, Probe
from .behaviour import Observer
from .known import KnownCase
from .ledger import Ledger
from .subject import FATAL, Subject
from .surveying import tested_for_variation
from .triggers import finding_id, holds, matching
from .witnesses import by_case, case_of, changes, witness_of

_REPLAY_SECONDS = 3.0  # for one entry's witnesses, which only a slow backend uses up
_TRIES = 10  # of a stored case that passes, since it may fail only now and then


class Change(NamedTuple):
    """A witness that is wrong in another way now."""

    then: Witness
    now: Failing
    elements: list[Shape]  # empty, if more than values have changed

    def text(self, known: str) -> str:
        """What the case gave when `known` was recorded, and what it gives now."""
        wrong, then = self.now.failure.wrong, self.then
        if not (self.elements and wrong and wrong.actual):
            before = "right" if then.right else "wrong in another way"
            return f"a case of {known} was {before} when that was recorded"
        old, new = (
            number_text(x.array[self.elements[0]].item()) for x in (read_tensor(then.gave), wrong.actual)
        )
        return f"a case of {known} gives {new} where it gave {old} when that was recorded"


class Replay(NamedTuple):
    """What a known finding's stored cases do on a backend."""

    persists: bool  # whether any of them still fails with its symptom
    changes: list[Change]
    failures: list[Failing]


def concerning(subject: Subject, known: Sequence[KnownCase]) -> dict[str, KnownCase]:
    """By their ids in the run. Two modes of a framework may meet one entry, and each needs a folder."""

    def identity(entry: Known) -> str:
        is_own = subject.name == subject.greeting.name == entry.backend
        return entry.id if is_own else finding_id(subject.name, Symptom("error", entry.id), {})

    return {identity(entry.known): entry for entry in known if entry.concerns(subject.greeting)}


class Recognizer:
    def __init__(
        self, subject: Subject, ledger: Ledger, known: Mapping[str, KnownCase], thorough: bool
    ) -> None:
        self._subject, self._ledger = subject, ledger
        self.known = known
        self.observer = Observer(
            lambda trial: Probe(subject.check)(trial), subject.traits, 16 if thorough else 2
        )
        self.strays: list[Failing] = []  # for the caller to take
        self._masked: dict[str, list[Change]] = {}
        self._replays: dict[str, Replay] = {}
        self._behaviours: dict[str, Behaviour] = {}

    def signatures(self, symptom: Symptom) -> list[Signature]:
        """Those of the findings, met or known, that have this symptom."""
        name = self._subject.name
        known = [
            replace(signature, id=identity, backend=name)
            for identity, entry in self.known.items()
            for signature in entry.signatures()
            if same_symptom(signature.symptom, symptom)
        ]
        return known + self._ledger.like(name, symptom)

    def match(self, failing: Failing) -> Signature | None:
        """A known finding comes first, or a new one inside its trigger would get its failures too."""
        candidates = matching(self.signatures(failing.failure.symptom), facts(failing.trial.case))
        candidates.sort(key=lambda signature: signature.id not in self.known)
        return next((signature for signature in candidates if self.admits(signature, failing)), None)

    def admits(self, signature: Signature, failing: Failing) -> bool:
        """Whether a failure inside a trigger is that finding's. A known one must behave as it did."""
        if signature.id not in self.known:
            return True
        is_sound = self.replay(signature.id).persists and not self.masked_changes(signature.id)
        return is_sound and self._behaves_as(signature.id, signature.trigger, failing)

    def _behaves_as(self, identity: str, trigger: Trigger, failing: Failing) -> bool:
        return self.known[identity].is_shown_by(failing, trigger, self._behaviours[identity], self.observer)

    def masked_changes(self, identity: str) -> list[Change]:
        """The changed witnesses, if the entry would excuse them all. It can then be trusted no more.

        Those that it would not excuse are failures like any other, and are left in `strays`.
        """
        if identity not in self._masked:
            changed, signatures = self.unexplained_changes(identity), self.known[identity].signatures()
            strays = [
                now
                for _, now, _ in changed
                if not any(
                    self._behaves_as(identity, x.trigger, now)
                    for x in matching(signatures, facts(now.trial.case))
                )
            ]
            self.strays += strays
            self._masked[identity] = [] if strays else changed
        return self._masked[identity]

    def behaviour_now(self, identity: str) -> Behaviour:
        """That of a known finding whose witnesses have changed."""
        failures = self.replay(identity).failures
        witnesses = tuple(witness_of(trial.case, failure) for trial, failure in failures)
        return tested_for_variation(Behaviour(leaks=True, witnesses=witnesses), self._subject)

    def unexplained_changes(self, identity: str) -> list[Change]:
        """A witness may show a second known bug as well, and then changes when that one comes or goes."""

        def explains(other: str, change: Change) -> bool:
            case = change.now.trial.case
            if other == identity or not any(holds(t, facts(case)) for t in self.known[other].known.triggers):
                return False
            return not self.replay(other).persists or self.has_recorded(other, change)

        changed = self.replay(identity).changes
        return [change for change in changed if not any(explains(other, change) for other in self.known)]

    def has_recorded(self, identity: str, change: Change) -> bool:
        ((key, now),) = by_case([witness_of(change.now.trial.case, change.now.failure)]).items()
        then = by_case(self.known[identity].witnesses).get(key)
        return then is not None and changes(then, now, self._subject.traits, same_build=True) is None

    def replay(self, identity: str) -> Replay:
        """Done once, when the run first leans on the entry."""
        if identity not in self._replays:
            entry = self.known[identity]
            own, triggers = self._own_failure(entry), entry.known.triggers
            # An entry from 0.1.0 has only its own case to show whether its bug leaks.
            self._behaviours[identity] = entry.known.behaviour or Behaviour(
                leaks=any(
                    self.observer.observed([x], t).leaks
                    for x in [own]
                    if x
                    for t in triggers
                    if holds(t, facts(x.trial.case))
                )
            )
            self._replays[identity] = self._replayed(entry, own)
        return self._replays[identity]

    def _own_failure(self, entry: KnownCase) -> Failing | None:
        if self._is_taken_on_trust(entry):
            return None
        trial = Optimizer(PASSES, self._subject.greeting.ops).prepare(entry.case)[0]
        probe = Probe(self._subject.check, _REPLAY_SECONDS)
        probe.tries = _TRIES
        verdict = probe(trial)
        return Failing(trial, verdict) if fails_with(verdict, entry.known.symptom) else None

    def _is_taken_on_trust(self, entry: KnownCase) -> bool:
        """To see a crash or a hang again costs a process, and there are no values to compare."""
        greeting = self._subject.greeting
        return entry.known.symptom.kind in FATAL and entry.was_seen_on(greeting.name, greeting.version)

    def _replayed(self, entry: KnownCase, own: Failing | None) -> Replay:
        known, same_build = entry.known, entry.is_same_build(self._subject.greeting)
        answers = list(self._answers(entry)) if known.symptom.kind == "mismatch" else []
        persists = any(not then.right and now.failure.symptom == known.symptom for then, now in answers)
        replay = Replay(
            bool(own) or persists or self._is_taken_on_trust(entry), [], [now for _, now in answers]
        )
        varies = known.behaviour.varies if known.behaviour else ""
        for then, now in answers if not varies or (varies == "by build" and same_build) else ():
            elements = changes(
                then, witness_of(now.trial.case, now.failure), self._subject.traits, same_build
            )
            if elements is not None:
                replay.changes.append(Change(then, now, elements))
        return replay

    def _answers(self, entry: KnownCase) -> Iterator[tuple[Witness, Failing]]:
        """The witnesses inside the triggers that give a wrong result now."""
        probe = Probe(self._subject.check, _REPLAY_SECONDS)
        for witness in entry.witnesses:
            trial = Trial(case_of(witness))
            if not witness.right or any(holds(t, facts(trial.case)) for t in entry.known.triggers):
                verdict = probe(trial)
                if isinstance(verdict, Failure) and verdict.symptom.kind == "mismatch":
                    yield witness, Failing(trial, verdict)
