"""Worker processes on a Dask cluster.

Each thread of a Dask worker is a slot. Its `WorkerProcess` is the value of a future, so Dask ends it once the
driver lets go or is gone. A runner's crash or growth never touches Dask's own process.
"""

import logging
import operator
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any

from ...graph.errors import UsageError
from .sites import Link

_CONNECT_SECONDS = 8
_CENSUS_SECONDS = 2.0
_WORKER_PROCESS = f"{__package__}.sites:WorkerProcess"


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
        if not self.slots():
            print(f"waiting for a worker to join {address}", flush=True)

    def slots(self) -> list[str]:
        if time.monotonic() - self._counted > _CENSUS_SECONDS:
            threads = self._ask(self._client.nthreads, callback_timeout=_CONNECT_SECONDS)
            present = {
                f"thread {number + 1} of {address}": address
                for number in range(max(threads.values(), default=0))
                for address in threads
                if number < threads[address]
            }
            chosen = sorted(present, key=lambda slot: slot not in self._slots)[: self._most]
            self._slots, self._counted = {slot: present[slot] for slot in chosen}, time.monotonic()
        return list(self._slots)

    def open(self, slot: str) -> Link:
        there = {"workers": [self._slots[slot]], "pure": False}
        # A lambda is pickled by value, so the scheduler needs no graphparity.
        process = self._ask(self._client.submit, lambda: resolve_name(_WORKER_PROCESS)(), **there)
        return partial(self._ask, self._client.get_executor(**there).submit, operator.call, process)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=1)

    def _ask(self, request: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        try:
            return request(*arguments, **keywords)
        except Exception as error:  # Dask has no one class for a connection that is gone
            raise UsageError(f"lost the Dask scheduler at {self._address}: {error}") from None
