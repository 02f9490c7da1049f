"""A worker generates a range of a campaign's cases and checks them, wherever it runs."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...strategies.generator import Generator
from ..interrupts import Interrupted
from ..running.panel import open_panel
from ..runs.records import BackendEntry, Signature
from ..triage.known import KnownCase
from ..triage.ledger import Sighting
from .checker import Checker, Tally, claimed
from .options import Options

# Runners get many cases at once: that keeps their caches warm, and lets them work side by side.
_CHUNK_SECONDS = 0.3
_CHUNK_CASES = 64
_CHUNK_ELEMENTS = 2**20
GROWTH_ALLOWED = 512 << 20  # bytes that a runner may gain before it is replaced


@dataclass(frozen=True)
class Batch:
    """Cases `start` to `stop`, and what the campaign has found so far."""

    start: int
    stop: int
    seconds: float  # after which the worker reports, done or not
    signatures: tuple[Signature, ...] = ()


@dataclass
class Progress:
    """What a worker did with a batch. Cases from `reached` on are still to do."""

    batch: Batch
    reached: int
    tallies: dict[str, Tally] = field(default_factory=dict)
    passes: Counter[str] = field(default_factory=Counter)
    sightings: list[tuple[int, Sighting]] = field(default_factory=list)  # each with its case's index


class Worker:
    def __init__(self, options: Options, seed: int, known: list[KnownCase]) -> None:
        panel = open_panel(options.backends, options.timeout)
        self.space = claimed(options.space(), panel)
        self._generator = Generator(self.space)
        self._checker = Checker(panel, options.passes, known)
        self._seed = seed
        self._chunk = 1

    def backends(self) -> list[BackendEntry]:
        return self._checker.backends()

    def run(self, batch: Batch, on_finding: Callable[[int, Sighting], None] | None = None) -> Progress:
        """Work until the batch is done, its time is up, a stop is requested or something new is found.

        `on_finding` hears of a new finding at once, in place of the report's list of sightings.
        """
        progress, deadline = Progress(batch, batch.start), time.monotonic() + batch.seconds
        ledger = self._checker.ledger
        for signature in batch.signatures:
            if signature not in ledger.signatures:
                ledger.record(Sighting(signature.id, signature=signature))
        signatures = len(ledger.signatures)

        def note(position: int, sighting: Sighting) -> None:
            if on_finding and sighting.finding:
                on_finding(progress.reached + position, sighting)
            else:
                progress.sightings.append((progress.reached + position, sighting))

        try:
            while progress.reached < batch.stop and len(ledger.signatures) == signatures:
                self._check_chunk(progress, note)
                if time.monotonic() > deadline:
                    break
            for runner in self._checker.panel.values():
                runner.replace_if_grown(GROWTH_ALLOWED)
        except Interrupted:
            pass
        return progress

    def _check_chunk(self, progress: Progress, note: Callable[[int, Sighting], None]) -> None:
        started, cases, elements = time.monotonic(), [], 0
        for index in range(progress.reached, min(progress.reached + self._chunk, progress.batch.stop)):
            cases.append(case := self._generator.case(self._seed, index))
            elements += sum([kind.size for kind in case.graph.types.values()])
            if elements > _CHUNK_ELEMENTS:
                break
        checked = self._checker.check(cases, note)
        progress.reached += len(cases)
        progress.passes += checked.passes
        for name, tally in checked.tallies.items():
            progress.tallies.setdefault(name, Tally()).add(tally)
        affordable = int(len(cases) * _CHUNK_SECONDS / (time.monotonic() - started))
        self._chunk = max(1, min(affordable, 4 * self._chunk, _CHUNK_CASES))
