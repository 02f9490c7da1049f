"""The one rule by which failures are grouped: two have one cause if what heals one heals the other.

Each explanation leaves cases that failed and cases that were healed. If a single trigger tells the two kinds
apart for both failures at once, they need the same things. If it takes two triggers, there are two causes.
"""

from ..running.signs import same_symptom
from ..runs.records import Signature, Trigger
from .separating import Description, described, is_declared, separating
from .triggers import holds, name_of
from .witnesses import case_of

_CHANCE = 0.2  # so many of the healed cases may have passed for want of the right values


def common_trigger(first: Signature, second: Signature) -> Trigger | None:
    """The trigger of both, if they have one cause."""
    if not (same_symptom(first.symptom, second.symptom) and _share_an_op(first.trigger, second.trigger)):
        return None
    (failing, healed), (more_failing, more_healed) = _evidence(first), _evidence(second)
    if not (failing and more_failing):
        return None
    trigger = separating(
        failing + more_failing, healed + more_healed, support=min(3, len(healed + more_healed) // 16 + 1)
    )
    # A list of ops or dtypes can always be lengthened, so that alone shows nothing in common.
    trigger = {
        key: condition
        for key, condition in trigger.items()
        if not (condition.among and is_declared(key)) or _words(key, failing) & _words(key, more_failing)
    }
    fits = all(
        sum(holds(trigger, found) for found in own) <= _CHANCE * len(own) for own in (healed, more_healed)
    )
    return trigger if fits else None


def _share_an_op(first: Trigger, second: Trigger) -> bool:
    shared = (key for key in first.keys() & second.keys() if name_of(key) == "op")
    return any(set(first[key].among) & set(second[key].among) for key in shared)


def _evidence(signature: Signature) -> tuple[list[Description], list[Description]]:
    """The cases that the trigger accounts for: those that failed inside it, and those that passed outside."""
    failing, healed = list[Description](), list[Description]()
    for witness in signature.behaviour.witnesses if signature.behaviour else ():
        found = described(case_of(witness))
        if witness.right != holds(signature.trigger, found):
            (healed if witness.right else failing).append(found)
    return failing, healed


def _words(key: str, cases: list[Description]) -> set[str]:
    return {word for found in cases if isinstance(words := found.get(key), set) for word in words}
