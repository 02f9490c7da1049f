"""The reports of a run: an HTML page, JUnit XML and a Markdown summary, all made from one `Report`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...graph.errors import UsageError
from ..runs.folder import Run, RunFolder, load_run
from ..runs.records import Finding
from ..runs.summary import Summary
from .files import write_report
from .merging import merge


def write_reports(folder: RunFolder, summary: Summary, findings: Sequence[Finding]) -> None:
    write_report(folder, merge([Run(folder.path, summary, list(findings))]))


def set_aside_earlier_run(folder: RunFolder) -> None:
    """Its reports are written again, since their commands name the folder."""
    if moved := folder.set_aside_earlier_run():
        moved = moved if folder.path.is_absolute() else Path(os.path.relpath(moved))
        with suppress(UsageError), RunFolder(moved) as home:  # a damaged run must not stop the next
            write_report(home, merge([load_run(moved)]))
