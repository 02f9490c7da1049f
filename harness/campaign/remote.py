"""A pool of worker processes, on this machine or on others. One that is lost is replaced."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass

from ...graph.errors import UsageError
from .. import interrupts
from ..runs.summary import BackendEntry
from .cluster import ClusterSite
from .messages import STOP, Ended, Message, Ready, decode, encode
from .sites import Link, LocalSite
from .worker import Batch, Job, Progress, Sighted

STOP_SECONDS = 4.0  # for workers to report once they are told to stop; a stop must end within 10 s
_EXIT_SECONDS = 2.0
_POLL_SECONDS = 0.1
_CALL_SECONDS = 1.0  # for which a busy worker is listened to, before it can be told anything more
_MOST_LOSSES = 5  # in a row, in one slot or on the same cases; after that it is not bad luck


@dataclass(eq=False)
class _Member:
    slot: str
    link: Link
    unsent: bytes
    call: Future[list[bytes]] | None = None
    backends: list[BackendEntry] | None = None  # once it is ready
    batch: Batch | None = None

    def listen(self) -> Future[list[bytes]]:
        if self.call is None:
            self.call = self.link(self.unsent, _CALL_SECONDS if self.batch else _POLL_SECONDS)
            self.unsent = b""
        return self.call

    def messages(self) -> list[Message]:
        if not (self.call and self.call.done()):
            return []
        call, self.call = self.call, None
        try:
            lines = call.result()
        except Exception as error:  # whatever was raised on a cluster, or on the way
            return [Ended(f"the worker process could not be reached ({type(error).__name__}: {error})")]
        return list(map(decode, lines))


class ProcessPool:
    def __init__(self, job: Job, site: LocalSite | ClusterSite) -> None:
        """Returns once a worker is ready in every slot, so that start-up stays out of a run's time."""
        self._job, self._site = encode(job), site
        self._workers: dict[str, _Member] = {}
        self._idle: list[_Member] = []  # a stack, so that a worker gets the rest of its own batch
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
        self.backends = [entry for worker in self._workers.values() for entry in worker.backends or ()]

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
        worker.unsent += encode(batch)

    def collect(self, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        """Wait briefly for batches to come back. A batch whose worker was lost comes back untouched."""
        slots = self._site.slots() if self._stop_by is None else list(self._workers)
        for slot in slots:
            if slot not in self._workers and self._failed_starts[slot] < _MOST_LOSSES:
                self._workers[slot] = _Member(slot, self._site.open(slot), self._job)
        if not self._workers:
            time.sleep(_POLL_SECONDS)
        wait([worker.listen() for worker in self._workers.values()], _POLL_SECONDS, FIRST_COMPLETED)
        kept = set(slots if self._stop_by is None or time.monotonic() < self._stop_by else ())
        returned = []
        for worker in list(self._workers.values()):
            lost = [] if worker.slot in kept else [Ended("the worker process was lost with its Dask worker")]
            for message in [*worker.messages(), *lost]:
                match message:
                    case Ready(backends):
                        worker.backends = backends
                        del self._failed_starts[worker.slot]
                        self._idle.append(worker)
                    case Sighted():
                        on_finding(message)
                    case Progress():
                        worker.batch = None
                        del self._lost_cases[message.batch.start]
                        self._idle.append(worker)
                        returned.append(message)
                    case Ended():
                        returned += self._remove(worker, message)
                        break
        return returned

    def stop(self) -> None:
        """Have every batch come back within seconds, done or not."""
        if self._stop_by is None:
            self._stop_by = time.monotonic() + STOP_SECONDS
            for worker in self._workers.values():
                worker.unsent += STOP

    def close(self) -> None:
        self.stop()
        self._stop_by = time.monotonic() + _EXIT_SECONDS
        with suppress(UsageError):  # the scheduler may be gone
            while self._workers:
                self.collect(lambda _: None)

    def _remove(self, worker: _Member, ended: Ended) -> list[Progress]:
        del self._workers[worker.slot]
        if worker in self._idle:
            self._idle.remove(worker)
        if worker.call:
            worker.call.cancel()
        if self._stop_by is None and not interrupts.requested.is_set():
            self._count_loss(worker, ended)
        return [Progress(worker.batch, worker.batch.start)] if worker.batch else []

    def _count_loss(self, worker: _Member, ended: Ended) -> None:
        if worker.batch:
            start = worker.batch.start
            self._lost_cases[start] += 1
            if self._lost_cases[start] >= _MOST_LOSSES:
                raise UsageError(
                    f"{_MOST_LOSSES} workers in a row were lost on the cases from {start} on; "
                    f"the last: {ended.reason}"
                )
        elif worker.backends is None:
            self._failed_starts[worker.slot] += 1
            hopeless = all(self._failed_starts[x] >= _MOST_LOSSES for x in (worker.slot, *self._workers))
            if hopeless or (ended.refused and not self._started):
                raise UsageError(f"{ended.reason}\n({worker.slot})")
