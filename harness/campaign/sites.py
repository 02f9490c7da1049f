"""Where worker processes run."""

import sys
from collections import deque
from collections.abc import Sequence
from typing import Protocol, TypeVar

from ..running.process import Process, pump


class Link(Protocol):
    """The line to one worker process. `Process` says what each member does."""

    lines: deque[bytes]

    @property
    def ended(self) -> bool: ...

    def send(self, data: bytes) -> None: ...

    def fate(self) -> str: ...

    def take_errors(self) -> str: ...

    def close(self, grace: float = 0) -> None: ...


L = TypeVar("L", bound=Link)


class Site(Protocol[L]):
    def slots(self) -> list[str]:
        """A name for each place where a worker can run at present."""

    def open(self, slot: str) -> L: ...

    def wait(self, links: Sequence[L], seconds: float) -> None:
        """Carry messages both ways, and return early when one comes."""

    def close(self) -> None: ...


class LocalSite:
    def __init__(self, workers: int) -> None:
        self._slots = [f"worker {number + 1}" for number in range(workers)]

    def slots(self) -> list[str]:
        return self._slots

    def open(self, slot: str) -> Process:
        return launch_worker()

    def wait(self, links: Sequence[Process], seconds: float) -> None:
        pump(links, seconds)

    def close(self) -> None:
        pass


def launch_worker() -> Process:
    return Process([sys.executable, "-P", "-m", __package__])
