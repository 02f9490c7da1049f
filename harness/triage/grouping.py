"""The one rule by which failures are grouped: two have one cause if what heals one heals the other.

Each explanation leaves cases that failed and cases that were healed. If a single trigger tells the two kinds
apart for both failures at once, they need the same things. If it takes two triggers, there are two causes.
"""

from collections.abc import Callable

from ...graph.case import Case
from ..running.signs import same_symptom
from ..runs.records import Signature, Trigger
from .separating import Description, described, separating
from .triggers import KERNEL, holds, name_of, unmet
from .witnesses import case_of

_CHANCE = 0.2  # so many of the healed cases may have passed for want of the right values
_SUPPORT = 3

Evidence = list[tuple[Case, Description]]


def common_trigger(
    first: Signature, second: Signature, still_passes: Callable[[Case], bool] = lambda _: False
) -> Trigger | None:
    """The trigger of both, if they have one cause. `still_passes` runs a case again."""
    if not (same_symptom(first.symptom, second.symptom) and _share_an_op(first.trigger, second.trigger)):
        return None
    failing = [[found for _, found in _evidence(each, right=False)] for each in (first, second)]
    if not all(failing):
        return None

    def is_masked(case: Case, found: Description, own: Signature, others: list[Description]) -> bool:
        """It passes in a dtype or layout in which the other failure came about, so that healed nothing."""
        lacks = unmet(own.trigger, found)
        is_kernel = all(name_of(key) in KERNEL for key in lacks)
        return (
            is_kernel
            and any(all(x.get(key) == found.get(key) for key in lacks) for x in others)
            and still_passes(case)
        )

    healed = [
        [found for case, found in _evidence(own, right=True) if not is_masked(case, found, own, others)]
        for own, others in ((first, failing[1]), (second, failing[0]))
    ]
    pooled = healed[0] + healed[1]
    trigger = separating(failing[0] + failing[1], pooled, support=min(_SUPPORT, 1 + len(pooled) // 16))
    fits = all(sum(holds(trigger, found) for found in own) <= _CHANCE * len(own) for own in healed)
    # A list of ops or dtypes can always be lengthened, so that alone shows nothing in common.
    needs = [
        any(name_of(key) not in KERNEL for key in each) for each in (trigger, first.trigger, second.trigger)
    ]
    return (
        trigger
        if fits and (needs[0] or (not any(needs) and _overlap(first.trigger, second.trigger)))
        else None
    )


def _share_an_op(first: Trigger, second: Trigger) -> bool:
    shared = (key for key in first.keys() & second.keys() if name_of(key) == "op")
    return any(set(first[key].among) & set(second[key].among) for key in shared)


def _overlap(first: Trigger, second: Trigger) -> bool:
    return all(set(first[key].among) & set(second[key].among) for key in first.keys() & second.keys())


def _evidence(signature: Signature, right: bool) -> Evidence:
    """The cases that the trigger accounts for: those that failed inside it, or those that passed outside."""
    witnesses = signature.behaviour.witnesses if signature.behaviour else ()
    cases = (case_of(witness) for witness in witnesses if witness.right == right)
    evidence = ((case, described(case, with_inputs="input.op" in signature.trigger)) for case in cases)
    return [(case, found) for case, found in evidence if holds(signature.trigger, found) != right]
