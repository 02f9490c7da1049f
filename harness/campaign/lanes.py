"""One backend's way through the cases: which are joined, and how long they take."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ...backends.registry import BUILT_IN, resolve
from ...graph.case import Case
from ..running.joining import joined, shares
from ..running.runner import Answer, Request
from ..running.trial import Trial
from ..running.verdict import Failure, Verdict, judge
from ..triage.subject import Subject

MOST_JOINED = 16  # more gains nothing, and a case that raises spoils the rest
_FIRST_JOINED = 4
_JOINED_BYTES = 64_000  # a larger case gains little from company
_JOINED_SECONDS = 8.0
_WORTH_JOINING = 0.05  # seconds a case, on a backend of the user's
_SAMPLES = 5


class Task(NamedTuple):
    number: int
    case: Case  # as generated
    trial: Trial
    cells: list[str]


class Outcome(NamedTuple):
    task: Task
    verdict: Verdict
    counts: bool = True  # false for a joined case, which is none of the run's own


class _Parcel(NamedTuple):
    tasks: list[Task]
    trial: Trial

    @property
    def request(self) -> Request:
        request = self.trial.request
        return request._replace(weight=request.weight + len(self.tasks) // 4)


class Lane:
    def __init__(self, subject: Subject, may_join_users: bool, withholds: Callable[[Trial], bool]) -> None:
        """`may_join_users` lets a backend that is not built in get joined cases, once it has proved slow."""
        self.subject, self._runner, self._withholds = subject, subject.runner, withholds
        built_in = BUILT_IN[self._runner.greeting.name] if self._runner.compiles else None
        self.compiler = bool(built_in and built_in.compiler)
        self._kinship: Callable[[Case], Hashable | None] = _same_hints
        if built_in and built_in.compiler:
            self._kinship = resolve(built_in.source).kinship
        self._may_learn = may_join_users and not built_in
        self.joins = _FIRST_JOINED if self.compiler else 1  # how many cases go into one, for now
        self.withheld: list[Task] = []
        self._waiting: list[Task] = []
        self._sent: list[_Parcel] = []
        self._answers: list[Answer] = []
        self._sent_at = 0.0
        self._costs: deque[float] = deque(maxlen=_SAMPLES)

    @property
    def cost(self) -> float | None:
        """Seconds a case, once that is known. One slow reply may be a warm-up, but not on a compiler."""
        return statistics.median(self._costs) if len(self._costs) >= (1 if self.compiler else 3) else None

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
        if parcels := list(self._parcels(sendable)):
            self._answers = self._runner.submit([parcel.request for parcel in parcels])
            self._sent, self._sent_at = parcels, time.monotonic()

    def receive(self) -> Iterator[Outcome]:
        """Nothing while the runner is busy. What a breakdown left undone waits to be sent again."""
        if not self._sent or self._runner.busy:
            return
        parcels, self._sent = self._sent, []
        self._waiting += [task for parcel in parcels[len(self._answers) :] for task in parcel.tasks]
        if len(self._answers) == len(parcels) and self._answers[-1].came:
            self._note_cost(parcels)
        for parcel, answer in zip(parcels, self._answers, strict=False):
            if len(parcel.tasks) == 1:
                yield Outcome(parcel.tasks[0], judge(parcel.trial, answer, self._runner.greeting))
            else:
                yield from self._apart(parcel, answer)

    def _parcels(self, tasks: list[Task]) -> Iterator[_Parcel]:
        kin: dict[Hashable, list[Task]] = {}
        for task in tasks:
            small = self.joins > 1 and task.trial.request.size <= _JOINED_BYTES
            if small and (key := self._kinship(task.trial.case)) is not None:
                kin.setdefault(key, []).append(task)
            else:
                yield _Parcel([task], task.trial)
        for group in kin.values():
            for start in range(0, len(group), self.joins):
                first, *rest = part = group[start : start + self.joins]
                yield _Parcel(
                    part, Trial(joined([task.trial.case for task in part])) if rest else first.trial
                )

    def _apart(self, parcel: _Parcel, answer: Answer) -> Iterator[Outcome]:
        """Each case that the joined one does not clear is run alone."""
        greeting = self._runner.greeting
        answers = shares(answer, [task.trial.case for task in parcel.tasks])
        self.joins = min(self.joins + 2, self._most_joined()) if answers else max(2, self.joins // 2)
        failed_alone = cleared_alone = False
        for position, task in enumerate(parcel.tasks):
            if answers and judge(task.trial, answers[position], greeting) is None:
                yield Outcome(task, None)
                continue
            verdict = self.subject.check(task.trial)
            failed_alone |= isinstance(verdict, Failure)
            cleared_alone |= verdict is None
            yield Outcome(task, verdict)
        # It is a valid case like any other, so what goes wrong only in company is a finding too.
        if cleared_alone if answers else not failed_alone:
            verdict = judge(parcel.trial, answer, greeting)
            if isinstance(verdict, Failure) and verdict.symptom.kind != "hang":  # that may be its size alone
                yield Outcome(
                    Task(parcel.tasks[0].number, parcel.trial.case, parcel.trial, []), verdict, False
                )

    def _most_joined(self) -> int:
        return max(2, min(MOST_JOINED, int(_JOINED_SECONDS / max(self.cost or 0, 1e-3))))

    def _note_cost(self, parcels: list[_Parcel]) -> None:
        self._costs.append((self._runner.answered_at - self._sent_at) / sum(len(p.tasks) for p in parcels))
        if self._may_learn and len(self._costs) == _SAMPLES and min(self._costs) > _WORTH_JOINING:
            self.joins, self._may_learn = _FIRST_JOINED, False


def _same_hints(case: Case) -> Hashable:
    return case.hints.optimize, case.hints.mixed_layout, case.hints.window_parts
