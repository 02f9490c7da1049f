"""What a run has found so far, as far as is needed to tell a repeat from something new."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..runs.records import Condition, Finding, Signature, Symptom, Trigger
from .features import Features
from .triggers import finding_id, name_of, unmet


class Sighting(NamedTuple):
    """One more occurrence of a finding. The first comes with the finding itself."""

    id: str
    finding: Finding | None = None
    signature: Signature | None = None  # a new way to recognize it


class Ledger:
    def __init__(self) -> None:
        self.signatures: list[Signature] = []
        self.counts: Counter[str] = Counter()

    def record(self, sighting: Sighting) -> None:
        self.counts[sighting.id] += 1
        if sighting.signature and sighting.signature not in self.signatures:
            self.signatures.append(sighting.signature)

    def like(self, backend: str, symptom: Symptom) -> list[Signature]:
        return [entry for entry in self.signatures if entry.backend == backend and entry.symptom == symptom]


def best_match(signatures: Iterable[Signature], found: Features) -> Signature | None:
    """The most specific signature whose trigger holds. One with no trigger holds of no case in particular."""
    matches = [entry for entry in signatures if entry.trigger and not unmet(entry.trigger, found)]
    return max(matches, key=lambda entry: len(entry.trigger), default=None)


class Provisional:
    """The ids of one backend's findings whose shrinks were cut short.

    Their triggers are full of chance, so they are told apart only by what they were shown to need.
    """

    def __init__(self, backend: str) -> None:
        self._backend = backend
        self._earlier: list[tuple[Signature, Features]] = []

    def holds(self, identity: str) -> bool:
        return any(signature.id == identity for signature, _ in self._earlier)

    def id_for(self, symptom: Symptom, found: Features, shown: Trigger) -> str:
        """That of an earlier one, if each case has all that the other was shown to need."""
        ops = _ops(found)
        for signature, other in self._earlier:
            alike = signature.symptom == symptom and ops.keys() == _ops(other).keys()
            if alike and not unmet(signature.trigger, found) and not unmet(shown, other):
                return signature.id
        identity = finding_id(self._backend, symptom, ops | shown, exact=True)
        self._earlier.append((Signature(identity, self._backend, symptom, shown), found))
        return identity


def _ops(found: Features) -> Trigger:
    return {
        key: Condition(among=tuple(sorted(words)))
        for key, words in found.items()
        if name_of(key) == "op" and isinstance(words, set)
    }


class Backoff:
    """Lets ever more occurrences of a kind pass unexamined, each time that examining one was in vain."""

    def __init__(self, factor: int, longest: int) -> None:
        self._factor, self._longest = factor, longest
        self._pauses: dict[object, int] = {}
        self._left: Counter[object] = Counter()

    def skips(self, kind: object) -> bool:
        if self._left[kind] <= 0:
            return False
        self._left[kind] -= 1
        return True

    def in_vain(self, kind: object) -> None:
        self._left[kind] = self._pauses[kind] = min(self._longest, self._factor * self._pauses.get(kind, 1))
