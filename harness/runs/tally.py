"""What became of the cases that one backend was given."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct

from ...backends.protocol import ADAPTER_ERROR

# Nodes are counted in cells of "op/dtype/layout/feature": once under no feature, and again under each.
AXES = ("op", "dtype", "layout", "feature")
NONE = "-"
COMPOSED = "composed"  # the feature of a node that reached no kernel of the framework's for its op

MOST_REASONS = 20
_REASON_CHARACTERS = 300
OTHER_REASONS = "other reasons"
_BY_REASON = ("declined", "unjudged_reasons", "adapter_errors")


class Tally(Struct, kw_only=True):
    checked: int = 0
    unsupported: int = 0  # cases that it declined
    unjudged: int = 0  # cases in which a wrong answer could have passed as well
    avoided: int = 0  # cases withheld because they would repeat a crash or a hang
    skipped: int = 0  # cases that it had no time for, beside far faster backends
    unconfirmed: int = 0  # cases on which it timed out or was killed, and then did right
    declined: dict[str, int] = {}  # by reason, as are the next two
    unjudged_reasons: dict[str, int] = {}
    adapter_errors: dict[str, int] = {}  # the declines that are graphparity's own fault
    coverage: dict[str, int] = {}  # checked nodes, by cell
    declined_nodes: dict[str, int] = {}
    missed_nodes: dict[str, int] = {}  # of cases that were unjudged, avoided or skipped

    def count_checked(self, cells: Iterable[str]) -> None:
        self.checked += 1
        _count(self.coverage, cells)

    def count_declined(self, cells: Iterable[str], reason: str) -> None:
        self.unsupported += 1
        _count(self.declined_nodes, _featureless(cells))
        _count(self.declined, [_brief(reason)])
        if reason.startswith(ADAPTER_ERROR):
            _count(self.adapter_errors, [_brief(reason)])

    def count_unjudged(self, cells: Iterable[str], reason: str) -> None:
        self.unjudged += 1
        self.count_missed(cells)
        _count(self.unjudged_reasons, [_brief(reason)])

    def count_missed(self, cells: Iterable[str]) -> None:
        _count(self.missed_nodes, _featureless(cells))

    def add(self, other: "Tally") -> None:
        for name in Tally.__struct_fields__:
            own, more = getattr(self, name), getattr(other, name)
            if isinstance(own, int):
                setattr(self, name, own + more)
            elif more:
                counts = Counter(own) + Counter(more)
                setattr(self, name, _bounded(counts) if name in _BY_REASON else dict(counts))


def total(tallies: Iterable[Tally]) -> Tally:
    added = Tally()
    for tally in tallies:
        added.add(tally)
    return added


def nodes_by(cells: Mapping[str, int], *axes: str, feature: str = NONE) -> Counter[str]:
    """The nodes that have the feature, counted under their words for these axes, such as "add int8"."""
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        words = dict(zip(AXES, cell.split("/"), strict=False))
        key = [words.get(axis, NONE) for axis in axes]
        if NONE not in key and ("feature" in axes or words.get("feature", NONE) == feature):
            counts[" ".join(key)] += count
    return +counts


def _count(counts: dict[str, int], keys: Iterable[str]) -> None:
    for key in keys:
        counts[key] = counts.get(key, 0) + 1


def _featureless(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.endswith(NONE)]


def _brief(reason: str) -> str:
    return " ".join(reason.split())[:_REASON_CHARACTERS] or "no reason was given"


def _bounded(reasons: Counter[str]) -> dict[str, int]:
    """The commonest first. Reasons may hold shapes or tokens, and then there is no end of them."""
    if len(reasons) >= MOST_REASONS:
        reasons = _without_numbers(reasons)
    others = reasons.pop(OTHER_REASONS, 0)
    kept = dict(reasons.most_common(MOST_REASONS - 1))
    others += reasons.total() - sum(kept.values())
    return kept | ({OTHER_REASONS: others} if others else {})


def _without_numbers(reasons: Mapping[str, int]) -> Counter[str]:
    """A word such as float16 stays."""
    merged: Counter[str] = Counter()
    for reason, count in reasons.items():
        merged[re.sub(r"(?:\b(?![a-zA-Z]+\d{1,2}d?\b)[a-zA-Z]*\d\w*(?:, ?|[.-])?)+", "#", reason)] += count
    return merged
