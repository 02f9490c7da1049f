"""The shrinks of a failure, each kept from sliding into another fault."""

from collections.abc import Iterator

import numpy as np

from ...graph import ops
from ...graph.case import Case
from ...graph.facts import facts
from ...graph.reference import Traits
from ...graph.tensor import Array, Shape
from ..running.trial import Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import Trigger
from ..shrinking.cost import fewest_needs
from ..shrinking.draft import Draft
from ..shrinking.neighbours import neighbours
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import Allowed, Reducer
from .explaining import Explanation
from .recognizing import Change
from .triggers import KERNEL, holds, is_about_values, name_of, unmet
from .witnesses import WrongValues

_MOST_ESCAPES = 6


def with_fewest_needs(culprit: Failing, probe: Probe, allowed: Allowed) -> Failing:
    """The case to explain."""
    minimal = Reducer(culprit, probe, allowed).to_fewest_needs()
    if plainest := _in_any_op(minimal, probe):
        return Reducer(plainest, probe).to_fewest_needs()
    return minimal


def _in_any_op(minimal: Failing, probe: Probe) -> Failing | None:
    """The failure in a reshape, if it needs a hint or several outputs, and ops that do nothing show it too.

    Such a fault lies in what all ops share, and would otherwise be one finding for each of them.
    """
    case, draft = minimal.trial.case, Draft(minimal.trial.case)
    if len(draft.nodes) != 1 or not (case.hints.stated() or len(draft.outputs) > 1):
        return None
    (node,) = draft.nodes.values()
    source = next((name for name in node.inputs if name in case.hints.memory), node.inputs[0])
    shape, failures = draft.types[source].shape, []
    for stand_in in (
        ops.Reshape(name=node.name, inputs=(source,), shape=shape),
        ops.Transpose(name=node.name, inputs=(source,), perm=tuple(range(len(shape)))),
        ops.Pad(name=node.name, inputs=(source,), padding=((0, 0),) * len(shape)),
    ):
        other = draft.with_node(stand_in).case()
        if not other or not fails_with(verdict := probe(trial := Trial(other)), minimal.failure.symptom):
            return None
        failures.append(Failing(trial, verdict))
    return failures[0]


def with_fewest_elements(
    minimal: Failing, probe: Probe, explanation: Explanation, allowed: Allowed
) -> Failing:
    """The case to show. It may get below the trigger's thresholds, if the explanation can take that in."""
    trigger = explanation.trigger
    words = {
        key: condition for key, condition in trigger.items() if condition.among and not is_about_values(key)
    }
    for trial, _, failure in explanation.failing:  # the experiment may have come upon one with fewer nodes
        if failure and len(trial.case.graph.nodes) < len(minimal.trial.case.graph.nodes):
            minimal = Failing(trial, failure)
    for needs in (words, trigger):
        reducer = Reducer(minimal, probe, lambda case: not unmet(needs, facts(case)) and allowed(case))  # noqa: B023
        if explanation.adopts(smallest := reducer.to_fewest_elements()):
            return smallest
    return minimal


def within(trigger: Trigger, culprit: Failing, probe: Probe) -> Failing:
    """A known finding's failure, shrunk inside its trigger."""
    return Reducer(culprit, probe, lambda case: holds(trigger, facts(case))).to_fewest_needs()


def on_the_difference(change: Change, probe: Probe, traits: Traits) -> Failing:
    """A changed witness, shrunk for as long as a wrong element keeps its right value and its new one."""

    def pairs(values: WrongValues, where: Array | Shape) -> set[str]:
        arrays = values.accepted.typical(values.actual.type.dtype), values.actual.array
        return set(map(repr, zip(*(np.ravel(array[where]).tolist() for array in arrays), strict=True)))

    if not (change.elements and (changed := WrongValues.of(change.now, traits))):
        return change.now

    def keeps_it(case: Case) -> bool:
        verdict = probe(trial := Trial(case))
        values = isinstance(verdict, Failure) and WrongValues.of(Failing(trial, verdict), traits)
        return bool(values and pairs(changed, change.elements[0]) <= pairs(values, values.mask))

    return Reducer(change.now, probe, keeps_it).to_fewest_needs()


def escapes(trigger: Trigger, culprit: Failing, probe: Probe) -> Iterator[Failing]:
    """Simpler cases that lack one of the trigger's needs and fail all the same: the work of another cause."""
    case, tried = culprit.trial.case, {frozenset[str]()}
    bar = fewest_needs(case)
    for other in neighbours(case):
        lacks = unmet(trigger, facts(other))
        if (
            lacks not in tried
            and not any(name_of(key) in KERNEL for key in lacks)
            and fewest_needs(other) < bar
        ):
            tried.add(lacks)
            if fails_with(verdict := probe(trial := Trial(other)), culprit.failure.symptom):
                yield Failing(trial, verdict)
            if len(tried) > _MOST_ESCAPES:
                return
