"""Known findings: stored cases of bugs that are shown, but fail no run."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ...backends.protocol import Greeting
from ...graph.case import Case
from ...graph.casefile import case_json, load_with_notes
from ...graph.errors import UsageError
from ...graph.reference import Range
from ..runs.attachments import repro_script
from ..runs.folder import finding_case_json, write_atomically
from ..runs.records import OPTIMIZER, Finding, Known, Symptom, WrongOutput
from .features import Features, features
from .measures import value_words
from .triggers import unmet

LOCAL_FOLDER = Path("reports/known")  # read by every run that starts beside it


class KnownCase(NamedTuple):
    known: Known
    case: Case

    def concerns(self, greeting: Greeting) -> bool:
        affected = SpecifierSet(self.known.versions)
        in_range = not self.known.versions or affected.contains(greeting.version, prereleases=True)
        return _serves(self.known, greeting.name) and in_range

    def is_sure_on(self, backend: str, version: str) -> bool:
        """Anywhere else, the entry counts only if its own case fails there."""
        return backend == self.known.backend and version in self.known.seen_in

    def may_be_fixed_in(self, version: str) -> bool:
        """An earlier release, or another build of the same one, may never have had the bug."""
        try:
            running, *seen = (Version(Version(each).public) for each in (version, *self.known.seen_in))
        except InvalidVersion:
            return True
        return not seen or version in self.known.seen_in or running > min(seen)

    def looks_like(self, symptom: Symptom, wrong: WrongOutput | None, found: Features) -> bool:
        known = self.known
        if symptom != known.symptom or not wrong or not wrong.actual:
            return symptom == known.symptom
        words = value_words(Range.exactly(wrong.actual.array[wrong.index]), wrong.actual.type)
        close = known.within_codes is None or (wrong.codes_off or 0) <= known.within_codes
        # A later op can turn the wrong value into any other.
        return close and (not known.gives or "graph.nodes" in found or not set(known.gives).isdisjoint(words))

    def explains(self, finding: Finding) -> bool:
        """Whether a stored finding is this one, as far as can be told without running anything."""
        found = features(finding.sent)
        return (
            self.is_sure_on(finding.greeted_as, finding.version)
            and self.looks_like(finding.symptom, finding.wrong, found)
            and any(trigger and not unmet(trigger, found) for trigger in self.known.triggers)
        )


def _serves(known: Known, backend: str) -> bool:
    return backend == known.backend or any(fnmatchcase(backend, pattern) for pattern in known.also_on)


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
    also_on: Sequence[str] = (),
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
        also_on=tuple(also_on),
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
        or not _serves(known, finding.greeted_as)
        or not KnownCase(known, case).looks_like(finding.symptom, finding.wrong, features(finding.sent))
        or not finding.trigger
    ):
        raise UsageError(f"{path} is not a known finding with the backend and symptom of {finding.id}")
    triggers = known.triggers if finding.trigger in known.triggers else (*known.triggers, finding.trigger)
    seen_in = [*known.seen_in, finding.version] if finding.greeted_as == known.backend else known.seen_in
    known = replace(known, triggers=triggers, seen_in=tuple(dict.fromkeys(seen_in)))
    write_atomically(path, case_json(case, **notes | {"known": known}))
