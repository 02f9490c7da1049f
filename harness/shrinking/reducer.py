"""The reducer: it keeps every edit after which the case is simpler and fails as it did.

It takes the likeliest edits first, then all of them, and where none helps it searches at random.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

import numpy as np

from ...graph.case import Case
from ...graph.errors import InvalidCase
from ..running.trial import Trial
from ..running.verdict import fails_with
from . import attribute_edits, fillings, graph_edits, shape_edits, type_edits, value_edits, window_edits
from .cost import Cost, all_elements, fewest_elements, fewest_needs, input_elements
from .draft import Draft, Edits
from .focusing import focused
from .localizing import localize
from .mutations import mutated
from .probe import SHRINK_SHARE, Failing, Probe
from .suspicion import Suspicion

Editor = Callable[[Draft], Edits]
Allowed = Callable[[Case], bool]
Kin = Callable[[Case], Allowed]  # which cases can be taken to fail for the same reason as this one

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
# What a search adds by chance is taken away again.
_TIDYING_EDITORS: tuple[Editor, ...] = (
    attribute_edits.plainer_ops,
    type_edits.plainer_dtypes,
    attribute_edits.fewer_attributes,
    type_edits.plainer_quants,
    window_edits.simpler_layouts,
)
_VALUE_EDITORS = (value_edits.plain_values, value_edits.simpler_values)
_SLOW_ELEMENTS = 20_000
_FIRST_CANDIDATES = 32  # of each editor, in the first round
_BOLDEST = 8
_MOST_REPEATS = 16  # of one edit in a row
_BRIEF_ATTEMPTS = 400
_VALUE_ATTEMPTS = 400  # each element of a large tensor could be a little simpler, and no reader would care
_NEEDS_STEPS, _SIZE_STEPS = 250, 600
_WALK = 40  # steps, after which the search returns to the best case
_SEARCH_SECONDS = 10.0  # where attempts are dear, it is not worth the whole budget
_LEVEL = 4  # the leading terms of a cost: the nodes, and the one thing that it is named for


def candidates(editor: Editor, draft: Draft, start: int = 0) -> Iterator[tuple[int, Draft, Case]]:
    """An editor's valid results from a position on, each with its own."""
    try:
        for position, edited in islice(enumerate(editor(draft)), start, None):
            if case := edited.case():
                yield position, edited, case
    except InvalidCase:  # an edit that cannot even be written down, such as a tensor past the limits
        return


