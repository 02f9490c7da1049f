"""Known findings: stored cases of bugs that are shown, but fail no run."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ...backends.protocol import Greeting
from ...graph.case import Case
from ...graph.casefile import case_json, load_with_notes
from ...graph.errors import UsageError
from ..runs.attachments import repro_script
from ..runs.folder import finding_case_json, write_atomically
from ..runs.records import OPTIMIZER, Finding, Known

LOCAL_FOLDER = Path("reports/known")  # read by every run that starts beside it


class KnownCase(NamedTuple):
    known: Known
    case: Case

    def concerns(self, greeting: Greeting) -> bool:
        affected = SpecifierSet(self.known.versions)
        in_range = not self.known.versions or affected.contains(greeting.version, prereleases=True)
        return self.known.backend == greeting.name and in_range


def shipped_folder() -> Path:
    return Path(__file__).parents[2] / "reports" / "known"


def load_known(folders: Iterable[Path] = ()) -> list[KnownCase]:
    """The user's own entries, and then those that ship with graphparity."""
    local = [LOCAL_FOLDER] if LOCAL_FOLDER.is_dir() else []
    entries = [*(entry for folder in (*folders, *local) for entry in _load_folder(folder)), *_shipped()]
    return list({entry.known.id: entry for entry in reversed(entries)}.values())[::-1]


@cache
def _shipped() -> list[KnownCase]:
    return _load_folder(shipped_folder())


def _load_folder(folder: Path) -> list[KnownCase]:
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder of known findings")
    entries = []
    for path in sorted(folder.rglob("*.json")):
        case, notes = load_with_notes(path)
        if known := known_note(path, notes):
            entries.append(KnownCase(known, case))
    return entries


def known_note(path: Path, notes: dict[str, object]) -> Known | None:
    if "known" not in notes:
        return None
    try:
        known = msgspec.convert(notes["known"], Known)
        SpecifierSet(known.versions)
    except (msgspec.ValidationError, InvalidSpecifier) as error:
        raise UsageError(f"{path}: its known entry is wrong: {error}") from None
    if not (known.id.isascii() and known.id.isalnum()):
        raise UsageError(f"{path}: its known entry is wrong: an id has only letters and digits")
    return known


def add_known(
    finding: Finding,
    path: Path,
    *,
    reason: str,
    link: str = "",
    versions: str = "",
    arguable: bool = False,
    within_codes: int | None = None,
) -> None:
    """Store a finding as the case file `path`, with its reproducer beside it."""
    if finding.backend != OPTIMIZER and not finding.trigger:
        raise UsageError(
            f"finding {finding.id} has no trigger ({finding.stability}), so it could hide any bug"
        )
    if path.exists() and getattr(known_note(path, load_with_notes(path)[1]), "id", None) != finding.id:
        raise UsageError(f"{path} already holds another finding; pass a different --name")
    known = Known(
        id=finding.id,
        backend=finding.greeted_as,
        reason=reason,
        link=link,
        arguable=arguable,
        versions=versions,
        seen_in=(finding.version,),
        symptom=finding.symptom,
        triggers=(finding.trigger,),
        within_codes=within_codes,
    )
    known_note(path, {"known": msgspec.to_builtins(known)})
    write_atomically(path, finding_case_json(finding, known=known))
    if script := repro_script(finding):
        write_atomically(path.with_suffix(".py"), script)


def extend_known(finding: Finding, path: Path) -> None:
    """Record that a finding has the same cause as the known one stored in `path`."""
    case, notes = load_with_notes(path)
    known = known_note(path, notes)
    if (
        known is None
        or (known.backend, known.symptom) != (finding.greeted_as, finding.symptom)
        or not finding.trigger
    ):
        raise UsageError(f"{path} is not a known finding with the backend and symptom of {finding.id}")
    triggers = known.triggers if finding.trigger in known.triggers else (*known.triggers, finding.trigger)
    known = replace(known, triggers=triggers, seen_in=tuple(dict.fromkeys([*known.seen_in, finding.version])))
    write_atomically(path, case_json(case, **notes | {"known": known}))
