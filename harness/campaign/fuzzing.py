"""A fuzzing campaign: it hands out batches until a limit is met, and records what comes back."""

import math
import secrets
from contextlib import closing, suppress

from ...graph.ops import OPS
from .. import interrupts
from ..runs.folder import RunFolder
from ..triage.known import load_known
from ..triage.ledger import Sighting
from .crews import Crew, hire
from .events import Listener, ignore
from .options import Options
from .recorder import Recorder, new_summary
from .schedule import Schedule
from .worker import Batch

_REPORT_SECONDS = 0.5  # how often a worker reports


def choose_seed(options: Options) -> int:
    return secrets.randbelow(2**32) if options.seed is None else options.seed


def fuzz(
    options: Options, seed: int, folder: RunFolder | None = None, listener: Listener = ignore
) -> Recorder:
    """Run a new campaign. An earlier run in the folder is set aside once the backends have started."""
    summary = new_summary(seed, ["fuzz", *options.flags(), "--seed", str(seed)])
    summary.ops, summary.dtypes = options.space().ops, options.space().dtypes
    recorder = Recorder(summary, folder, listener)
    with closing(hire(options, seed, load_known(options.known))) as crew:
        if folder:
            folder.set_aside_earlier_run()
        Campaign(options, crew, recorder).run()
    return recorder


class Campaign:
    def __init__(self, options: Options, crew: Crew, recorder: Recorder) -> None:
        self._options, self._crew, self._recorder = options, crew, recorder
        self._schedule = Schedule(recorder.summary, options.cases)

    def run(self) -> None:
        crew, recorder = self._crew, self._recorder
        recorder.start(crew.backends, self._notes())
        interrupted = True
        try:
            with suppress(interrupts.Interrupted):
                while self._hand_out() or crew.busy:
                    self._take_in()
            interrupted = interrupts.requested.is_set()
        finally:
            recorder.finish(interrupted)

    def _notes(self) -> list[str]:
        generated = self._crew.space.operand_dtypes()
        asked = self._options.space()
        if (
            len(generated) == len(asked.ops or OPS)
            and self._crew.space.declared_dtypes == asked.declared_dtypes
        ):
            return []
        dtypes = dict.fromkeys(dtype for dtypes in generated.values() for dtype in dtypes)
        return [f"generating {', '.join(generated)} on {', '.join(dtypes)}"]

    def _has_enough(self) -> bool:
        return len(self._recorder.new_findings) >= (self._options.max_findings or math.inf)

    def _hand_out(self) -> bool:
        left = self._options.seconds - self._recorder.seconds
        if left <= 0 or self._has_enough() or interrupts.requested.is_set():
            return False
        while self._crew.idle and (indices := self._schedule.take()):
            self._crew.submit(
                Batch(*indices, min(left, _REPORT_SECONDS), tuple(self._recorder.ledger.signatures))
            )
        return self._crew.busy

    def _take_in(self) -> None:
        for progress in self._crew.collect(self._sighted):
            for index, sighting in progress.sightings:
                self._sighted(index, sighting)
            start = progress.batch.start
            self._schedule.settle(start, progress.batch.stop, progress.reached)
            self._recorder.advance(progress.reached - start, progress.tallies, progress.passes)

    def _sighted(self, index: int, sighting: Sighting) -> None:
        surplus = (
            sighting.finding and not sighting.finding.known and sighting.id not in self._recorder.findings
        )
        if not (surplus and self._has_enough()):
            self._recorder.sighted(index, sighting)
