"""Whoever runs a campaign's batches."""

from collections.abc import Callable
from typing import Protocol

from ...strategies.space import Space
from ..runs.summary import BackendEntry
from ..triage.known import KnownCase
from .messages import Job
from .options import Options
from .remote import RemoteCrew
from .sites import LocalSite
from .worker import Batch, Hint, Progress, Sighted, Worker


class Crew(Protocol):
    backends: list[BackendEntry]
    space: Space  # the options' space, less what the backends do not declare

    @property
    def size(self) -> int:
        """How many workers it has now."""

    @property
    def idle(self) -> int:
        """How many more batches it can take now."""

    @property
    def busy(self) -> bool:
        """Whether any batch is still out."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        """Wait briefly for batches to come back. A batch whose worker was lost comes back untouched."""

    def stop(self) -> None:
        """Have every batch come back within seconds, done or not."""

    def close(self) -> None: ...


class SoloCrew:
    """One worker, in this process."""

    size = 1

    def __init__(self, options: Options, seed: int, known: list[KnownCase], hint: Hint | None = None) -> None:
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


def hire(options: Options, seed: int, known: list[KnownCase]) -> Crew:
    if options.workers and options.workers > 1:
        return RemoteCrew(Job(options, seed, known), LocalSite(options.workers))
    return SoloCrew(options, seed, known)
