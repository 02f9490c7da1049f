"""The workers that run a campaign's batches."""

from collections.abc import Callable

from ..triage.known import KnownCase
from .messages import Job
from .options import Options
from .remote import ProcessPool
from .sites import LocalSite
from .worker import Batch, HintSetter, Progress, Sighted, Worker


class InProcessPool:
    """One worker, in this process. `ProcessPool` says what each member does."""

    size = 1

    def __init__(
        self, options: Options, seed: int, known: list[KnownCase], hint: HintSetter | None = None
    ) -> None:
        self._worker = Worker(options, seed, known, hint)
        self._batch: Batch | None = None
        self.backends, self.space = self._worker.backends(), self._worker.space

    @property
    def idle(self) -> int:
        return int(self._batch is None)

    @property
    def busy(self) -> bool:
        return self._batch is not None

    def submit(self, batch: Batch) -> None:
        self._batch = batch

    def collect(self, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        batch, self._batch = self._batch, None
        return [self._worker.run(batch, on_finding)] if batch else []

    def stop(self) -> None:
        pass  # it works only while it is waited for

    def close(self) -> None:
        pass  # its runners stay for the next campaign of this process


Pool = InProcessPool | ProcessPool


def open_pool(options: Options, seed: int, known: list[KnownCase]) -> Pool:
    if options.workers and options.workers > 1:
        return ProcessPool(Job(options, seed, known), LocalSite(options.workers))
    return InProcessPool(options, seed, known)
