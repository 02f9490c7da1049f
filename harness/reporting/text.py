"""A report as a terminal shows it, after a run, `report` or pytest."""

from collections import Counter

from ...graph.text import printable
from ..runs.untested import untested_lines
from ..terminal import cpu_text, headline
from .report import Report

_MOST_REASONS = 5


def _backend_lines(report: Report) -> list[str]:
    """What became of each backend's cases, and what was not tested on it."""
    lines = []
    for backend in report.backends:
        counts = {
            "checked": backend.checked,
            "unsupported": backend.unsupported,
            "not judged": backend.unjudged,
            "withheld after a crash or hang": backend.avoided,
            "left to the faster backends": backend.skipped,
            "timed out or killed once, and right on a second try": backend.unconfirmed,
        }
        shown = [f"{count:,} {what}" for what, count in counts.items() if count or what == "checked"]
        lines.append(f"  {backend.name}: {', '.join(shown)}")
        lines += [f"      {line}" for line in untested_lines(backend, _MOST_REASONS)]
    for cpu in dict.fromkeys(cpu_text(backend.cpu) for backend in report.backends if backend.cpu):
        names = (backend.name for backend in report.backends if cpu_text(backend.cpu) == cpu)
        lines.append(f"  CPU of {', '.join(names)}: {cpu}")
    return lines


def report_lines(report: Report) -> list[str]:
    lines = [f"{report.verdict}. {report.extent}", *(f"  {line}" for line in report.regressions)]
    lines += [f"  {change}" for change in report.baseline.changes] if report.baseline else []
    lines += _backend_lines(report)
    if outcomes := Counter(result.outcome for _, run in report.runs for result in run.replayed):
        lines.append("  " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    for entry in report.entries:
        status = "NEW" if entry.status == "new" else entry.status
        seen = "" if entry.in_baseline_only else f" (×{entry.count:,})"
        lines.append(f"  {status:13}  {headline(entry.finding)}{seen}")
        if entry.status == "not observed":
            lines.append(f"  {'':13}  {entry.note}")
    return [printable(line) for line in lines]
