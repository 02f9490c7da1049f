"""Cards and coverage for a pytest-html report. Each goes in a frame, out of reach of that page's style."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pytest
from pytest_html import extras

if TYPE_CHECKING:
    from ..runs.records import Finding

MOST_CARDS = 10  # for one test


def add_cards(report: pytest.TestReport, error: BaseException, folder: Path | None) -> None:
    findings = {finding.id: finding for finding in _findings(error)}
    for finding in list(findings.values())[:MOST_CARDS]:
        # Not before now, since most failures in most projects have nothing to do with us.
        from ..reporting.page import card_page
        from ..reporting.report import Entry

        card = extras.html(frame(card_page(Entry.of(finding, folder)), f"Finding {finding.id}"))
        report.extras = [*getattr(report, "extras", []), card]  # type: ignore[attr-defined]


def frame(page: str, title: str) -> str:
    style = "display: block; width: 100%; max-width: 1120px; height: 600px; border: 0; margin: 8px 0"
    return f'<iframe title="{escape(title)}" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _findings(error: BaseException) -> "Iterator[Finding]":
    if isinstance(error, BaseExceptionGroup):  # as Hypothesis raises for several failures
        for member in error.exceptions:
            yield from _findings(member)
    elif type(error).__module__ == "graphparity.harness.parity":
        yield from getattr(error, "findings", ())
