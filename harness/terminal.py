"""A finding as plain text, for terminals and test failures."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from textwrap import indent

from ..backends.protocol import Cpu
from ..backends.registry import BUILT_IN
from ..graph.plugins import plugin_flags
from ..graph.reference import accepted_outputs
from ..graph.text import case_text, graph_text, printable, values_text
from .runs.records import OPTIMIZER, Finding

_MESSAGE_LINES = 8
_CASE_LINES = 40
_CAVEATS = {
    "repeats": "",
    "intermittent": "It is intermittent: it fails on some runs of this case and not on others.",
    "after earlier cases": "It fails only after earlier cases, which the case file holds too.",
    "not examined": "The runner would not start again after this case, so it was not shrunk.",
    "did not repeat": "It failed once, and did not repeat when it was run again.",
}


def headline(finding: Finding) -> str:
    libraries = "".join(f" (with {name} {version})" for name, version in finding.libraries.items())
    who = printable(f"{finding.backend} {finding.version}".strip() + libraries)
    return f"{finding.id}  {who}: {printable(finding.title)}"


def caveat(finding: Finding) -> str:
    cut_short = "" if finding.shrinkage.complete else "Shrinking was cut short: it may not be minimal."
    return f"{_CAVEATS[finding.stability]} {cut_short}".strip()


def cpu_text(cpu: Cpu | None) -> str:
    if cpu is None:
        return ""
    facts = [" ".join(cpu.instruction_sets), *(f"{name}={value}" for name, value in cpu.limits.items())]
    return f"{cpu.model} ({'; '.join(filter(None, facts))})".strip() if any(facts) else cpu.model


def shell_line(words: Iterable[str]) -> str:
    """A command on one printable line, which a shell reads back as these very words."""
    return " ".join(shlex.quote(word) if word.isprintable() else _spelt_out(word) for word in words)


def _spelt_out(word: str) -> str:
    """Any shell has printf. But `$(…)` drops newlines from its end, so those need the newer `$'…'`."""
    body = word.rstrip("\n")
    text = "".join(
        chr(byte) if bytes([byte]).isalnum() or byte in b"/._: " else f"\\{byte:03o}"
        for byte in os.fsencode(body)
    )
    return f"\"$(printf '{text}')\"" + "$'\\n'" * (len(word) - len(body))


def replay_command(finding: Finding, case_file: Path) -> str:
    words = ["graphparity", "replay", "./" * str(case_file).startswith("-") + str(case_file)]
    if finding.spec and finding.spec not in BUILT_IN:
        words += ["--pass" if finding.backend == OPTIMIZER else "--backend", finding.spec]
    # Into a folder of its own, or the replay would set aside the run that the other findings are in.
    return shell_line([*words, *plugin_flags(), "--out", "reports/replay"])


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
    parts += filter(None, [finding.explanation, caveat(finding)])
    for standing in ("right", "wrong"):
        if names := [printable(name) for name, other in finding.others.items() if other == standing]:
            parts.append(f"{standing} on this case: {', '.join(names)}")
    if finding.cpu:
        parts.append(f"CPU: {printable(cpu_text(finding.cpu))}")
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
