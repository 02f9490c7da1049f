"""Worker processes, and the places on this machine where they run."""

import sys
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ...graph.errors import UsageError
from ..running.process import Process, pump
from .messages import STOP, Ended, encode

_TRACEBACK_LINES = 12

Link = Callable[[bytes, float], Future[list[bytes]]]  # calls a `WorkerProcess`, wherever that is


class WorkerProcess:
    """It ends when nothing refers to it any more."""

    def __init__(self) -> None:
        self._process = Process([sys.executable, "-P", "-m", __package__])
        weakref.finalize(self, self._process.close)

    def __call__(self, orders: bytes, seconds: float) -> list[bytes]:
        """Send the orders, and return its next messages, if any come in time."""
        process, deadline = self._process, time.monotonic() + seconds
        if orders.endswith(STOP):  # a busy worker reads nothing
            process.child.terminate()
        process.send(orders)
        while not process.lines and not process.ended and (left := deadline - time.monotonic()) > 0:
            pump([process], left)
        lines = [process.lines.popleft() for _ in range(len(process.lines))]
        if process.ended:
            fate, last_words = process.fate(), process.take_errors().strip().splitlines()[-_TRACEBACK_LINES:]
            lines.append(encode(Ended("\n".join([f"the worker process {fate}", *last_words]))))
        return lines

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A Dask worker cannot retire until all that it holds has been copied elsewhere."""
        return object, ()


class LocalSite:
    def __init__(self, workers: int) -> None:
        self._slots = [f"worker {number + 1}" for number in range(workers)]

    def slots(self) -> list[str]:
        """A name for each place where a worker can run at present."""
        return self._slots

    def open(self, slot: str) -> Link:
        try:
            process, thread = WorkerProcess(), ThreadPoolExecutor(1)
        except OSError as error:
            raise UsageError(f"cannot start {slot}: {error.strerror}; try fewer --workers") from None
        return lambda orders, seconds: thread.submit(process, orders, seconds)
