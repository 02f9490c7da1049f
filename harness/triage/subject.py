"""A backend under investigation."""

import time
from collections.abc import Sequence

import msgspec

from ...graph.case import Case
from ...graph.documents import from_document
from ...graph.limits import MAX_TENSOR_ELEMENTS
from ...graph.reference import Traits
from ..running.runner import Runner, RunnerRequest, exchange
from ..running.trial import Trial
from ..running.verdict import Declined, Failure, Verdict, fails_with, judge
from ..shrinking.probe import SECONDS, Probe

FATAL = {"crash", "hang"}  # these cost a new process, or a long wait, each time
HANG_PATIENCE = 3  # a hang is confirmed at this many times the limit
HANG_TIMEOUTS = 10  # what the shrink of a hang may spend
_BRIEF_PATIENCE = 1 / 20


class Subject:
    def __init__(self, name: str, runner: Runner, max_elements: int = MAX_TENSOR_ELEMENTS) -> None:
        self.name, self.runner, self._max_elements = name, runner, max_elements
        self.spec, self.greeting = runner.spec, runner.greeting

    @property
    def traits(self) -> Traits:
        return frozenset(self.greeting.allow or ())

    def check(self, trial: Trial, patience: float = 1) -> Verdict:
        if reason := trial.outside(self.runner.greeting):
            return Declined(reason)
        if any(kind.size > self._max_elements for kind in trial.case.graph.types.values()):
            return Declined("it is past --max-elements")
        return judge(trial, self.runner.ask(trial.request, patience), self.runner.greeting)

    def restart(self, earlier: Sequence[bytes] = ()) -> None:
        """Replace the process, and have the new one run the given requests."""
        self.runner.stop()
        if earlier:
            exchange({self.runner: [RunnerRequest(line, 1 + len(line) / 1e5, 2**30) for line in earlier]})

    def check_afresh(self, trial: Trial, earlier: Sequence[bytes] = (), patience: float = 1) -> Verdict:
        self.restart(earlier)
        return self.check(trial, patience)

    def probe(self, failure: Failure) -> Probe:
        if failure.symptom.kind != "hang":
            return Probe(self.check)
        # Each candidate that hangs costs the whole wait, so they wait briefly; one full wait is kept
        # back, to confirm the result.
        seconds = min(SECONDS, (HANG_TIMEOUTS - 2) * self.runner.timeout)
        return Probe(lambda trial: self.check(trial, _BRIEF_PATIENCE), seconds)

    def history_needed(self, trial: Trial, failure: Failure) -> list[Case] | None:
        """A few of the earlier cases after which the failure comes back, if there are any."""
        if not (answer := failure.answer) or not answer.age:
            return None
        history, deadline = answer.history[: answer.age], time.monotonic() + SECONDS

        def fails_after(lines: Sequence[bytes]) -> bool:
            verdict = self.check_afresh(trial, lines, HANG_PATIENCE)
            return fails_with(verdict, failure.symptom)

        if not fails_after(history):
            return None
        too_few, enough = 0, len(history)
        while enough - too_few > 1 and time.monotonic() < deadline and failure.symptom.kind != "hang":
            count = min(2 * too_few + 1, (too_few + enough) // 2)
            too_few, enough = (too_few, count) if fails_after(history[-count:]) else (count, enough)
        needed = history[-enough:]
        if enough > 1 and fails_after(needed[:1]):
            needed = needed[:1]
        return [from_document(msgspec.json.decode(line)) for line in needed]
