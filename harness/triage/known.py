"""Known findings: stored cases of bugs that are shown, but fail no run."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ...backends.protocol import Greeting
from ...graph.case import Case
from ...graph.casefile import load_with_notes
from ...graph.errors import UsageError
from ...graph.facts import fact_named, facts
from ..running.signs import same_symptom
from ..running.trial import Trial
from ..running.verdict import Declined, Failure
from ..runs.records import Behaviour, Finding, Known, Signature, Trigger, Witness
from ..shrinking.cutting import operations
from ..shrinking.probe import Failing
from .behaviour import Observer
from .grouping import common_trigger
from .triggers import matching
from .witnesses import by_case, changes, witness_of

LOCAL_FOLDER = Path("reports/known")  # read by every run that starts beside it


class KnownCase(NamedTuple):
    known: Known
    case: Case

    def concerns(self, greeting: Greeting) -> bool:
        """What ships is of our own runners, and excuses no other backend that has a name like theirs."""
        affected = SpecifierSet(self.known.versions)
        in_range = not self.known.versions or affected.contains(greeting.version, prereleases=True)
        ships = any(entry.known.id == self.known.id for entry in _shipped())
        return self.serves(greeting.name) and in_range and (greeting.built_in or not ships)

    def serves(self, backend: str) -> bool:
        return backend == self.known.backend or any(fnmatchcase(backend, each) for each in self.known.also_on)

    def was_seen_on(self, backend: str, version: str) -> bool:
        return backend == self.known.backend and version in self.known.seen_in

    def is_same_build(self, greeting: Greeting) -> bool:
        """Whether the backend runs the very kernels that gave the witnesses."""
        cpus = [cpu and (cpu.instruction_sets, cpu.limits) for cpu in (self.known.cpu, greeting.cpu)]
        return (greeting.name, greeting.version, cpus[1]) == (
            self.known.backend,
            *self.known.seen_in[:1],
            cpus[0],
        )

    def may_be_fixed_in(self, version: str) -> bool:
        """An earlier release, or another build of the same one, may never have had the bug."""
        try:
            running, *seen = (Version(Version(each).public) for each in (version, *self.known.seen_in))
        except InvalidVersion:
            return True
        return not seen or version in self.known.seen_in or running > min(seen)

    @property
    def witnesses(self) -> tuple[Witness, ...]:
        return self.known.behaviour.witnesses if self.known.behaviour else ()

    @property
    def without_witnesses(self) -> Known:
        """For the record of a finding, which need not repeat them."""
        return replace(self.known, behaviour=None)

    def forms_of(self, finding: Finding) -> list[Signature]:
        """The signatures by which a stored finding could be this one, if it behaves alike too."""
        own = [
            signature for signature in self.signatures() if same_symptom(signature.symptom, finding.symptom)
        ]
        if forms := matching(own, facts(finding.sent)):
            return forms
        return [replace(x, trigger=both) for x in own if (both := common_trigger(x, finding.signatures()[0]))]

    def explains(self, finding: Finding) -> bool:
        """Whether a stored finding is this one, as far as can be told without running anything."""
        behaviour, traits = self.known.behaviour or Behaviour(leaks=True), frozenset(finding.allow)
        then, now = by_case(self.witnesses), _witnesses(finding)
        compared = () if behaviour.varies else then.keys() & now.keys()
        if any(changes(then[key], now[key], traits, same_build=False) is not None for key in compared):
            return False
        observer = Observer(lambda _: Declined("not run"), traits)
        failing = Failing(Trial(finding.sent), Failure(finding.symptom, finding.message, finding.wrong))
        return any(self.is_shown_by(failing, x.trigger, behaviour, observer) for x in self.forms_of(finding))

    def is_shown_by(
        self, failing: Failing, trigger: Trigger, behaviour: Behaviour, observer: Observer
    ) -> bool:
        """Whether a failure inside the trigger acts as this bug does."""
        limits = Behaviour(self.known.gives, self.known.within_codes, leaks=True)
        direct = len(operations(failing.trial.case)) <= len(operations(self.case))
        return all(observer.conforms(failing, each, trigger, direct) for each in (limits, behaviour))

    def signatures(self) -> list[Signature]:
        known = self.known
        return [Signature(known.id, known.backend, known.symptom, t, known.behaviour) for t in known.triggers]


def entry_for(finding: Finding, **details: Any) -> KnownCase:
    """The finding as a known one. Its own case is a witness, even if an earlier release stored no other."""
    behaviour = finding.behaviour or Behaviour(leaks=True)
    known = Known(
        id=finding.id,
        backend=finding.greeted_as,
        seen_in=(finding.version,),
        cpu=finding.cpu,
        symptom=finding.symptom,
        triggers=finding.triggers,
        behaviour=replace(behaviour, witnesses=tuple(_witnesses(finding).values())),
        **details,
    )
    return KnownCase(known, finding.case)


def _witnesses(finding: Finding) -> dict[bytes, Witness]:
    own = witness_of(finding.sent, Failure(finding.symptom, finding.message, finding.wrong))
    return by_case([own, *(finding.behaviour.witnesses if finding.behaviour else ())])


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
        for trigger in known.triggers:
            for key in trigger:
                fact_named(key)
    except (msgspec.ValidationError, InvalidSpecifier, UsageError) as error:
        raise UsageError(f"{path}: its known entry is wrong: {error}") from None
    if not (known.id.isascii() and known.id.isalnum()):
        raise UsageError(f"{path}: its known entry is wrong: an id has only letters and digits")
    return known
