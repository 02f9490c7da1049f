"""Triggers: the facts that a failure needs, as data. They recognize repeats and known findings."""

import hashlib
from collections.abc import Iterable, Mapping, Set
from functools import cache

from ...graph.facts import Value, fact_named
from ..runs.records import Condition, Signature, Symptom, Trigger

# A fault found in this many ops, dtypes or layouts lies in what they share, and not in any one of them.
WIDESPREAD = 3
KERNEL = ("op", "dtype", "layout")  # with another of these, a case may run other code and meet another bug


def name_of(key: str) -> str:
    return key.partition(".")[2]


@cache
def is_about_values(key: str) -> bool:
    return key.startswith("values.") or fact_named(key).lazy


def meets(condition: Condition, value: int | Set[str] | None) -> bool:
    """A number that a case lacks is 0."""
    if condition.among or not isinstance(value, int | None):
        return not isinstance(value, int | None) and not value.isdisjoint(condition.among)
    number = value or 0
    within = condition.least <= number and (condition.most is None or number <= condition.most)
    return within and number % condition.modulus in condition.remainders


def holds(trigger: Trigger, found: Mapping[str, Value]) -> bool:
    """An empty trigger holds of no case in particular."""
    return bool(trigger) and all(meets(condition, found.get(key)) for key, condition in trigger.items())


def unmet(trigger: Trigger, found: Mapping[str, Value]) -> frozenset[str]:
    return frozenset(key for key, condition in trigger.items() if not meets(condition, found.get(key)))


def matching(signatures: Iterable[Signature], found: Mapping[str, Value]) -> list[Signature]:
    """Those whose trigger holds, the most specific first."""
    return sorted((s for s in signatures if holds(s.trigger, found)), key=lambda s: -len(s.trigger))


def finding_id(backend: str, symptom: Symptom, trigger: Trigger, salt: str = "") -> str:
    """The same from run to run, since it holds nothing of the case that first showed the fault.

    It leaves out what another start could change: the bounds of numbers, and long lists of words. Two causes
    can therefore clash, and then the second gets a `salt`.
    """
    needs = [f"{key}={'|'.join(c.among if len(c.among) < WIDESPREAD else ())}" for key, c in trigger.items()]
    # One fault gives a wrong shape on some cases and wrong values on others.
    sign = "" if symptom.kind == "mismatch" and trigger else symptom.sign
    text = "\n".join([backend, symptom.kind, sign, *sorted(needs), *filter(None, [salt])])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
