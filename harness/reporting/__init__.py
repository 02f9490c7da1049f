"""The reports of a run: an HTML page, JUnit XML and a Markdown summary, all made from one `Report`."""

from collections.abc import Sequence

from ..runs.folder import Run, RunFolder
from ..runs.records import Finding
from ..runs.summary import Summary
from .files import write_report
from .merging import merge


def write_reports(folder: RunFolder, summary: Summary, findings: Sequence[Finding]) -> None:
    write_report(folder, merge([Run(folder.path, summary, list(findings))]))
