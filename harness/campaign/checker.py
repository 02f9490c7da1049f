"""Checks cases on a set of backends, and has each failure investigated."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from ...graph.case import Case
from ...graph.errors import UsageError
from ...graph.limits import MAX_TENSOR_ELEMENTS
from ...graph.passes import PASSES, Pass
from ...graph.passes.pipeline import pass_name
from ..running.runner import Runner, wait
from ..running.verdict import Declined, Failure, Unjudged, Verdict
from ..runs.records import OPTIMIZER, Symptom
from ..runs.summary import BackendEntry
from ..runs.tally import Tally
from ..triage.investigator import Investigator
from ..triage.known import KnownCase
from ..triage.ledger import Ledger, Sighting
from ..triage.passes import PassInvestigator
from ..triage.subject import Subject
from ..triage.writeup import FindingWriter
from .coverage import backend_cells, cells
from .feeding import Feeder, Judged, Task
from .pacing import Pacer
from .shares import SharedOptimizer


class Result(NamedTuple):
    """What became of one case on one backend."""

    verdict: Verdict
    findings: tuple[str, ...] = ()


class Checked(NamedTuple):
    results: dict[str, list[Result | None]]  # by backend, for each case; None where it has no verdict
    tallies: dict[str, BackendEntry]
    passes: Counter[str]


class Checker:
    def __init__(
        self,
        panel: Mapping[str, Runner],
        passes: Sequence[str | Pass] = (),
        known: Sequence[KnownCase] = (),
        *,
        from_files: bool = False,
        max_elements: int = MAX_TENSOR_ELEMENTS,
        paced: bool = False,
    ) -> None:
        """Cases `from_files` keep their names, and are worth a closer look than one of many thousands.

        If `paced`, nobody waits for a backend that is far slower than another.
        """
        self.ledger = Ledger()
        self.panel = panel
        own = [load_pass(rule) if isinstance(rule, str) else rule for rule in passes]
        specs = {
            pass_name(rule): spec for rule, spec in zip(own, passes, strict=True) if isinstance(spec, str)
        }
        self.optimizer = SharedOptimizer([*own, *PASSES])
        self.optimizer.greetings = [runner.greeting for runner in panel.values()]
        self._from_files = from_files
        subjects = {name: Subject(name, runner, max_elements) for name, runner in panel.items()}
        writer = FindingWriter(self.optimizer, subjects, keeps_names=from_files)
        self._investigators = {
            name: Investigator(subject, self.ledger, known, writer, thorough=from_files)
            for name, subject in subjects.items()
        }
        self._feeders = {
            name: Feeder(runner, self._investigators[name].avoids) for name, runner in panel.items()
        }
        self._pacer, self._paced = Pacer(self._feeders.values()), paced
        self._pass_investigator = PassInvestigator(self.optimizer, specs, self.ledger, known, from_files)

    def backends(self) -> list[BackendEntry]:
        return [_backend_entry(name, runner) for name, runner in self.panel.items()]

    @property
    def joins(self) -> int:
        """The most cases that go into one, on a backend that is waited for."""
        return max((feeder.joins for feeder in self._feeders.values() if not self._lags(feeder)), default=1)

    def _lags(self, feeder: Feeder) -> bool:
        return self._paced and self._pacer.lags(feeder)

    def check(
        self,
        cases: Sequence[Case],
        on_sighting: Callable[[int, Sighting], None],
        backends: Collection[str] | None = None,
        first: int = 0,
        last: bool = False,
    ) -> Checked:
        """`on_sighting` hears of each failure as soon as its cause is known, with its case's number.

        Numbers count from `first`. A backend that lags is heard of, and counted, in a later call;
        the `last` call waits for it.
        """

        def note(number: int, sighting: Sighting) -> str:
            self.ledger.record(sighting)
            on_sighting(number, sighting)
            return sighting.id

        feeders = {name: self._feeders[name] for name in (self.panel if backends is None else backends)}
        checked = Checked(
            {name: [None] * len(cases) for name in (*feeders, OPTIMIZER)},
            {name: _backend_entry(name, feeder.runner) for name, feeder in feeders.items()},
            Counter(),
        )
        tasks = []
        for number, case in enumerate(cases, first):
            trial, fired, wrong = self.optimizer.prepare(case)
            tasks.append(Task(number, case, trial, cells(trial.case)))
            checked.passes.update(fired)
            if wrong:
                identity = note(number, self._pass_investigator.cause(case, wrong))
                failure = Failure(Symptom(wrong.kind, wrong.name), wrong.message)
                checked.results[OPTIMIZER][number - first] = Result(failure, (identity,))

        def settle(name: str, answers: Iterable[Judged]) -> None:
            for judged in answers:
                task, verdict = judged.task, judged.verdict
                found: tuple[str, ...] = ()
                # A joined case may have timed out by its size alone.
                if isinstance(verdict, Failure) and not (judged.joined and verdict.symptom.kind == "hang"):
                    causes = self._investigators[name].causes(task.case, task.trial, verdict)
                    found = tuple(note(task.number, sighting) for sighting in causes)
                checked.tallies[name].unconfirmed += isinstance(verdict, Failure) and not found
                if not judged.joined:
                    _count(checked.tallies[name], judged, self.panel[name].greeting.hints)
                    if 0 <= task.number - first < len(cases):
                        checked.results[name][task.number - first] = Result(verdict, found)

        awaited = [feeder for feeder in feeders.values() if last or not self._lags(feeder)]
        try:
            self._run(feeders, awaited, tasks, checked.tallies, settle)
        except BaseException:
            for feeder in feeders.values():
                feeder.clear()
            raise
        return checked

    def _run(
        self,
        feeders: Mapping[str, Feeder],
        awaited: list[Feeder],
        tasks: list[Task],
        tallies: Mapping[str, Tally],
        settle: Callable[[str, Iterable[Judged]], None],
    ) -> None:
        for name, feeder in feeders.items():
            refusals = [(task, task.trial.outside(feeder.runner.greeting)) for task in tasks]
            if self._from_files:  # a generated case that it does not declare was made for another backend
                settle(name, [Judged(task, Declined(reason)) for task, reason in refusals if reason])
            own = [task for task, reason in refusals if not reason]
            taken = own if feeder in awaited else own[: self._pacer.appetite(feeder)]
            tallies[name].skipped += len(own) - len(taken)
            tallies[name].count_missed(cell for task in own[len(taken) :] for cell in task.cells)
            feeder.add(taken)
        while True:
            for feeder in feeders.values():
                with self._pacer.charging(feeder):
                    feeder.send()
            for task in tasks:  # while the runners work
                task.trial.ranges()
            wait([feeder.runner for feeder in awaited])
            for name, feeder in feeders.items():
                with self._pacer.charging(feeder):
                    # In order, so that how cases were joined does not decide which one shows a finding.
                    settle(name, sorted(feeder.receive(), key=lambda judged: judged.task.number))
                tallies[name].avoided += len(feeder.withheld)
                tallies[name].count_missed(cell for task in feeder.withheld for cell in task.cells)
                feeder.withheld.clear()
            if all(feeder.idle for feeder in awaited):
                return


def _count(tally: Tally, judged: Judged, hints: Collection[str]) -> None:
    task = judged.task
    match judged.verdict:
        case Declined(reason):
            tally.count_declined(task.cells, reason)
        case Unjudged(reason):
            tally.count_unjudged(task.cells, reason)
        case _:
            tally.count_checked(task.cells + backend_cells(task.trial.case, hints, judged.composed))


def _backend_entry(name: str, runner: Runner) -> BackendEntry:
    greeting = runner.greeting
    return BackendEntry(
        name=name,
        version=greeting.version,
        machine=greeting.machine or "",
        cpu=greeting.cpu,
        spec=runner.spec,
        allow=greeting.allow or (),
        ops=greeting.ops,
        dtypes=greeting.dtypes,
    )


def load_pass(spec: str) -> Pass:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        rule: Pass = resolve_name(spec)
    except Exception as error:
        raise UsageError(f"pass {spec!r} would not load: {type(error).__name__}: {error}") from None
    if not callable(rule):
        raise UsageError(f"pass {spec!r} is not a function; write it as module:function")
    return rule
