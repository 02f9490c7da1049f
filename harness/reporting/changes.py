"""What differs between a run and its baseline, the findings aside."""

from collections import defaultdict
from collections.abc import Iterator

from ..runs.tally import nodes_by
from .report import Baseline, Build, CoverageChange, Report

_CHANCE = 0.01


def baseline_of(old: Report, new: Report) -> Baseline:
    return Baseline([path for path, _ in old.runs], old.cases, _changes(old, new), [*_coverage(old, new)])


def regressions(old: Report, new: Report) -> Iterator[str]:
    """A backend that stops taking an op has no more findings in it, and is none the better for that."""
    for name in dict.fromkeys(backend.name for backend in new.backends):
        before, now = old.tally(name), new.tally(name)
        checked, checked_now = nodes_by(before.coverage, "op"), nodes_by(now.coverage, "op")
        declined, declined_now = nodes_by(before.declined_nodes, "op"), nodes_by(now.declined_nodes, "op")
        for op in sorted(checked.keys() - checked_now.keys()):
            # A short run may have drawn the op only in cases that the baseline would have declined too.
            usual = (declined[op] + 1) / (declined[op] + checked[op] + 2)
            if all(each.ops is not None and op not in each.ops for each in new.backends if each.name == name):
                yield f"{name} no longer declares {op}, which the baseline checked"
            elif usual ** declined_now[op] < _CHANCE:
                yield f"{name} declines every {op}, which the baseline checked"


def _changes(old: Report, new: Report) -> list[str]:
    before, after = _versions(old), _versions(new)
    return [
        f"{subject}: {before.get(subject, 'not used')} → {after.get(subject, 'not used')}"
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
        before, after = old.tally(name).coverage, new.tally(name).coverage
        gained, lost = after.keys() - before.keys(), before.keys() - after.keys()
        pairs = nodes_by(before, "op", "dtype").keys() - nodes_by(after, "op", "dtype").keys()
        yield CoverageChange(name, len(before), len(after), len(gained), len(lost), tuple(sorted(pairs)))
