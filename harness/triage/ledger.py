"""What a run has found so far, as far as is needed to tell a repeat from something new."""

from collections import Counter
from typing import NamedTuple

from ..running.signs import same_symptom
from ..runs.records import Finding, Signature, Symptom


class Sighting(NamedTuple):
    """One more occurrence of a finding. The first comes with the finding itself."""

    id: str
    finding: Finding | None = None
    signature: Signature | None = None  # a new way to recognize it
    form: Signature | None = None  # what the finding's record is to gain: a trigger, or further witnesses


class Ledger:
    def __init__(self) -> None:
        self.signatures: list[Signature] = []
        self.counts: Counter[str] = Counter()

    def record(self, sighting: Sighting) -> None:
        self.counts[sighting.id] += 1
        if sighting.signature and sighting.signature not in self.signatures:
            self.signatures.append(sighting.signature)

    def like(self, backend: str, symptom: Symptom) -> list[Signature]:
        return [
            entry
            for entry in self.signatures
            if entry.backend == backend and same_symptom(entry.symptom, symptom)
        ]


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
