"""What a run shows in the terminal, and the status that it exits with."""

import sys
import time
from collections.abc import Callable
from textwrap import indent

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from ...graph.errors import UsageError
from ...graph.text import printable
from .. import interrupts, terminal
from ..campaign import events
from ..campaign.options import Options
from ..campaign.recorder import Recorder
from ..reporting.merging import merge
from ..reporting.report import Report, counted
from ..reporting.text import report_lines
from ..runs.folder import REPORT, Run, RunFolder
from ..runs.summary import Summary

INTERRUPTED = 130
_LOG_SECONDS = 60


class Display:
    """A live bar on a terminal, and a line a minute anywhere else."""

    def __init__(self, options: Options, total: int | None = None) -> None:
        """`total` is the number of stored cases, for a replay."""
        self._options = options
        self._cases = total or options.cases
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (
            SpinnerColumn(),
            TimeElapsedColumn(),
            BarColumn(24),
            TextColumn("{task.description}", markup=False),
        )
        self._bar = Progress(
            *columns,
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting the backends", total=None)
        self._logged = time.monotonic()
        self._first = (0, 0.0)  # the cases and seconds that a resumed run starts from

    def run(self, job: Callable[[RunFolder, events.Listener], Recorder]) -> None:
        try:
            with interrupts.handled(), RunFolder(self._options.out) as folder, self._bar:
                recorder = job(folder, self._show)
        except interrupts.Interrupted:
            raise typer.Exit(INTERRUPTED) from None
        report = merge([Run(folder.path, recorder.summary, list(recorder.findings.values()))])
        verdict, *lines = report_lines(report)
        self._say(f"\n{verdict}", "bold")
        for line in (*lines, f"report: {printable(str(folder.path / REPORT))}"):
            self._say(line, "red" if line.startswith("  NEW ") else "")
        if recorder.summary.state == "interrupted":
            raise typer.Exit(INTERRUPTED)
        exit_as(report)

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(text, style=style)

    def _show(self, event: events.Event) -> None:
        match event:
            case events.Started(summary, notes):
                self._first, self._logged = (summary.cases, summary.seconds), time.monotonic()
                names = [" ".join(filter(None, (b.name, b.version, b.machine))) for b in summary.backends]
                self._say("\n".join(map(printable, [f"backends: {', '.join(names)}", *notes])))
                self._advance(summary)
            case events.Advanced(summary):
                self._advance(summary)
            case events.Found(finding) if finding.known:
                self._say(f"known  {terminal.headline(finding)}", "yellow")
            case events.Found(finding):
                self._say(f"\nNEW    {terminal.headline(finding)}", "bold red")
                self._say(indent(terminal.details(finding, self._options.out), "    ") + "\n")
            case events.FileReplayed(result):
                detail = (
                    f" ({result.detail.strip().splitlines()[-1]})"
                    if result.outcome in ("could not run", "not judged", "passes") and result.detail.strip()
                    else ""
                )
                self._say(printable(f"{result.outcome}: {result.file} on {result.backend}{detail}"))

    def _advance(self, summary: Summary) -> None:
        cases, seconds = summary.cases - self._first[0], summary.seconds - self._first[1]
        known = sum(entry.known for entry in summary.findings)
        findings = f"{counted(len(summary.findings) - known, 'new finding')}, {known} known"
        status = f"{summary.cases:,} cases, {cases / max(seconds, 1e-3):,.0f} a second, {findings}"
        done, total = (cases, self._cases) if self._cases else (seconds, self._options.seconds)
        self._bar.update(self._task, description=status, completed=done, total=total)
        if not self._console.is_terminal and time.monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = time.monotonic()
            self._say(f"{summary.seconds / 60:.0f} min: {status}")


def exit_as(report: Report) -> None:
    """Returns only if the report is green."""
    shortfalls = [printable(line) for line in report.shortfalls]
    if report.tone == "bad":
        for line in shortfalls:
            print(f"also: {line}", file=sys.stderr)
        raise typer.Exit(1)
    if shortfalls:
        raise UsageError("\n".join(shortfalls))
