"""The two shrinks of a new failure, each kept from sliding into another fault."""

from ...graph import ops
from ...graph.case import Case
from ..running.trial import Trial
from ..running.verdict import fails_with
from ..runs.records import Trigger
from ..shrinking.cost import input_elements
from ..shrinking.draft import Draft
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import Allowed, Reducer
from ..shrinking.suspicion import Suspicion
from .features import features
from .triggers import facts, gains, is_pliable, of_facts, unmet, widened

_ROOMY = 32  # with more elements than this, which axis holds them is mostly chance


def _kin(case: Case) -> Allowed:
    own = features(case)
    return lambda other: not gains(own, features(other))


def with_fewest_needs(culprit: Failing, probe: Probe, allowed: Allowed) -> tuple[Failing, Trigger]:
    """The case to explain, and the needs that its shrink has already come up against."""
    suspicion = Suspicion(lambda case: facts(features(case)))
    minimal = Reducer(culprit, probe, allowed).to_fewest_needs(suspicion, _kin)
    if plainest := _in_any_op(minimal, probe):
        minimal = Reducer(plainest, probe).to_fewest_needs()
    shown = of_facts(suspicion.likely_needs(minimal.trial.case))
    if input_elements(minimal.trial.case) > _ROOMY:
        shown = {key: condition for key, condition in shown.items() if not is_pliable(key)}
    return minimal, shown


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


def with_fewest_elements(minimal: Failing, probe: Probe, trigger: Trigger, allowed: Allowed) -> Failing:
    """The case to show. It meets the trigger, once that is `widened`."""

    def nearly_meets(case: Case) -> bool:
        found = features(case)
        return not unmet(widened(trigger, found), found) and allowed(case)

    def has_new_needs(failing: Failing) -> bool:
        found = features(failing.trial.case)
        return any(isinstance(found[key], int) for key in gains(features(minimal.trial.case), found))

    smallest = Reducer(minimal, probe, nearly_meets).to_fewest_elements()
    # It may have got below the trigger with the help of padding, say. If it cannot do without, that is
    # another fault.
    if (
        unmet(trigger, features(smallest.trial.case))
        and has_new_needs(smallest)
        and has_new_needs(Reducer(smallest, probe, allowed).to_fewest_needs())
    ):
        strict = Reducer(minimal, probe, lambda case: not unmet(trigger, features(case)) and allowed(case))
        return strict.to_fewest_elements()
    return smallest
