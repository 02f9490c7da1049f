"""A pool of worker processes, on this machine or on others. One that is lost is replaced."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...graph.errors import UsageError
from .. import interrupts
from ..running.process import Process
from ..runs.summary import BackendEntry
from .cluster import ClusterLink, ClusterSite
from .messages import Failed, Job, Ready, Stop, decode, encode
from .sites import LocalSite
from .worker import Batch, Progress, Sighted

STOP_SECONDS = 4.0  # for workers to report once they are told to stop; a stop must end within 10 s
_EXIT_SECONDS = 2.0
_POLL_SECONDS = 0.25
_MOST_LOSSES = 5  # in a row, in one slot or on the same cases; after that it is not bad luck
_TRACEBACK_LINES = 12


@dataclass(eq=False)
class _WorkerProcess:
    slot: str
    link: Process | ClusterLink
    ready: Ready | None = None
    batch: Batch | None = None
    failure: str = ""

    def why_it_ended(self) -> str:
        last_words = self.link.take_errors().strip().splitlines()[-_TRACEBACK_LINES:]
        return self.failure or "\n".join([f"the worker process {self.link.fate()}", *last_words])


class ProcessPool:
    def __init__(self, job: Job, site: LocalSite | ClusterSite) -> None:
        """Returns once a worker is ready in every slot, so that start-up stays out of a run's time."""
        self._job = encode(job)
        self._site: Any = site  # each kind is given back only the links that it opened
        self._workers: dict[str, _WorkerProcess] = {}
        self._idle: list[_WorkerProcess] = []  # a stack, so that a worker gets the rest of its own batch
        self._failed_starts: Counter[str] = Counter()
        self._lost_cases: Counter[int] = Counter()
        self._stop_by: float | None = None
        self._started = False
        try:
            while not (self._workers and len(self._idle) == len(self._workers)):
                interrupts.check()
                self.collect(lambda _: None)
        except BaseException:
            self.close()
            raise
        self._started = True
        greetings = [worker.ready for worker in self._workers.values() if worker.ready]
        self.backends: list[BackendEntry] = [entry for ready in greetings for entry in ready.backends]
        self.space = greetings[0].space

    @property
    def size(self) -> int:
        return len(self._workers)

    @property
    def idle(self) -> int:
        """How many more batches it can take now."""
        return len(self._idle)

    @property
    def busy(self) -> bool:
        return any(worker.batch for worker in self._workers.values())

    def submit(self, batch: Batch) -> None:
        worker = self._idle.pop()
        worker.batch = batch
        worker.link.send(encode(batch))

    def collect(self, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        """Wait briefly for batches to come back. A batch whose worker was lost comes back untouched."""
        if self._stop_by is None:
            for slot in self._site.slots():
                if slot not in self._workers and self._failed_starts[slot] < _MOST_LOSSES:
                    self._start(slot)
        self._site.wait([worker.link for worker in self._workers.values()], _POLL_SECONDS)
        overdue = self._stop_by is not None and time.monotonic() > self._stop_by
        returned = []
        for worker in list(self._workers.values()):
            returned += self._read(worker, on_finding)
            if worker.link.ended or overdue:
                returned += self._remove(worker)
        return returned

    def stop(self) -> None:
        """Have every batch come back within seconds, done or not."""
        if self._stop_by is None:
            self._stop_by = time.monotonic() + STOP_SECONDS
            for worker in self._workers.values():
                worker.link.send(encode(Stop()))

    def close(self) -> None:
        self.stop()
        deadline = time.monotonic() + _EXIT_SECONDS
        links = [worker.link for worker in self._workers.values()]
        try:
            while (running := [link for link in links if not link.ended]) and time.monotonic() < deadline:
                self._site.wait(running, _POLL_SECONDS)
        finally:
            for link in links:
                link.close()
            self._site.close()

    def _start(self, slot: str) -> None:
        try:
            self._workers[slot] = _WorkerProcess(slot, self._site.open(slot))
        except OSError as error:
            raise UsageError(f"cannot start {slot}: {error.strerror}; try fewer --workers") from None
        self._workers[slot].link.send(self._job)

    def _read(self, worker: _WorkerProcess, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        returned = []
        while worker.link.lines:
            match decode(worker.link.lines.popleft()):
                case Ready() as ready:
                    worker.ready = ready
                    del self._failed_starts[worker.slot]
                    self._idle.append(worker)
                case Sighted() as sighted:
                    on_finding(sighted)
                case Progress() as progress:
                    worker.batch = None
                    del self._lost_cases[progress.batch.start]
                    self._idle.append(worker)
                    returned.append(progress)
                case Failed(reason):
                    worker.failure = reason
        return returned

    def _remove(self, worker: _WorkerProcess) -> list[Progress]:
        try:
            if self._stop_by is None and not interrupts.requested.is_set():
                self._count_loss(worker)
        finally:
            worker.link.close()
            del self._workers[worker.slot]
            if worker in self._idle:
                self._idle.remove(worker)
        return [Progress(worker.batch, worker.batch.start)] if worker.batch else []

    def _count_loss(self, worker: _WorkerProcess) -> None:
        if worker.batch:
            start = worker.batch.start
            self._lost_cases[start] += 1
            if self._lost_cases[start] >= _MOST_LOSSES:
                raise UsageError(
                    f"{_MOST_LOSSES} workers in a row were lost on the cases from {start} on; "
                    f"the last: {worker.why_it_ended()}"
                )
        elif not worker.ready:
            self._failed_starts[worker.slot] += 1
            hopeless = all(self._failed_starts[slot] >= _MOST_LOSSES for slot in self._workers)
            if hopeless or (worker.failure and not self._started):
                raise UsageError(f"{worker.why_it_ended()}\n({worker.slot})")
