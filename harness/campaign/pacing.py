"""In a run of a set time, a backend that is far slower than another takes only the cases it has time for."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ...backends.registry import DEFAULT_BACKENDS
from .feeding import Feeder

_SLOW_SECONDS = 0.01  # a case
_SLOW_FACTOR = 4
_SUPPLY_SECONDS = 0.6  # of work handed over at once: more than passes until the next chance
_REST_FACTOR = 4  # so that the others wait for it a fifth of the time, at most


class Pacer:
    def __init__(self, feeders: Collection[Feeder]) -> None:
        self._feeders = feeders
        self._rests_until: dict[Feeder, float] = {}

    def lags(self, feeder: Feeder) -> bool:
        """Whether nobody is to wait for it. The default backends are slow only while they warm up."""
        if feeder.cost is None or feeder.runner.spec in DEFAULT_BACKENDS:
            return False
        fastest = min(other.cost or 0 for other in self._feeders)
        return feeder.cost > max(_SLOW_SECONDS, _SLOW_FACTOR * fastest)

    def appetite(self, feeder: Feeder) -> int:
        """How many cases one that lags takes now."""
        if not feeder.idle or time.monotonic() < self._rests_until.get(feeder, 0):
            return 0
        return feeder.joins * math.ceil(_SUPPLY_SECONDS / (feeder.joins * (feeder.cost or 1)))

    @contextmanager
    def charging(self, feeder: Feeder) -> Iterator[None]:
        """Restarts and shrinks do keep the others waiting, so the one that lags then sits out."""
        started = time.monotonic()
        yield
        if (seconds := time.monotonic() - started) > _SUPPLY_SECONDS / _REST_FACTOR and self.lags(feeder):
            self._rests_until[feeder] = time.monotonic() + _REST_FACTOR * seconds
