"""In a run of a set time, a backend that is far slower than another takes only the cases it has time for."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ...backends.registry import DEFAULT_BACKENDS
from .lanes import Lane

_SLOW_SECONDS = 0.01  # a case
_SLOW_FACTOR = 4
_SUPPLY_SECONDS = 0.6  # of work handed over at once: more than passes until the next chance
_REST_FACTOR = 4  # so that the others wait for it a fifth of the time, at most


class Pacer:
    def __init__(self, lanes: Collection[Lane]) -> None:
        self._lanes = lanes
        self._rests_until: dict[Lane, float] = {}

    def lags(self, lane: Lane) -> bool:
        """Whether nobody is to wait for it. The default backends are slow only while they warm up."""
        if lane.cost is None or lane.subject.runner.spec in DEFAULT_BACKENDS:
            return False
        fastest = min(other.cost or 0 for other in self._lanes)
        return lane.cost > max(_SLOW_SECONDS, _SLOW_FACTOR * fastest)

    def appetite(self, lane: Lane) -> int:
        """How many cases one that lags takes now."""
        if not lane.idle or time.monotonic() < self._rests_until.get(lane, 0):
            return 0
        return lane.joins * math.ceil(_SUPPLY_SECONDS / (lane.joins * (lane.cost or 1)))

    @contextmanager
    def charging(self, lane: Lane) -> Iterator[None]:
        """Restarts and shrinks do keep the others waiting, so the one that lags then sits out."""
        started = time.monotonic()
        yield
        if (seconds := time.monotonic() - started) > _SUPPLY_SECONDS / _REST_FACTOR and self.lags(lane):
            self._rests_until[lane] = time.monotonic() + _REST_FACTOR * seconds
