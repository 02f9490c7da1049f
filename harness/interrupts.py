"""SIGINT and SIGTERM ask a run to stop at its next step, so that what it has found is saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

requested = threading.Event()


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
    previous = [signal.signal(number, lambda *_: requested.set()) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, previous, strict=True):
            signal.signal(number, handler)
        requested.clear()
