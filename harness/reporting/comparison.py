"""Sorts findings against a baseline's. A random run that misses one proves nothing: only a replay does."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from shlex import quote

from msgspec import structs

from ...backends.registry import BUILT_IN
from ...graph.errors import UsageError
from ..campaign.options import Options
from ..campaign.replaying import Origin, Stored, replay
from ..running.panel import canonical, open_panel
from ..runs.records import OPTIMIZER, Condition, Finding
from ..triage.triggers import same_cause
from .merging import total_coverage
from .report import Baseline, Build, Change, CoverageChange, Entry, Report, Status


class _CannotTell(Exception):
    """Why a replay here would say nothing about the new run."""


def compare(new: Report, old: Report, options: Options) -> Report:
    """Replays use built-in backends and those of `options`, never one that only a stored file names."""
    entries, present = [], set()
    for entry in new.entries:
        earlier = {other.finding.id for other in old.entries if _one_cause(other.finding, entry.finding)}
        present |= earlier
        if entry.status == "new" and earlier:
            entry = replace(entry, status="still failing", note="The baseline has it too.")
        entries.append(entry)
    replayer = _Replayer(new, options)
    entries += [replayer.settle(entry) for entry in old.entries if entry.finding.id not in present]
    baseline = Baseline([path for path, _ in old.runs], old.cases, _changes(old, new), [*_coverage(old, new)])
    return Report(new.runs, new.backends, entries, baseline)


def _one_cause(old: Finding, new: Finding) -> bool:
    """An id changes when a fault is fixed in some of its ops or dtypes, and may between our own versions."""
    if old.id == new.id or not old.trigger or (old.backend, old.symptom) != (new.backend, new.symptom):
        return old.id == new.id
    narrower = all(
        set(new.trigger.get(key, Condition()).among) <= set(c.among) for key, c in old.trigger.items()
    )
    return narrower and old.trigger.keys() <= new.trigger.keys() and same_cause(old.trigger, new.trigger)


class _Replayer:
    def __init__(self, new: Report, options: Options) -> None:
        self._new, self._options = new, options
        self._refusals: dict[str, str] = {}  # a backend that would not start is tried once

    def settle(self, entry: Entry) -> Entry:
        try:
            status, note = self._replay(entry)
        except _CannotTell as reason:
            status, note = "not observed", f"This run did not meet it, and {reason}."
        return replace(entry, status=status, note=note, in_baseline_only=True)

    def _replay(self, entry: Entry) -> tuple[Status, str]:
        finding = entry.finding
        if finding.backend == OPTIMIZER:
            origin, where = Origin(optimizer_pass=finding.spec), self._optimizer(finding.spec)
            options = structs.replace(self._options, backends=())
        else:
            spec, build = self._backend(entry)
            origin, where = Origin(backend=spec), f"{finding.backend} {build}"
            options = structs.replace(self._options, backends=(spec,))
        stored = Stored(finding.id, finding.case, origin, finding.earlier)
        results = replay([stored], options, chosen=True).summary.replayed
        result = next(one for one in results if (one.backend == OPTIMIZER) == (finding.backend == OPTIMIZER))
        if result.outcome == "still failing":
            status: Status = "known" if entry.status == "known" else "still failing"
            return status, f"This run did not meet it, but its case fails when replayed with {where}."
        if result.outcome != "fixed":
            raise _CannotTell(f"its case could not be replayed: {result.detail}")
        if finding.stability not in ("repeats", "after earlier cases"):
            raise _CannotTell("its case passes now, but it was never shown to fail every time")
        return "fixed", f"Its case passes when replayed with {where}. What follows is how it used to fail."

    def _optimizer(self, spec: str) -> str:
        runs = [summary for _, summary in self._new.runs]
        if spec:
            if not any(word.endswith(spec) for run in runs for word in run.command):
                raise _CannotTell("it did not use that pass")
            if spec not in self._options.passes:
                raise _CannotTell(f"a replay needs: --pass {quote(spec)}")
            return spec
        installed = version("graphparity")
        if all(run.environment.get("graphparity") != installed for run in runs):
            raise _CannotTell(f"it did not use the optimizer that is here, of graphparity {installed}")
        return f"graphparity {installed}"

    def _backend(self, entry: Entry) -> tuple[str, Build]:
        """A backend that the new run used, that we may start, and that is here as it was there."""
        name = entry.finding.backend
        used = [backend for _, run in self._new.runs for backend in run.backends if backend.name == name]
        if not used:
            raise _CannotTell(f"it did not use {name}")
        allowed = {*BUILT_IN, *map(canonical, self._options.backends)}
        spec = next((backend.spec for backend in used if backend.spec in allowed), None)
        if spec is None:
            raise _CannotTell(f"a replay needs: --backend {quote(used[0].spec)}")
        here = self._start(spec)
        if here not in [Build(backend.version, backend.machine) for backend in used]:
            raise _CannotTell(f"it did not use the {name} that is here, {here}")
        if elsewhere := {build.machine for build in entry.seen_on} - {here.machine, ""}:
            raise _CannotTell(f"a replay here says nothing about {', '.join(sorted(elsewhere))}")
        return spec, here

    def _start(self, spec: str) -> Build:
        if spec not in self._refusals:
            try:
                (runner,) = open_panel([spec], self._options.timeout).values()
                return Build(runner.greeting.version, runner.greeting.machine or "")
            except UsageError as error:
                self._refusals[spec] = str(error)
        raise _CannotTell(self._refusals[spec])


def _changes(old: Report, new: Report) -> list[Change]:
    before, after = _versions(old), _versions(new)
    return [
        Change(subject, before.get(subject, "not used"), after.get(subject, "not used"))
        for subject in before | after
        if before.get(subject) != after.get(subject)
    ]


def _versions(report: Report) -> dict[str, str]:
    found = defaultdict(set)
    for backend in report.backends:
        allows = f" (allows {', '.join(sorted(backend.allow))})" if backend.allow else ""
        found[backend.name].add(f"{Build(backend.version, backend.machine)}{allows}")
    for _, run in report.runs:
        for subject, value in run.environment.items():
            found[subject].add(value)
    return {subject: ", ".join(sorted(values)) for subject, values in found.items()}


def _coverage(old: Report, new: Report) -> Iterator[CoverageChange]:
    for name in dict.fromkeys(backend.name for backend in (*new.backends, *old.backends)):
        before, after = (
            set(total_coverage(backend for backend in report.backends if backend.name == name))
            for report in (old, new)
        )
        lost_pairs = tuple(sorted(_pairs(before) - _pairs(after)))
        yield CoverageChange(
            name, len(before), len(after), len(after - before), len(before - after), lost_pairs
        )


def _pairs(cells: set[str]) -> set[str]:
    return {" ".join(cell.split("/")[:2]) for cell in cells}
