"""SIGINT and SIGTERM ask a run to stop at its next step, so that what it has found is saved."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

requested = threading.Event()
_INSISTENT_SECONDS = 3.0  # a second signal sooner than this is an echo of the first


class Interrupted(Exception):
    """Raised in place of waiting for a runner, once a stop has been requested."""


def check() -> None:
    if requested.is_set():
        raise Interrupted


@contextmanager
def handled() -> Iterator[None]:
    """Turn the two signals into a request to stop. Only the main thread can."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signals = (signal.SIGINT, signal.SIGTERM)
    first = math.inf

    def request(*_: object) -> None:
        nonlocal first
        first = min(first, time.monotonic())
        requested.set()
        if time.monotonic() - first > _INSISTENT_SECONDS:  # stuck where no one looks, as in a user's pass
            raise KeyboardInterrupt

    previous = [signal.signal(number, request) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, previous, strict=True):
            signal.signal(number, handler)
        requested.clear()
