"""Worker processes on this machine."""

import sys
from collections.abc import Sequence

from ..running.process import Process, pump


class LocalSite:
    def __init__(self, workers: int) -> None:
        self._slots = [f"worker {number + 1}" for number in range(workers)]

    def slots(self) -> list[str]:
        """A name for each place where a worker can run at present."""
        return self._slots

    def open(self, slot: str) -> Process:
        return launch_worker()

    def wait(self, links: Sequence[Process], seconds: float) -> None:
        """Carry messages both ways, and return early when one comes."""
        pump(links, seconds)

    def close(self) -> None:
        pass


def launch_worker() -> Process:
    return Process([sys.executable, "-P", "-m", __package__])
