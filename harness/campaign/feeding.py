"""Sends one backend its cases, several joined into one if it compiles, and judges what comes back."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ...backends.protocol import Reply
from ...backends.registry import BUILT_IN, resolve
from ...graph.case import Case
from ..running.joining import joined, shares
from ..running.runner import Answer, Runner, RunnerRequest
from ..running.trial import Trial
from ..running.verdict import Failure, Unjudged, Verdict, judge

MOST_JOINED = 16  # more gains nothing, and a case that raises spoils the rest
_FIRST_JOINED = 4
_JOINED_BYTES = 64_000  # a larger case gains little from company
_JOINED_SECONDS = 8.0
_SAMPLES = 5


class Task(NamedTuple):
    number: int
    case: Case  # as generated
    trial: Trial
    cells: list[str]


class Judged(NamedTuple):
    task: Task
    verdict: Verdict
    composed: tuple[str, ...] = ()  # the nodes that reached no kernel of their own
    joined: bool = False  # whether it is several cases in one, and so none of the run's own


class _Group(NamedTuple):
    """Cases that are sent as one."""

    tasks: list[Task]
    trial: Trial

    @property
    def request(self) -> RunnerRequest:
        request = self.trial.request
        return request._replace(weight=request.weight + len(self.tasks) // 4)


class Feeder:
    def __init__(self, runner: Runner, withholds: Callable[[Trial], bool]) -> None:
        self.runner, self._withholds = runner, withholds
        greeting = runner.greeting
        self._join_key: Callable[[Case], Hashable | None] = _same_hints
        if greeting.compiles and greeting.built_in:
            self._join_key = resolve(BUILT_IN[greeting.name].source).join_key
        self.joins = _FIRST_JOINED if greeting.compiles else 1  # how many cases go into one, for now
        self.withheld: list[Task] = []
        self._waiting: list[Task] = []
        self._sent: list[_Group] = []
        self._answers: list[Answer] = []
        self._sent_at = 0.0
        self._costs: deque[float] = deque(maxlen=_SAMPLES)

    @property
    def cost(self) -> float | None:
        """Seconds a case, once that is known. One slow reply may be a warm-up, but not on a compiler."""
        enough = 1 if self.runner.greeting.compiles else 3
        return statistics.median(self._costs) if len(self._costs) >= enough else None

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._sent)

    def add(self, tasks: Sequence[Task]) -> None:
        self._waiting += tasks

    def clear(self) -> None:
        self._waiting, self._sent, self.withheld = [], [], []

    def send(self) -> None:
        if self._sent or not self._waiting:
            return
        tasks, self._waiting = self._waiting, []
        sendable: list[Task] = []
        for task in tasks:
            (self.withheld if self._withholds(task.trial) else sendable).append(task)
        if groups := list(self._groups(sendable)):
            self._answers = self.runner.submit([group.request for group in groups])
            self._sent, self._sent_at = groups, time.monotonic()

    def receive(self) -> Iterator[Judged]:
        """Nothing while the runner is busy. What a breakdown left undone waits to be sent again."""
        if not self._sent or self.runner.busy:
            return
        groups, self._sent = self._sent, []
        self._waiting += [task for group in groups[len(self._answers) :] for task in group.tasks]
        if len(self._answers) == len(groups) and self._answers[-1].came:
            cases = sum(len(group.tasks) for group in groups)
            self._costs.append((self.runner.answered_at - self._sent_at) / cases)
        for group, answer in zip(groups, self._answers, strict=False):
            if len(group.tasks) == 1:
                yield self._judged(group.tasks[0], answer)
            else:
                yield from self._apart(group, answer)

    def _groups(self, tasks: list[Task]) -> Iterator[_Group]:
        joinable: dict[Hashable, list[Task]] = {}
        for task in tasks:
            small = self.joins > 1 and task.trial.request.size <= _JOINED_BYTES
            if small and (key := self._join_key(task.trial.case)) is not None:
                joinable.setdefault(key, []).append(task)
            else:
                yield _Group([task], task.trial)
        for alike in joinable.values():
            for start in range(0, len(alike), self.joins):
                first, *rest = part = alike[start : start + self.joins]
                yield _Group(part, Trial(joined([task.trial.case for task in part])) if rest else first.trial)

    def _judged(self, task: Task, answer: Answer) -> Judged:
        composed = answer.reply.composed if isinstance(answer.reply, Reply) else ()
        return Judged(task, judge(task.trial, answer, self.runner.greeting), composed)

    def _apart(self, group: _Group, answer: Answer) -> Iterator[Judged]:
        """Each case that the joined one does not clear is run alone."""
        answers = shares(answer, [task.trial.case for task in group.tasks])
        most = max(2, min(MOST_JOINED, int(_JOINED_SECONDS / max(self.cost or 0, 1e-3))))
        self.joins = min(self.joins + 2, most) if answers else max(2, self.joins // 2)
        failed_alone = cleared_alone = False
        for position, task in enumerate(group.tasks):
            judged = self._judged(task, answers[position]) if answers else None
            if judged is None or isinstance(judged.verdict, Failure):
                judged = self._judged(task, self.runner.ask(task.trial.request))
                failed_alone |= isinstance(judged.verdict, Failure)
                cleared_alone |= isinstance(judged.verdict, Unjudged | None)
            yield judged
        # It is a valid case like any other, so what goes wrong only in company is a finding too.
        if cleared_alone if answers else not failed_alone:
            whole = self._judged(Task(group.tasks[0].number, group.trial.case, group.trial, []), answer)
            if isinstance(whole.verdict, Failure):
                yield whole._replace(joined=True)


def _same_hints(case: Case) -> Hashable:
    return case.hints.optimize, case.hints.mixed_layout, case.hints.window_parts
