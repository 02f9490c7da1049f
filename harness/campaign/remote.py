"""A crew of worker processes, on this machine or on others. One that is lost is replaced."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...graph.errors import UsageError
from .. import interrupts
from ..runs.summary import BackendEntry
from .messages import Failed, Job, Ready, Stop, decode, encode
from .sites import Link, Site
from .worker import Batch, Progress, Sighted

STOP_SECONDS = 4.0  # for workers to report once they are told to stop; a stop must end within 10 s
_EXIT_SECONDS = 2.0
_POLL_SECONDS = 0.25
_MOST_LOSSES = 5  # in a row, at one seat or on the same cases; after that it is not bad luck
_TRACEBACK_LINES = 12


@dataclass(eq=False)
class _Member:
    seat: str
    link: Link
    ready: Ready | None = None
    batch: Batch | None = None
    failure: str = ""

    def epitaph(self) -> str:
        last_words = self.link.take_errors().strip().splitlines()[-_TRACEBACK_LINES:]
        return self.failure or "\n".join([f"the worker process {self.link.fate()}", *last_words])


class RemoteCrew:
    def __init__(self, job: Job, site: Site[Any]) -> None:
        """Returns once a worker is ready at every seat, so that start-up stays out of a run's time."""
        self._job, self._site = encode(job), site
        self._members: dict[str, _Member] = {}
        self._idle: list[_Member] = []  # a stack, so that a worker gets the rest of its own batch
        self._failed_starts: Counter[str] = Counter()
        self._lost_cases: Counter[int] = Counter()
        self._stop_by: float | None = None
        self._started = False
        try:
            while not (self._members and len(self._idle) == len(self._members)):
                interrupts.check()
                self.collect(lambda _: None)
        except BaseException:
            self.close()
            raise
        self._started = True
        greetings = [member.ready for member in self._members.values() if member.ready]
        self.backends: list[BackendEntry] = [entry for ready in greetings for entry in ready.backends]
        self.space = greetings[0].space

    @property
    def size(self) -> int:
        return len(self._members)

    @property
    def idle(self) -> int:
        return len(self._idle)

    @property
    def busy(self) -> bool:
        return any(member.batch for member in self._members.values())

    def submit(self, batch: Batch) -> None:
        member = self._idle.pop()
        member.batch = batch
        member.link.send(encode(batch))

    def collect(self, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        if self._stop_by is None:
            for seat in self._site.seats():
                if seat not in self._members and self._failed_starts[seat] < _MOST_LOSSES:
                    self._recruit(seat)
        self._site.wait([member.link for member in self._members.values()], _POLL_SECONDS)
        overdue = self._stop_by is not None and time.monotonic() > self._stop_by
        returned = []
        for member in list(self._members.values()):
            returned += self._read(member, on_finding)
            if member.link.ended or overdue:
                returned += self._dismiss(member)
        return returned

    def stop(self) -> None:
        if self._stop_by is None:
            self._stop_by = time.monotonic() + STOP_SECONDS
            for member in self._members.values():
                member.link.send(encode(Stop()))

    def close(self) -> None:
        self.stop()
        deadline = time.monotonic() + _EXIT_SECONDS
        links = [member.link for member in self._members.values()]
        try:
            while (running := [link for link in links if not link.ended]) and time.monotonic() < deadline:
                self._site.wait(running, _POLL_SECONDS)
        finally:
            for link in links:
                link.close()
            self._site.close()

    def _recruit(self, seat: str) -> None:
        try:
            self._members[seat] = _Member(seat, self._site.open(seat))
        except OSError as error:
            raise UsageError(f"cannot start {seat}: {error.strerror}; try fewer --workers") from None
        self._members[seat].link.send(self._job)

    def _read(self, member: _Member, on_finding: Callable[[Sighted], None]) -> list[Progress]:
        returned = []
        while member.link.lines:
            match decode(member.link.lines.popleft()):
                case Ready() as ready:
                    member.ready = ready
                    del self._failed_starts[member.seat]
                    self._idle.append(member)
                case Sighted() as sighted:
                    on_finding(sighted)
                case Progress() as progress:
                    member.batch = None
                    del self._lost_cases[progress.batch.start]
                    self._idle.append(member)
                    returned.append(progress)
                case Failed(reason):
                    member.failure = reason
        return returned

    def _dismiss(self, member: _Member) -> list[Progress]:
        try:
            if self._stop_by is None and not interrupts.requested.is_set():
                self._count_loss(member)
        finally:
            member.link.close()
            del self._members[member.seat]
            if member in self._idle:
                self._idle.remove(member)
        return [Progress(member.batch, member.batch.start)] if member.batch else []

    def _count_loss(self, member: _Member) -> None:
        if member.batch:
            start = member.batch.start
            self._lost_cases[start] += 1
            if self._lost_cases[start] >= _MOST_LOSSES:
                raise UsageError(
                    f"{_MOST_LOSSES} workers in a row were lost on the cases from {start} on; "
                    f"the last: {member.epitaph()}"
                )
        elif not member.ready:
            self._failed_starts[member.seat] += 1
            hopeless = all(self._failed_starts[seat] >= _MOST_LOSSES for seat in self._members)
            if hopeless or (member.failure and not self._started):
                raise UsageError(f"{member.epitaph()}\n({member.seat})")
