"""A pool of one worker, in this process. `ProcessPool` says what each member does."""

from collections.abc import Callable

from .worker import Batch, HintSetter, Job, Progress, Sighted, Worker


class InProcessPool:
    size = 1

    def __init__(self, job: Job, hint: HintSetter | None = None) -> None:
        self._worker = Worker(job, hint)
        self._batch: Batch | None = None
        self.backends = self._worker.backends()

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
