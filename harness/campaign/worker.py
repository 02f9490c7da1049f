"""A worker generates a range of a campaign's cases and checks them, wherever it runs."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...graph.case import Case
from .. import interrupts
from ..running.panel import open_panel
from ..runs.records import Signature
from ..runs.summary import BackendEntry, merge_backends
from ..triage.investigator import FROM_OUTSIDE
from ..triage.known import KnownCase
from ..triage.ledger import Sighting
from .checker import Checked, Checker
from .options import Options
from .shares import SharedGenerator

# Runners get many cases at once: that keeps their caches warm, and lets them work side by side.
_CHUNK_SECONDS = 0.4
_JOINING_SECONDS = 1.5  # longer, so that a chunk holds enough cases that go together
_CHUNK_CASES = 192
_CHUNK_ELEMENTS = 2**20
GROWTH_ALLOWED = 512 << 20  # bytes that a runner may gain before it is replaced
# A smaller gain is undone only now and then: that keeps a soak's memory flat, and costs few start-ups.
_CREEP_ALLOWED = 112 << 20
_CREEP_SECONDS = 30.0

HintSetter = Callable[[Case, int], Case]  # sets hints on a generated case, given its index


class Job(NamedTuple):
    """All that a worker needs to know. It reads none of the driver's files."""

    options: Options
    seed: int
    known: list[KnownCase]


@dataclass(frozen=True)
class Batch:
    """Cases `start` to `stop`, and what the campaign has found so far."""

    start: int
    stop: int
    seconds: float  # after which the worker reports, done or not
    signatures: tuple[Signature, ...] = ()
    last: bool = False  # it has no cases, and waits for what the slow backends still owe


class Sighted(NamedTuple):
    case: int  # its index
    sighting: Sighting
    knew: frozenset[str] = frozenset()  # the findings that its worker had told a new one from


@dataclass
class Progress:
    """What a worker did with a batch. Cases from `reached` on are still to do."""

    batch: Batch
    reached: int
    backends: list[BackendEntry] = field(default_factory=list)  # with their counts
    passes: Counter[str] = field(default_factory=Counter)
    sightings: list[Sighted] = field(default_factory=list)  # of repeats

    def add(self, checked: Checked) -> None:
        self.passes += checked.passes
        self.backends = merge_backends([*self.backends, *checked.tallies.values()])


class Worker:
    def __init__(self, job: Job, hint: HintSetter | None = None) -> None:
        options, self._seed, known = job
        panel = open_panel(options.backends, options.timeout)
        self._hint = hint
        self._generator = SharedGenerator(options.space(), [runner.greeting for runner in panel.values()])
        self._checker = Checker(
            panel, options.passes, known, max_elements=options.max_elements, paced=options.cases is None
        )
        self._chunk = 1
        self._reached = 0
        self._trimmed = time.monotonic()

    def backends(self) -> list[BackendEntry]:
        return self._checker.backends()

    def run(self, batch: Batch, on_finding: Callable[[Sighted], None]) -> Progress:
        """Work until the batch is done, its time is up, a stop is requested or something new is found.

        `on_finding` hears of a new finding at once.
        """
        progress = Progress(batch, batch.start)
        deadline, ledger = time.monotonic() + batch.seconds, self._checker.ledger
        self._catch_up(batch)
        signatures = len(ledger.signatures)

        def note(index: int, sighting: Sighting) -> None:
            if interrupts.requested.is_set():
                if sighting.finding and sighting.finding.symptom.sign in FROM_OUTSIDE:
                    raise interrupts.Interrupted  # whoever is stopping us may have killed the runner too
                sighting = sighting._replace(signature=None)  # a hasty trigger could hide other faults
            if sighting.finding:
                on_finding(Sighted(index, sighting, frozenset(ledger.counts)))
            else:
                progress.sightings.append(Sighted(index, sighting))

        try:
            while progress.reached < batch.stop and len(ledger.signatures) == signatures:
                self._check_chunk(progress, note)
                if time.monotonic() > deadline:
                    break
            if batch.last:
                progress.add(self._checker.check([], note, last=True))
            self._replace_grown_runners()
        except interrupts.Interrupted:  # the chunk in hand will be done again
            progress.sightings = [seen for seen in progress.sightings if seen.case < progress.reached]
        self._reached = progress.reached
        return progress

    def _replace_grown_runners(self) -> None:
        allowance = GROWTH_ALLOWED
        if time.monotonic() - self._trimmed > _CREEP_SECONDS:
            allowance, self._trimmed = _CREEP_ALLOWED, time.monotonic()
        for runner in self._checker.panel.values():
            runner.replace_if_grown(allowance)

    def _catch_up(self, batch: Batch) -> None:
        ledger = self._checker.ledger
        # What later cases showed must not decide what these ones show.
        if batch.start < self._reached and not batch.last:
            ledger.signatures.clear()
            ledger.counts.clear()
        identities = {(entry.id, *entry.trigger.items()) for entry in ledger.signatures}
        for signature in batch.signatures:
            if (signature.id, *signature.trigger.items()) not in identities:
                ledger.record(Sighting(signature.id, signature=signature))

    def _check_chunk(self, progress: Progress, note: Callable[[int, Sighting], None]) -> None:
        started, cases, elements = time.monotonic(), [], 0
        for index in range(progress.reached, min(progress.reached + self._chunk, progress.batch.stop)):
            case = self._generator.case(self._seed, index)
            cases.append(self._hint(case, index) if self._hint else case)
            elements += sum([kind.size for kind in case.graph.types.values()])
            if elements > _CHUNK_ELEMENTS:
                break
        checked = self._checker.check(cases, note, first=progress.reached)
        interrupts.check()  # a shrink may have been cut short
        progress.reached += len(cases)
        progress.add(checked)
        joins = self._checker.joins
        seconds = _CHUNK_SECONDS if joins == 1 else _JOINING_SECONDS
        affordable = int(len(cases) * seconds / (time.monotonic() - started))
        self._chunk = joins * max(1, min(affordable, 4 * self._chunk, _CHUNK_CASES) // joins)
