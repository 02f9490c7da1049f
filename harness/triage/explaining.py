"""Finds out by experiment what a minimal failure needs, and what does not matter."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from ...graph.case import Case
from ...graph.errors import InvalidCase
from ..running.trial import Trial
from ..running.verdict import Unsupported, fails_with
from ..runs.records import Condition, Symptom, Trigger
from ..shrinking.draft import Draft
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import EDITORS, candidates
from ..shrinking.value_edits import counted, is_counted, scrambled
from .features import Features, features
from .triggers import WIDESPREAD, essentials, generalized, name_of, unmet, with_exact_numbers
from .variants import variants

_SIBLINGS = ({"avg", "l2"}, {"max", "indices"}, {"maximum", "minimum"}, {"equal", "not_equal"})
_SHARE = 0.85  # of the budget; the rest is for the last shrink
_BY_ABSENCE = ("pointwise", "strided", "padded", "skips", "unit_extent", "single")
_MOST_ESCAPES = 6
_MOST_CANDIDATES = 24  # of each editor, in the search for escapes


class Explanation(NamedTuple):
    trigger: Trigger
    indifferent: list[str]  # features whose value was changed to no effect


def explain(minimal: Failing, probe: Probe, allowed: Callable[[Case], bool] = lambda _: True) -> Explanation:
    """Cases that are not `allowed` fail for a known reason, and so show nothing."""
    symptom, draft = minimal.failure.symptom, Draft(minimal.trial.case)
    own = features(minimal.trial.case)
    needs_values = not is_counted(draft) and any(key.startswith("values.") for key in own)
    ignored = ("values.",) * (not needs_values) + ("input.",) * bool(draft.nodes)
    own = {key: value for key, value in own.items() if not key.startswith(ignored)}
    failing, passing = [own], []
    for edited, other_kernel in _valid_variants(draft):
        if probe.spent(_SHARE):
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
    _keep_ops_apart(trigger, own)
    varied = [
        key
        for key, value in own.items()
        if isinstance(value, set) and any(f.get(key, value) != value for f in failing)
    ]
    return Explanation(trigger, [key for key in varied if key not in trigger])


def _valid_variants(draft: Draft) -> Iterator[tuple[Draft, bool]]:
    try:
        yield from variants(draft)
    except InvalidCase:  # a neighbour would pass the size limits
        return


def _with_other_values(case: Case, symptom: Symptom, probe: Probe) -> Case | None:
    draft = Draft(case)
    for filled in (counted(draft), scrambled(draft, 0, 1, 3), scrambled(draft, 1, -4, 4)):
        if other := filled.case():
            verdict = probe(Trial(other))
            if fails_with(verdict, symptom):
                return other
    return None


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
        for _, candidate in islice(candidates(editor, draft), _MOST_CANDIDATES):
            found = features(candidate)
            if unmet(own, found) and not unmet(needs, found) and probe(Trial(candidate)) is None:
                return False
    return True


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
        for _, candidate in islice(candidates(editor, draft), _MOST_CANDIDATES):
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
