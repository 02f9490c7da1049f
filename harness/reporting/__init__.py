"""The reports of a run."""

from collections.abc import Sequence
from html import escape

from ..runs.folder import REPORT, RunFolder
from ..runs.records import Finding, Summary


def write_reports(folder: RunFolder, summary: Summary, findings: Sequence[Finding]) -> None:
    items = "".join(f"<li>{escape(finding.title)}</li>" for finding in findings)
    folder.write(REPORT, f"<!doctype html><title>graphparity</title><p>{summary.cases} cases<ul>{items}</ul>")
