"""Finds out by experiment what a minimal failure needs, and what does not matter."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...graph.case import Case
from ...graph.errors import InvalidCase
from ...graph.ops import Sliding
from ..running.trial import Trial
from ..running.verdict import Failure, Unsupported, fails_with
from ..runs.records import Condition, Symptom, Trigger
from ..shrinking.draft import Draft
from ..shrinking.fillings import refilled, scrambled
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import EDITORS, candidates
from ..shrinking.value_edits import counted, is_counted
from .features import Features, features
from .triggers import (
    INCIDENTAL,
    WIDESPREAD,
    essentials,
    gains,
    generalized,
    name_of,
    unmet,
    with_exact_numbers,
)
from .variants import variants

_SIBLINGS = ({"avg", "l2"}, {"max", "indices"}, {"maximum", "minimum"}, {"equal", "not_equal"})
_SHARE = 0.85  # of the budget; the rest is for the last shrink
_REFILL_SHARE = 0.5
_BY_ABSENCE = ("pointwise", "strided", "padded", "skips", "unit_extent", "single")
_MOST_ESCAPES = 6
_REFILLS = 16  # of a neighbour that passes, where the fault needs particular values
_MOST_CANDIDATES = 24  # of each editor, in the search for escapes


class Explanation(NamedTuple):
    trigger: Trigger
    indifferent: list[str]  # features whose value was changed to no effect
    complete: bool = True  # if not, the trigger also holds all that was never put to the test


def explain(
    minimal: Failing,
    probe: Probe,
    allowed: Callable[[Case], bool] = lambda _: True,
    is_known: Callable[[Failure, Features], bool] = lambda *_: False,
) -> Explanation:
    """Cases that are not `allowed`, and failures that are known, have another cause and so show nothing."""
    symptom, draft = minimal.failure.symptom, Draft(minimal.trial.case)
    own = features(minimal.trial.case)
    needs_values = not is_counted(draft) and any(key.startswith("values.") for key in own)
    ignored = ("values.",) * (not needs_values) + ("input.",) * bool(draft.nodes)
    own = {key: value for key, value in own.items() if not key.startswith(ignored)}
    if ranks := {len(node.layout) for node in draft.nodes.values() if isinstance(node, Sliding)}:
        # The layout says this, and better.
        own = {key: value for key, value in own.items() if name_of(key) != "rank" or value not in ranks}
    failing, passing, complete = [own], [], not probe.cut_short
    for edited, other_kernel in _valid_variants(draft):
        if probe.ends(_SHARE):
            complete = False
            break
        case = edited.case()
        if case is None or case == minimal.trial.case:
            continue
        found, verdict = features(case), probe(Trial(case))
        if isinstance(verdict, Unsupported):
            continue
        shown = case if fails_with(verdict, symptom) else None
        if verdict is None and not needs_values:  # these very values may mask the fault in another op
            shown = _with_other_values(case, symptom, probe)
        if verdict is None and not shown and not is_counted(draft) and case.graph != minimal.trial.case.graph:
            shown = _with_like_values(case, minimal, probe)
        if shown and shown is not case:
            found, verdict = features(shown), probe(Trial(shown))
        if shown and isinstance(verdict, Failure) and is_known(verdict, found):
            continue
        # Another kernel shares the fault only if it needs the same things.
        simpler = escapes(_common(own, found), shown, symptom, probe) if shown and other_kernel else ()
        if shown and not any(allowed(other.trial.case) for other in simpler):
            failing.append(found)
        else:
            passing.append(found)
    trigger = generalized(failing, passing)
    if not is_counted(draft):  # a neighbour with more to do may have passed for want of the right values
        trigger = {key: condition for key, condition in trigger.items() if name_of(key) not in _BY_ABSENCE}
    # A larger neighbour may have passed for want of the right values, unless even its shape matters.
    if is_counted(draft) or any(name_of(key) == "square" for key in trigger):
        trigger = with_exact_numbers(trigger, failing, passing)
    if not complete:
        trigger = _untested(failing) | {
            key: c for key, c in trigger.items() if name_of(key) not in INCIDENTAL
        }
    _keep_ops_apart(trigger, own)
    varied = [
        key
        for key, value in own.items()
        if isinstance(value, set) and any(f.get(key, value) != value for f in failing)
    ]
    return Explanation(trigger, [key for key in varied if key not in trigger], complete)


def _valid_variants(draft: Draft) -> Iterator[tuple[Draft, bool]]:
    try:
        yield from variants(draft)
    except InvalidCase:  # a neighbour would pass the size limits
        return


def _with_other_values(case: Case, symptom: Symptom, probe: Probe) -> Case | None:
    draft, rng = Draft(case), np.random.default_rng(0)
    for filled in (counted(draft), *(scrambled(draft, rng, *ends) for ends in ((1, 3), (-4, 4), (16, 63)))):
        if other := filled.case():
            verdict = probe(Trial(other))
            if fails_with(verdict, symptom):
                return other
    return None


def _with_like_values(case: Case, minimal: Failing, probe: Probe) -> Case | None:
    """A neighbour that differs in shape or layout alone, with other values of the kinds that failed."""
    own, draft, rng = features(minimal.trial.case), Draft(case), np.random.default_rng(0)
    if any(name_of(key) != "layout" for key in gains(own, features(case))):
        return None
    for _ in range(_REFILLS):
        other = refilled(draft, rng, Draft(minimal.trial.case)).case()
        if other and not any(key.startswith("values.") for key in gains(own, features(other))):
            if probe.spent(_REFILL_SHARE):
                break
            if fails_with(probe(Trial(other)), minimal.failure.symptom):
                return other
    return None


def _untested(failing: list[Features]) -> Trigger:
    """The words that no failing case did without. For all that is known, each of them is needed."""
    return {
        key: Condition(among=tuple(sorted(words)))
        for key, words in failing[0].items()
        if isinstance(words, set)
        and name_of(key) not in INCIDENTAL
        and all(found.get(key) == words for found in failing)
    }


def _common(first: Features, second: Features) -> Trigger:
    return {
        key: condition for key, condition in generalized([first, second], []).items() if not condition.among
    }


def _keep_ops_apart(trigger: Trigger, own: Features) -> None:
    """Two ops that both fail on next to anything are more likely two faults than one."""
    specific = any(
        not c.among and (name_of(key) not in ("extent", "size") or c.least > 2) for key, c in trigger.items()
    )
    for key, condition in trigger.items():
        ops, words = set(condition.among), own[key]
        if name_of(key) == "op" and not specific and len(ops) < WIDESPREAD and ops not in _SIBLINGS:
            trigger[key] = Condition(among=tuple(sorted(words if isinstance(words, set) else ())))


def needs_no_more(trigger: Trigger, minimal: Case, probe: Probe) -> bool:
    """Whether a case differs from an earlier finding by chance alone.

    A cause of its own has a need of its own: some simpler case passes, though it has all the trigger's.
    """
    needs, draft, observed = essentials(trigger), Draft(minimal), features(minimal)
    if not needs or unmet(needs, observed):
        return False
    own = {key: Condition(least=value) for key, value in observed.items() if isinstance(value, int)}
    for editor in EDITORS:
        for _, _, candidate in islice(candidates(editor, draft), _MOST_CANDIDATES):
            found = features(candidate)
            if unmet(own, found) and not unmet(needs, found) and probe(Trial(candidate)) is None:
                return False
    return not probe.spent()  # what was not run shows nothing


def escapes(trigger: Trigger, case: Case, symptom: Symptom, probe: Probe) -> Iterator[Failing]:
    """Simpler cases that lack one of the trigger's needs and fail all the same: the work of another cause."""
    needs = {
        key: condition
        for key, condition in trigger.items()
        if not condition.among or name_of(key) in ("rounding", "special")
    }
    tried = {frozenset[str]()}
    draft = Draft(case)
    for editor in EDITORS if needs else ():
        for _, _, candidate in islice(candidates(editor, draft), _MOST_CANDIDATES):
            found = features(candidate)
            missing = unmet(needs, found)
            if missing in tried or any(key not in found for key in trigger if name_of(key) == "op"):
                continue
            tried.add(missing)
            verdict = probe(trial := Trial(candidate))
            if fails_with(verdict, symptom):
                yield Failing(trial, verdict)
            if len(tried) > _MOST_ESCAPES:
                return
