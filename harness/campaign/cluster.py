"""Worker processes on a Dask cluster.

Each thread of a Dask worker is a slot. Its process is the same as a local one, and short tasks carry its
lines to and fro. So findings arrive at once, and a runner's crash or growth never touches Dask's own process.
"""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from ...graph.errors import UsageError

_CONNECT_SECONDS = 8
_CENSUS_SECONDS = 2.0
_FETCH_SECONDS = 5
_RELAY = f"{__package__}.relay:relay"


class ClusterLink:
    """The line to one worker process. It stands in for a `Process`."""

    def __init__(self, address: str) -> None:
        self.address, self.name = address, f"graphparity-{uuid.uuid4().hex}"
        self.lines: deque[bytes] = deque()
        self.unsent = b""
        self.trips = 0
        self.future: Any = None
        self._fate = self._errors = ""

    @property
    def ended(self) -> bool:
        return bool(self._fate)

    def send(self, data: bytes) -> None:
        self.unsent += data

    def end(self, fate: str, errors: str = "") -> None:
        self._fate, self._errors = fate, errors

    def fate(self) -> str:
        return self._fate

    def take_errors(self) -> str:
        return self._errors

    def close(self, grace: float = 0) -> None:
        self.future = None  # Dask drops the task, and the relay ends a process that nobody asks after


class ClusterSite:
    def __init__(self, address: str, most: int | None) -> None:
        """`most` limits the number of workers."""
        try:
            from distributed import Client
            from distributed.comm import resolve_address
        except ImportError:
            raise UsageError('--scheduler needs Dask; to install: pip install ".[dask]"') from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # losses are expected, and handled here
        self._address, self._most = address, most
        try:
            resolve_address(address)  # a client that meets a malformed one takes long to give up
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._slots: dict[str, str] = {}  # with their Dask workers' addresses
        self._counted = -_CENSUS_SECONDS
        self._arrived = threading.Event()
        if not self.slots():
            print(f"waiting for a worker to join {address}", flush=True)

    def slots(self) -> list[str]:
        if time.monotonic() - self._counted > _CENSUS_SECONDS:
            threads = self._ask(lambda: self._client.nthreads(callback_timeout=_CONNECT_SECONDS))
            present = {
                f"thread {number + 1} of {address}": address
                for number in range(max(threads.values(), default=0))
                for address in threads
                if number < threads[address]
            }
            chosen = sorted(present, key=lambda slot: slot not in self._slots)[: self._most]
            self._slots, self._counted = {slot: present[slot] for slot in chosen}, time.monotonic()
        return list(self._slots)

    def open(self, slot: str) -> ClusterLink:
        return ClusterLink(self._slots[slot])

    def wait(self, links: Sequence[ClusterLink], seconds: float) -> None:
        addresses = set(self._slots.values())
        for link in links:
            if link.address not in addresses:
                link.end("was lost with its Dask worker")
            elif link.future is None and not link.ended:
                self._dispatch(link)
        self._arrived.wait(seconds)
        self._arrived.clear()
        for link in links:
            if link.future and link.future.done():
                self._receive(link)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=1)

    def _dispatch(self, link: ClusterLink) -> None:
        def call(*arguments: object) -> object:  # pickled by value, so the scheduler needs no graphparity
            return resolve_name(_RELAY)(*arguments)

        task = (call, link.name, link.trips, link.unsent)
        link.future = self._ask(
            lambda: self._client.submit(*task, key=f"{link.name}-{link.trips}", workers=[link.address])
        )
        link.future.add_done_callback(lambda _: self._arrived.set())
        link.unsent, link.trips = b"", link.trips + 1

    def _receive(self, link: ClusterLink) -> None:
        future, link.future = link.future, None
        try:
            lines, fate, errors = future.result(_FETCH_SECONDS)
        except Exception as error:  # whatever was raised there, or on the way
            link.end(f"could not be reached ({type(error).__name__}: {error})")
            return
        link.lines.extend(lines)
        link.end(fate, errors)

    def _ask(self, request: Callable[[], Any]) -> Any:
        try:
            return request()
        except Exception as error:  # Dask has no one class for a connection that is gone
            raise UsageError(f"lost the Dask scheduler at {self._address}: {error}") from None
