"""A report's files, and the folders that they may go into."""

from pathlib import Path

from ...graph.errors import UsageError
from ..runs.folder import REPORT, SUMMARY, RunFolder
from .card import Card
from .markup import render
from .page import repeat_command, report_page
from .report import Report

JUNIT, MARKDOWN = "junit.xml", "summary.md"
MARK = b"<!-- Written by graphparity. -->"  # near the start of each


def write_report(folder: RunFolder, report: Report) -> None:
    cards = [Card(entry, room=2_000) for entry in report.entries]
    folder.write(JUNIT, render(JUNIT, report=report, cards=cards))
    folder.write(MARKDOWN, render(MARKDOWN, report=report, repeat_command=repeat_command))
    folder.write(REPORT, report_page(report))


def check_destination(out: Path) -> None:
    """A report that is not a run's own may replace an earlier such report, and nothing else."""
    try:
        if (out / SUMMARY).exists() or (out / "findings").exists():
            raise UsageError(f"{out} holds a run, which a report must not change; pass a different --out")
        for path in (out / name for name in (REPORT, JUNIT, MARKDOWN)):
            if path.exists():
                with path.open("rb") as file:
                    if MARK not in file.read(200):
                        raise UsageError(f"{path} is not from a graphparity report; pass a different --out")
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None
