"""Runs candidate cases under a budget."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..interrupts import Interrupted
from ..running.trial import Trial
from ..running.verdict import Declined, Failure, Verdict

ATTEMPTS = 3000
SECONDS = 55.0  # only a backstop: attempts are what makes a shrink repeatable
SHRINK_SHARE = 0.7  # of the budget; the rest is for the explanation


class Failing(NamedTuple):
    trial: Trial
    failure: Failure


class Probe:
    """Once the budget is spent, or a stop is requested, nothing more is run."""

    def __init__(
        self, check: Callable[[Trial], Verdict], seconds: float = SECONDS, attempts: int = 0
    ) -> None:
        self._check = check
        self._started = time.monotonic()
        self._seconds, self._attempts = seconds, attempts or ATTEMPTS
        self._verdicts: dict[int, Verdict] = {}
        self._stopped = False
        self.attempts = 0
        self.passed: deque[Trial] = deque(maxlen=32)  # the latest
        self.cut_short = False  # whether the budget ended a step that had more to try
        self.tries = 1  # for each candidate; more for a failure that comes and goes

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def spent(self, share: float = 1) -> bool:
        return (
            self._stopped or self.attempts >= share * self._attempts or self.seconds > share * self._seconds
        )

    def ends(self, share: float) -> bool:
        """Like `spent`, for a step whose result is the worse for stopping."""
        self.cut_short |= (spent := self.spent(share))
        return spent

    def __call__(self, trial: Trial) -> Verdict:
        key = hash((trial.request.line, self.tries))
        if key not in self._verdicts:
            for _ in range(self.tries):
                self._verdicts[key] = self.afresh(trial)
                if self._verdicts[key]:
                    break
            else:
                self.passed.append(trial)
        return self._verdicts[key]

    def afresh(self, trial: Trial) -> Verdict:
        if not self.spent():
            self.attempts += 1
            try:
                return self._check(trial)
            except Interrupted:
                self._stopped = True
        return Declined("not run")