class Reducer:
    def __init__(self, start: Failing, probe: Probe, allowed: Allowed = lambda _: True) -> None:
        self.best, self._probe, self._allowed = start, probe, allowed
        self._rng, self._values = Random(0), np.random.default_rng(0)
        self._saturates = False
        self._value_attempts = 0
        self._pause_at = math.inf

    def to_fewest_needs(self, suspicion: Suspicion | None = None, kin: Kin | None = None) -> Failing:
        """A search strays further than edits do, so it runs only with `kin` to guard it."""
        large = all_elements(self.best.trial.case) > _SLOW_ELEMENTS
        if suspicion:
            crops = (self._focused, shape_edits.halved)
            middle = EDITORS.index(shape_edits.less_broadcasting)
            for editor in (*crops * large, *EDITORS[:middle], *crops, *EDITORS[middle:-1]):
                while self._improve_where_likely(editor, suspicion):
                    pass
        if large:
            self._exhaust(shape_edits.halved, fewest_needs, SHRINK_SHARE)
        if kin:
            settled = self._settle_briefly(EDITORS, fewest_needs, SHRINK_SHARE)
            case = self.best.trial.case
            wild = not value_edits.is_counted(Draft(case))
            if not self._search(fewest_needs, _NEEDS_STEPS, SHRINK_SHARE / 2, wild, kin(case)) and settled:
                return self.best
        self._settle(EDITORS, fewest_needs, SHRINK_SHARE)
        return self.best

    def to_fewest_elements(self) -> Failing:
        before, draft = self.best, Draft(self.best.trial.case)
        sums = any(getattr(node, "kind", node.op) in ("avg", "l2", "conv2d") for node in draft.nodes.values())
        wild = not value_edits.is_counted(draft)
        self._saturates = sums and (wild or input_elements(before.trial.case) > 32)
        self._settle(_SIZE_EDITORS, fewest_elements, 1)
        while input_elements(self.best.trial.case) > 1 and self._search(
            _size, _SIZE_STEPS, 0.8, wild or self._saturates
        ):
            self._settle(_TIDYING_EDITORS + _SIZE_EDITORS, fewest_elements, 1)
        if self.best is not before:
            self._settle(_VALUE_EDITORS, fewest_elements, 1)
        return self.best

    def _focused(self, draft: Draft) -> Edits:
        wrong = self.best.failure.wrong
        if wrong and wrong.index and (crop := focused(self.best.trial.case, wrong.name, wrong.index)):
            yield Draft(crop[0])

    def _improve_where_likely(self, editor: Editor, suspicion: Suspicion) -> bool:
        case = self.best.trial.case
        draft, facts, bar = Draft(case), suspicion.facts_of(case), fewest_needs(case)
        counted = value_edits.is_counted(draft)
        if editor in _VALUE_EDITORS and counted:
            return False
        for _, edited, other in islice(candidates(editor, draft), _FIRST_CANDIDATES):
            if self._probe.ends(SHRINK_SHARE):
                break
            if editor in _VALUE_EDITORS:
                simpler = value_edits.value_cost(edited.leaves) < value_edits.value_cost(draft.leaves)
            else:
                simpler = fewest_needs(other) < bar
            if not simpler:
                continue
            other = (counted and value_edits.counted(Draft(other)).case()) or other
            lost = facts - suspicion.facts_of(other)
            if suspicion.is_worth_trying(lost) and self._allowed(other):
                if self._try(other):
                    return True
                suspicion.blame(lost)
        return False

    def _search(
        self,
        cost: Callable[[Case], Cost],
        steps: int,
        share: float,
        wild: bool,
        allowed: Allowed = lambda _: True,
    ) -> bool:
        """A seeded walk among failing cases that are no worse than the best. `wild` values may be any."""
        before = here = self.best
        bar, deadline = cost(before.trial.case), self._probe.seconds + _SEARCH_SECONDS
        wanders = before.failure.symptom.kind not in ("crash", "hang")  # each would cost a new process
        for step in range(steps):
            if self._probe.spent(share) or self._probe.seconds > deadline:
                break
            here = here if step % _WALK else self.best
            case = mutated(here.trial.case, self._rng, self._rng.choice((1, 1, 2, 2, 3, 4)))
            price = cost(case)
            better = price < bar
            if not better and (not wanders or price[:_LEVEL] > bar[:_LEVEL] or step % 2):
                continue
            for filled in self._random_fillings(case, here, wild, better):
                if filled and allowed(filled) and (failing := self._failing(filled)):
                    here = failing
                    if better:
                        self.best, bar = failing, price
                    break
        return self.best is not before

    def _random_fillings(self, case: Case, near: Failing, wild: bool, better: bool) -> Iterator[Case | None]:
        draft = Draft(case)
        if not wild:
            yield value_edits.counted(draft).case()
            if better and self._rng.random() < 0.3:
                yield fillings.scrambled(draft, self._values).case()
            return
        yield case
        for _ in range(1 + better):
            yield fillings.refilled(draft, self._values, Draft(near.trial.case)).case()

    def _stops(self, share: float) -> bool:
        return self._probe.ends(share) or self._probe.attempts >= self._pause_at

    def _settle_briefly(self, editors: Sequence[Editor], cost: Callable[[Case], Cost], share: float) -> bool:
        """Whether it did settle. Edits that only creep downward had better give way to the search."""
        self._pause_at = self._probe.attempts + _BRIEF_ATTEMPTS
        self._settle(editors, cost, share)
        settled, self._pause_at = not self._stops(share), math.inf
        return settled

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
            if self._probe.spent(min(share, SHRINK_SHARE))
            else localize(before, self._probe, lambda x: x.symptom == symptom)
        )
        if self._allowed(smaller.trial.case):
            self.best = smaller
        return self.best is not before

    def _exhaust(self, editor: Editor, cost: Callable[[Case], Cost], share: float) -> bool:
        before = self.best
        while not self._stops(share) and (
            self._improve_values(editor, share)
            if editor in _VALUE_EDITORS
            else self._sweep(editor, cost, share)
        ):
            pass
        return self.best is not before

    def _improve_values(self, editor: Editor, share: float) -> bool:
        draft = Draft(self.best.trial.case)
        if value_edits.is_counted(draft):
            return False
        bar, fine = value_edits.value_cost(draft.leaves), editor is value_edits.simpler_values
        for _, edited, case in candidates(editor, draft):
            if (fine and self._value_attempts >= _VALUE_ATTEMPTS) or self._stops(share):
                break
            if value_edits.value_cost(edited.leaves) < bar:
                self._value_attempts += fine * (1 + input_elements(case) // 64)
                if self._try(case):
                    return True
        return False

    def _sweep(self, editor: Editor, cost: Callable[[Case], Cost], share: float) -> bool:
        """Once through the edits. After a late success it goes on, since the bolder ones have just missed."""
        before, start, repeats = self.best, 0, 0
        while True:
            draft = Draft(self.best.trial.case)
            counted, bar = value_edits.is_counted(draft), cost(self.best.trial.case)
            for position, _, case in candidates(editor, draft, start):
                if self._stops(share):
                    return False
                if not counted and cost is fewest_needs and _only_nibbles(case, self.best.trial.case):
                    continue
                if cost(case) < bar and any(map(self._try, self._fillings(case, draft, counted))):
                    repeats = repeats + 1 if position == start else 0
                    start = 0 if position < _BOLDEST else position + (repeats >= _MOST_REPEATS)
                    break
            else:
                return self.best is not before

    def _fillings(self, case: Case, before: Draft, counted: bool) -> Iterator[Case | None]:
        """An edit moves values about, which may mask the fault, so it gets more than one set of them."""
        edited = Draft(case)
        if counted:
            yield value_edits.counted(edited).case()
        yield case
        if not counted:
            yield fillings.shuffled(edited, self._values, before).case()
        if self._saturates and input_elements(case) < sum(x.type.size for x in before.leaves.values()):
            yield from (fillings.saturated(edited, side).case() for side in (1, 0))

    def _try(self, case: Case | None) -> bool:
        if failing := case and self._failing(case):
            self.best = failing
        return bool(failing)

    def _failing(self, case: Case) -> Failing | None:
        if not self._allowed(case):
            return None
        verdict = self._probe(trial := Trial(case))
        return Failing(trial, verdict) if fails_with(verdict, self.best.failure.symptom) else None


def _only_nibbles(case: Case, before: Case) -> bool:
    """Where values matter, each few elements less take many attempts, and tell nothing of the needs."""
    now, was = input_elements(case), input_elements(before)
    return max(32, 0.8 * was) < now < was and fewest_needs(case)[:_LEVEL] >= fewest_needs(before)[:_LEVEL]


def _size(case: Case) -> Cost:
    return fewest_elements(case)[:_LEVEL]
