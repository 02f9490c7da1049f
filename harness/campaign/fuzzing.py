"""A fuzzing campaign: it hands out batches until a limit is met, and records what comes back."""

import secrets
from contextlib import closing, suppress

from ...graph.ops import OPS
from .. import interrupts
from ..runs.folder import RunFolder
from ..triage.known import load_known
from .events import Listener, ignore
from .intake import Intake
from .options import Options
from .pool import InProcessPool
from .recorder import Recorder, new_summary
from .remote import ProcessPool
from .schedule import Schedule
from .sites import LocalSite
from .worker import Batch, Job

_REPORT_SECONDS = 0.5  # how often a worker reports
_REPORTS_A_SECOND = 25  # from a whole pool; the workers of a large one report less often


def choose_seed(options: Options) -> int:
    return secrets.randbelow(2**32) if options.seed is None else options.seed


def fuzz(
    options: Options, seed: int, folder: RunFolder | None = None, listener: Listener = ignore
) -> Recorder:
    """Run a new campaign. An earlier run in the folder is set aside once the backends have started."""
    summary = new_summary(seed, ["fuzz", *options.flags(), "--seed", str(seed)])
    recorder, job = Recorder(summary, folder, listener), Job(options, seed, load_known(options.known))
    if options.workers and options.workers > 1:
        with closing(ProcessPool(job, LocalSite(options.workers))) as pool:
            Campaign(options, pool, recorder).run()
    else:
        Campaign(options, InProcessPool(job), recorder).run()
    return recorder


class Campaign:
    def __init__(self, options: Options, pool: InProcessPool | ProcessPool, recorder: Recorder) -> None:
        self._options, self._pool, self._recorder = options, pool, recorder
        summary, space = recorder.summary, options.space()
        summary.ops, summary.dtypes, summary.min_checked = space.ops, space.dtypes, options.min_checked
        self._schedule = Schedule(summary, options.cases)
        # A run of so many cases can be repeated, and then has the same findings.
        in_order = options.cases is not None and pool.size > 1
        self._intake = Intake(recorder, self._schedule, options.max_findings, in_order)

    def run(self) -> None:
        pool, recorder = self._pool, self._recorder
        with recorder.recording(pool.backends, self._notes()):
            with suppress(interrupts.Interrupted):
                self._work()
                # A slow backend may still owe answers, and may be hung.
                for _ in range(pool.idle if self._options.cases is None and not self._stopping else 0):
                    pool.submit(Batch(0, 0, 0, tuple(recorder.ledger.signatures), last=True))
                self._work()
            self._intake.release(everything=True)

    @property
    def _stopping(self) -> bool:
        return self._intake.has_enough or interrupts.requested.is_set()

    def _work(self) -> None:
        while self._hand_out() or self._pool.busy:
            self._take_in()

    def _notes(self) -> list[str]:
        """What is generated, wherever that is less than was asked for."""
        asked, notes = self._options.space(), []
        for backend in {entry.name: entry for entry in self._pool.backends}.values():
            own = asked.claimed_by(backend.ops, backend.dtypes)
            generated = own.operand_dtypes()
            if len(generated) < len(asked.ops or OPS) or own.declared_dtypes != asked.declared_dtypes:
                dtypes = dict.fromkeys(dtype for dtypes in generated.values() for dtype in dtypes)
                notes.append(f"generating {', '.join(generated)} on {', '.join(dtypes)} for {backend.name}")
        return notes

    def _hand_out(self) -> bool:
        """Returns whether there is more to do, as there may be while every worker is being replaced."""
        pool, left = self._pool, self._options.seconds - self._recorder.seconds
        if self._stopping:
            pool.stop()
            return False
        if left <= 0:
            return False
        seconds = min(left, max(_REPORT_SECONDS, pool.size / _REPORTS_A_SECOND))
        while pool.idle and (indices := self._schedule.take(pool.idle)):
            pool.submit(Batch(*indices, seconds, tuple(self._recorder.ledger.signatures)))
        return not self._schedule.exhausted

    def _take_in(self) -> None:
        for progress in self._pool.collect(self._intake.take):
            for sighted in progress.sightings:
                self._intake.take(sighted)
            start = progress.batch.start
            if not progress.batch.last:
                self._schedule.settle(start, progress.batch.stop, progress.reached)
            self._recorder.count(progress.reached - start, progress.backends, progress.passes)
        self._intake.release()
        self._recorder.refresh()
