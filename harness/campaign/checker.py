"""Checks cases on a set of backends, and has each failure investigated."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from ...graph.case import Case
from ...graph.errors import UsageError
from ...graph.limits import MAX_TENSOR_ELEMENTS
from ...graph.passes import PASSES, Pass
from ...graph.passes.pipeline import pass_name
from ...strategies.space import Space
from ..running.runner import Runner, exchange
from ..running.trial import Optimizer, Trial
from ..running.verdict import Failure, Unsupported, Verdict, judge
from ..runs.records import OPTIMIZER, BackendEntry, Symptom
from ..triage.investigator import Investigator
from ..triage.known import KnownCase
from ..triage.ledger import Ledger, Sighting
from ..triage.passes import PassInvestigator
from ..triage.subject import Subject
from ..triage.writeup import Writer
from .coverage import cells


@dataclass
class Tally:
    """Counts for one backend."""

    checked: int = 0
    unsupported: int = 0
    avoided: int = 0
    unconfirmed: int = 0
    coverage: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.checked += other.checked
        self.unsupported += other.unsupported
        self.avoided += other.avoided
        self.unconfirmed += other.unconfirmed
        self.coverage.update(other.coverage)


class Result(NamedTuple):
    """What became of one case on one backend."""

    verdict: Verdict
    findings: tuple[str, ...] = ()


class Checked(NamedTuple):
    results: dict[str, list[Result | None]]  # by backend, for each case; None where it was withheld
    tallies: dict[str, Tally]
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
    ) -> None:
        """Cases `from_files` keep their names, and are worth a closer look than one of many thousands."""
        self.ledger = Ledger()
        self.panel = panel
        own = [load_pass(rule) if isinstance(rule, str) else rule for rule in passes]
        specs = {
            pass_name(rule): spec for rule, spec in zip(own, passes, strict=True) if isinstance(spec, str)
        }
        self.optimizer = Optimizer([*own, *PASSES], frozenset(claimed(Space(), panel).declared_ops))
        subjects = {name: Subject(name, runner, max_elements) for name, runner in panel.items()}
        writer = Writer(self.optimizer, subjects, keeps_names=from_files)
        self._investigators = {
            name: Investigator(subject, self.ledger, known, writer, thorough=from_files)
            for name, subject in subjects.items()
        }
        self._pass_investigator = PassInvestigator(self.optimizer, specs, self.ledger, known, from_files)

    def backends(self) -> list[BackendEntry]:
        entries = []
        for name, runner in self.panel.items():
            version, machine, allow = runner.greeting.version, runner.greeting.machine, runner.greeting.allow
            entries.append(
                BackendEntry(
                    name=name, version=version, machine=machine or "", spec=runner.spec, allow=allow or ()
                )
            )
        return entries

    def check(
        self,
        cases: Sequence[Case],
        on_sighting: Callable[[int, Sighting], None],
        backends: Collection[str] | None = None,
    ) -> Checked:
        """`on_sighting` hears of each failure, with its case's position, as soon as its cause is known."""

        def note(position: int, sighting: Sighting) -> str:
            self.ledger.record(sighting)
            on_sighting(position, sighting)
            return sighting.id

        names = list(self.panel if backends is None else backends)
        checked = Checked(
            {name: [None] * len(cases) for name in (*names, OPTIMIZER)},
            {name: Tally() for name in names},
            Counter(),
        )
        trials = []
        for position, case in enumerate(cases):
            trial, fired, wrong = self.optimizer.prepare(case)
            trials.append(trial)
            checked.passes.update(fired)
            if wrong:
                identity = note(position, self._pass_investigator.cause(case, wrong))
                failure = Failure(Symptom(wrong.kind, wrong.name), wrong.message)
                checked.results[OPTIMIZER][position] = Result(failure, (identity,))

        waiting = {name: list(range(len(cases))) for name in names}
        while waiting := {
            name: left
            for name, positions in waiting.items()
            if (left := self._sendable(name, positions, trials, checked))
        }:
            answers = exchange(
                {self.panel[name]: [trials[p].request for p in left] for name, left in waiting.items()}
            )
            for name, positions in waiting.items():
                runner = self.panel[name]
                for position, answer in zip(positions, answers[runner], strict=False):
                    verdict = judge(trials[position], answer, runner.greeting)
                    causes = (
                        self._investigators[name].causes(cases[position], trials[position], verdict)
                        if isinstance(verdict, Failure)
                        else ()
                    )
                    found = tuple(note(position, sighting) for sighting in causes)
                    checked.results[name][position] = Result(verdict, found)
                del positions[: len(answers[runner])]
        _count(checked, trials)
        return checked

    def _sendable(self, name: str, positions: list[int], trials: list[Trial], checked: Checked) -> list[int]:
        sendable = []
        for position in positions:
            if reason := trials[position].outside(self.panel[name].greeting):
                checked.results[name][position] = Result(Unsupported(reason))
            elif not self._investigators[name].avoids(trials[position]):
                sendable.append(position)
        return sendable


def _count(checked: Checked, trials: list[Trial]) -> None:
    covered = [cells(trial.case) for trial in trials]
    everything = Counter(cell for own in covered for cell in own)
    for name, tally in checked.tallies.items():
        tally.coverage = everything.copy()
        for own, result in zip(covered, checked.results[name], strict=True):
            if result and not isinstance(result.verdict, Unsupported):
                tally.checked += 1
                tally.unconfirmed += result.verdict is not None and not result.findings
                continue
            tally.unsupported += result is not None
            tally.avoided += result is None
            tally.coverage.subtract(own)


def claimed(space: Space, panel: Mapping[str, Runner]) -> Space:
    """The part of the space that every backend declares."""
    for runner in panel.values():
        space = space.claimed_by(runner.greeting.ops, runner.greeting.dtypes)
    return space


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
