"""The HTML report, and the parts of it that go into a pytest-html report. Each is a whole page."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from ..runs.summary import Summary
from ..terminal import shell_line
from .card import EMBEDDED_CHARACTERS, Card
from .coverage import heat_maps
from .markup import render
from .report import Entry, Report
from .timeline import charts

# Shared among the findings, each of which has a few texts of that length at most.
ROOM = 1_500_000
LEAST_ROOM = 2_000


def report_page(report: Report) -> str:
    room = max(LEAST_ROOM, min(EMBEDDED_CHARACTERS, ROOM // max(1, len(report.entries))))
    return _page(
        "report.html",
        report=report,
        cards=(Card(entry, room) for entry in report.entries),  # one at a time, since each holds its ranges
        maps=heat_maps(report.backends),
        charts=charts([summary for _, summary in report.runs]),
    )


def card_page(entry: Entry) -> str:
    return _page("embedded.html", card=Card(entry), maps=None)


def coverage_page(report: Report) -> str:
    return _page("embedded.html", card=None, maps=heat_maps(report.backends))


def repeat_command(summary: Summary) -> str:
    words = summary.command if summary.command[:1] == ["pytest"] else ["graphparity", *summary.command]
    return shell_line(words) if summary.command else ""


def _page(template: str, **context: Any) -> str:
    return render(template, **_assets(), repeat_command=repeat_command, **context)


@cache
def _assets() -> dict[str, str]:
    folder = files(__name__.rpartition(".")[0]) / "templates"
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": Markup(style), "script": Markup(script), "script_digest": Markup(digest)}
