"""Writes known findings: a new entry, or a further form of one."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ...backends.protocol import PROTOCOL, Greeting
from ...graph.casefile import case_json, load_with_notes
from ...graph.errors import UsageError
from ..running.signs import same_symptom
from ..runs.attachments import repro_script
from ..runs.folder import finding_case_json, write_atomically
from ..runs.records import Behaviour, Finding
from .behaviour import combined
from .known import KnownCase, entry_for, known_note
from .witnesses import by_case, changes


def add_known(finding: Finding, path: Path, **details: Any) -> None:
    """Store a finding as the case file `path`, with its reproducer beside it."""
    _require_trigger(finding)
    known = replace(entry_for(finding, reason="").known, **details)
    if path.exists() and getattr(known_note(path, load_with_notes(path)[1]), "id", None) != known.id:
        raise UsageError(f"{path} already holds another finding; pass a different --name")
    known_note(path, {"known": msgspec.to_builtins(known)})
    write_atomically(path, finding_case_json(finding, known=known))
    if script := repro_script(finding):
        write_atomically(path.with_suffix(".py"), script)


def extend_known(finding: Finding, path: Path) -> None:
    """Record that a finding has the same cause as the known one stored in `path`."""
    case, notes = load_with_notes(path)
    known = known_note(path, notes)
    entry = known and KnownCase(known, case)
    if not (
        known and entry and entry.serves(finding.greeted_as) and same_symptom(finding.symptom, known.symptom)
    ):
        raise UsageError(f"{path} is not a known finding with the backend and symptom of {finding.id}")
    _require_trigger(finding)
    other = entry_for(finding, reason="")
    assert other.known.behaviour
    behaviour = combined(known.behaviour or Behaviour(leaks=True), other.known.behaviour)
    same_build = entry.is_same_build(Greeting(PROTOCOL, finding.greeted_as, finding.version, cpu=finding.cpu))
    then, now = by_case(entry.witnesses), by_case(other.witnesses)
    traits = frozenset(finding.allow)
    if any(changes(then[key], now[key], traits, same_build) is not None for key in then.keys() & now.keys()):
        behaviour = replace(behaviour, varies=max(behaviour.varies, "by run" if same_build else "by build"))
    triggers = [*known.triggers, *(each for each in finding.triggers if each not in known.triggers)]
    seen_in = [*known.seen_in, finding.version] if finding.greeted_as == known.backend else known.seen_in
    known = replace(
        known, triggers=tuple(triggers), seen_in=tuple(dict.fromkeys(seen_in)), behaviour=behaviour
    )
    write_atomically(path, case_json(case, **notes | {"known": known}))


def _require_trigger(finding: Finding) -> None:
    if not finding.trigger:
        raise UsageError(
            f"finding {finding.id} has no trigger ({finding.stability}), so it could hide any bug"
        )
