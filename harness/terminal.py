"""A finding as plain text, for terminals and test failures."""

import shlex
from pathlib import Path
from textwrap import indent

from ..backends.registry import BUILT_IN
from ..graph.reference import accepted_outputs
from ..graph.text import case_text, graph_text, printable, values_text
from .runs.records import OPTIMIZER, Finding

_MESSAGE_LINES = 8
_CASE_LINES = 40


def headline(finding: Finding) -> str:
    who = printable(f"{finding.backend} {finding.version}".strip())
    return f"{finding.id}  {who}: {printable(finding.title)}"


def replay_command(finding: Finding, case_file: Path) -> str:
    words = ["graphparity", "replay", str(case_file)]
    if finding.spec and finding.spec not in BUILT_IN:
        words += ["--pass" if finding.backend == OPTIMIZER else "--backend", finding.spec]
    # Into a folder of its own, or the replay would set aside the run that the other findings are in.
    return printable(shlex.join([*words, "--out", "reports/replay"]))


def details(finding: Finding, folder: Path | None = None) -> str:
    """The minimal graph, accepted against actual, the trigger and, given a folder, how to replay it."""
    lines = case_text(finding.sent).splitlines()
    parts = ["\n".join(lines[:_CASE_LINES] + ["…"] * (len(lines) > _CASE_LINES))]
    if finding.rewritten:
        parts = [
            "before:",
            indent(parts[0], "  "),
            "after:",
            indent(graph_text(finding.rewritten.graph), "  "),
        ]
    parts += ["", *map(printable, finding.message.splitlines()[:_MESSAGE_LINES])]
    if (wrong := finding.wrong) and wrong.actual and wrong.actual.type.size > 1:
        expected = accepted_outputs(finding.sent, frozenset(finding.allow))[wrong.name].typical(
            wrong.actual.type.dtype
        )
        parts += [f"expected {values_text(expected)}", f"actual   {values_text(wrong.actual.array)}"]
    if finding.explanation:
        parts.append(finding.explanation)
    if finding.stability != "repeats":
        parts.append(_STABILITY[finding.stability].format(len(finding.earlier)))
    for standing in ("right", "wrong"):
        if names := [printable(name) for name, other in finding.others.items() if other == standing]:
            parts.append(f"{standing} on this case: {', '.join(names)}")
    if finding.known:
        parts.append(printable(f"known: {finding.known.reason} {finding.known.link}".strip()))
    if folder:
        home = folder / "findings" / finding.id
        parts.append(f"replay: {replay_command(finding, home / 'case.json')}")
        if (home / "repro.py").exists():
            parts.append(f"script: {printable(str(home / 'repro.py'))}")
    return "\n".join(parts)


def finding_text(finding: Finding, folder: Path | None = None) -> str:
    return f"{headline(finding)}\n{indent(details(finding, folder), '    ')}"


_STABILITY = {
    "intermittent": "intermittent: this case fails on some runs only",
    "after earlier cases": "fails only after {} earlier case(s), which the case file holds",
    "not examined": "not shrunk: the runner would not start again after this case",
    "did not repeat": "did not repeat: seen once, and not on the same case again",
}
