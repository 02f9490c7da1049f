"""What differs between a run and its baseline, the findings aside."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..runs.summary import BackendEntry
from ..runs.tally import NONE
from .merging import total_coverage
from .report import Baseline, Build, Change, CoverageChange, Report

_CHANCE = 0.01


def baseline_of(old: Report, new: Report) -> Baseline:
    return Baseline([path for path, _ in old.runs], old.cases, _changes(old, new), [*_coverage(old, new)])


def regressions(old: Report, new: Report) -> Iterator[str]:
    """A backend that stops taking an op has no more findings in it, and is none the better for that."""
    for name in dict.fromkeys(backend.name for backend in new.backends):
        before, after = ([each for each in report.backends if each.name == name] for report in (old, new))
        (checked, declined), (checked_now, declined_now) = _nodes_by_op(before), _nodes_by_op(after)
        for op in sorted(checked.keys() - checked_now.keys()):
            # A short run may have drawn the op only in cases that the baseline would have declined too.
            usual = (declined[op] + 1) / (declined[op] + checked[op] + 2)
            if all(backend.ops is not None and op not in backend.ops for backend in after):
                yield f"{name} no longer declares {op}, which the baseline checked"
            elif usual ** declined_now[op] < _CHANCE:
                yield f"{name} declines every {op}, which the baseline checked"


def _nodes_by_op(backends: list[BackendEntry]) -> tuple[Counter[str], Counter[str]]:
    """Those that were checked, and those that were declined."""
    totals = Counter[str](), Counter[str]()
    for backend in backends:
        for total, cells in zip(totals, (backend.coverage, backend.declined_nodes), strict=True):
            for cell, count in cells.items():
                if cell.endswith(f"/{NONE}"):
                    total[cell.partition("/")[0]] += count
    return totals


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
