"""The reducer: it keeps every edit after which the case is simpler and fails as it did."""

from collections.abc import Callable, Iterator, Sequence

from ...graph.case import Case
from ...graph.errors import InvalidCase
from ..running.trial import Trial
from ..running.verdict import Failure, fails_with
from . import attribute_edits, graph_edits, shape_edits, type_edits, value_edits, window_edits
from .cost import Cost, fewest_elements, fewest_needs, input_elements
from .cutting import ancestors, cut_to, operations, subsets
from .draft import Draft, Edits
from .probe import Failing, Probe

Editor = Callable[[Draft], Edits]

# Attributes and types go before extents: while tensors are large, a fault has many elements to show in.
EDITORS: tuple[Editor, ...] = (
    graph_edits.fewer_outputs,
    graph_edits.fewer_hints,
    value_edits.plain_values,
    graph_edits.fewer_nodes,
    graph_edits.separate_operands,
    attribute_edits.plainer_ops,
    type_edits.plainer_dtypes,
    attribute_edits.fewer_attributes,
    type_edits.plainer_quants,
    shape_edits.less_broadcasting,
    shape_edits.halved,
    window_edits.simpler_windows,
    shape_edits.cropped,
    shape_edits.fewer_axes,
    window_edits.simpler_layouts,
    graph_edits.plainer_nodes,
    value_edits.simpler_values,
)
_SIZE_EDITORS: tuple[Editor, ...] = (
    graph_edits.shared_operands,
    shape_edits.more_broadcasting,
    window_edits.simpler_windows,
    window_edits.padding_for_data,
    shape_edits.cropped,
    shape_edits.fewer_axes,
)
_VALUE_EDITORS = (value_edits.plain_values, value_edits.simpler_values)
_SLOW_ELEMENTS = 20_000
SHRINK_SHARE = 0.7  # of the budget; the rest is for the explanation


def localize(
    start: Failing, probe: Probe, fits: Callable[[Failure], bool], suspects: Sequence[str] = ()
) -> Failing:
    """The fewest nodes that still fail, with `suspects` tried first."""
    best = start
    while True:
        case, wrong = best.trial.case, best.failure.wrong
        names = operations(case)
        upstream = ancestors(case, wrong.name) if wrong else names
        first = sorted(upstream, key=lambda name: name not in suspects) if len(names) <= 12 else upstream
        for kept in subsets(names, first):
            if probe.spent(SHRINK_SHARE):
                return best
            if part := cut_to(best.trial, set(kept)):
                verdict = probe(trial := Trial(part))
                if isinstance(verdict, Failure) and fits(verdict):
                    best = Failing(trial, verdict)
                    break
        else:
            return best


def candidates(editor: Editor, draft: Draft) -> Iterator[tuple[Draft, Case]]:
    """An editor's valid results."""
    try:
        for edited in editor(draft):
            if case := edited.case():
                yield edited, case
    except InvalidCase:  # an edit that cannot even be written down, such as a tensor past the limits
        return


class Reducer:
    def __init__(
        self, start: Failing, probe: Probe, allowed: Callable[[Case], bool] = lambda _: True
    ) -> None:
        self.best, self._probe, self._allowed = start, probe, allowed
        self._saturates = False

    def to_fewest_needs(self) -> Failing:
        if sum(kind.size for kind in self.best.trial.case.graph.types.values()) > _SLOW_ELEMENTS:
            self._exhaust(shape_edits.halved, fewest_needs)
        self._settle(EDITORS, fewest_needs, SHRINK_SHARE)
        return self.best

    def to_fewest_elements(self) -> Failing:
        before, draft = self.best, Draft(self.best.trial.case)
        sums = any(getattr(node, "kind", node.op) in ("avg", "l2", "conv2d") for node in draft.nodes.values())
        self._saturates = sums and (
            input_elements(before.trial.case) > 32 or not value_edits.is_counted(draft)
        )
        self._settle(_SIZE_EDITORS, fewest_elements, 1)
        if self.best is not before:
            self._settle(_VALUE_EDITORS, fewest_elements, 1)
        return self.best

    def _settle(self, editors: Sequence[Editor], cost: Callable[[Case], Cost], share: float) -> None:
        """Go round the editors until none of them helps."""
        idle = turn = 0
        while idle < len(editors):
            idle = 1 if self._exhaust(editors[turn % len(editors)], cost, share) else idle + 1
            turn += 1
            if idle == len(editors) and self._cut(share):
                idle = 0

    def _cut(self, share: float) -> bool:
        before, symptom = self.best, self.best.failure.symptom
        smaller = (
            before
            if self._probe.spent(share)
            else localize(before, self._probe, lambda x: x.symptom == symptom)
        )
        if self._allowed(smaller.trial.case):
            self.best = smaller
        return self.best is not before

    def _exhaust(self, editor: Editor, cost: Callable[[Case], Cost], share: float = SHRINK_SHARE) -> bool:
        before = self.best
        while not self._probe.spent(share) and self._improve(editor, cost, share):
            pass
        return self.best is not before

    def _improve(self, editor: Editor, cost: Callable[[Case], Cost], share: float) -> bool:
        draft = Draft(self.best.trial.case)
        counted = value_edits.is_counted(draft)
        if editor in _VALUE_EDITORS and counted:
            return False
        bar = value_edits.value_cost(draft.leaves) if editor in _VALUE_EDITORS else 0
        structure = cost(self.best.trial.case)
        for edited, case in candidates(editor, draft):
            if self._probe.spent(share):
                break
            if editor in _VALUE_EDITORS:
                if value_edits.value_cost(edited.leaves) < bar and self._try(case):
                    return True
            elif cost(case) < structure and any(map(self._try, self._fillings(case, draft, counted))):
                return True
        return False

    def _fillings(self, case: Case, before: Draft, counted: bool) -> Iterator[Case | None]:
        """An edit moves values about, which may mask the fault, so it gets more than one set of them."""
        edited = Draft(case)
        if counted:
            yield value_edits.counted(edited).case()
        yield case
        if not counted:
            yield value_edits.shuffled(edited, before.leaves, self._probe.attempts).case()
        if self._saturates:
            yield from (value_edits.saturated(edited, side).case() for side in (1, 0))

    def _try(self, case: Case | None) -> bool:
        if case is None or not self._allowed(case):
            return False
        verdict = self._probe(trial := Trial(case))
        if fails_with(verdict, self.best.failure.symptom):
            self.best = Failing(trial, verdict)
            return True
        return False
