"""The task that a Dask worker runs: it passes lines between the driver and a worker process."""

import threading
import time

from ..running.process import Process, pump
from .sites import launch_worker

ABANDONED_SECONDS = 60.0  # with no word from its driver, after which a process is ended
_WAIT_SECONDS = 1.0

# A process rests here between two tasks, and whoever takes it out owns it.
_resting: dict[str, tuple[Process, int, threading.Timer]] = {}


def relay(name: str, trip: int, data: bytes) -> tuple[list[bytes], str, str]:
    """What the process has said since the last trip and, if it has ended, its fate and its last words."""
    if trip == 0:
        process = launch_worker()
    elif resting := _resting.pop(name, None):
        process, due, timer = resting
        timer.cancel()
        if trip != due:  # Dask ran a task again, so the lines of its first run are gone
            process.close()
            return [], "fell out of step", ""
    else:
        return [], "is gone", ""

    process.send(data)
    deadline = time.monotonic() + _WAIT_SECONDS
    while not process.lines and not process.ended and (left := deadline - time.monotonic()) > 0:
        pump([process], left)
    lines = list(process.lines)
    process.lines.clear()
    if process.ended:
        fate, errors = process.fate(), process.take_errors()
        process.close()
        return lines, fate, errors

    timer = threading.Timer(ABANDONED_SECONDS, _abandon, [name])
    timer.daemon = True
    _resting[name] = process, trip + 1, timer
    timer.start()
    return lines, "", ""


def _abandon(name: str) -> None:
    if resting := _resting.pop(name, None):
        resting[0].close()
