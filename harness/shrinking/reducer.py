"""The reducer: it keeps every edit after which the case is simpler and fails as it did.

Where no single edit gives fewer elements, it tries a few at random in a row.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from random import Random

import numpy as np

from ...graph.case import Case
from ..running.trial import Trial
from ..running.verdict import fails_with
from . import fillings
from .cost import Cost, all_elements, fewest_elements, fewest_needs, input_elements, size
from .draft import Draft
from .edits import Editor, made, shapes
from .focusing import focused
from .localizing import localize
from .neighbours import EDITORS, strayed
from .probe import SHRINK_SHARE, Failing, Probe
from .value_edits import counted, is_counted, plain_values, simpler_values, value_cost

Allowed = Callable[[Case], bool]

_FEW_ELEMENTS, _SLOW_ELEMENTS = 32, 20_000
_BOLDEST = 8  # after one of an editor's first edits has helped, it starts over
_MOST_IN_A_ROW = 8  # successes of one editor, whose edits may only creep where another's would leap
_VALUE_ATTEMPTS = 400  # each element of a large tensor could be a little simpler, and no reader would care
_SEARCH_STEPS = 800
_SEARCH_SECONDS = 10.0  # where attempts are dear, a search is not worth the whole budget
_WALK = 40  # steps, after which the search returns to the best case


class Reducer:
    def __init__(self, start: Failing, probe: Probe, allowed: Allowed = lambda _: True) -> None:
        self.best, self._probe, self._allowed = start, probe, allowed
        self._rng, self._values = Random(0), np.random.default_rng(0)
        self._cost, self._share, self._value_attempts = fewest_needs, SHRINK_SHARE, 0

    @property
    def _case(self) -> Case:
        return self.best.trial.case

    def to_fewest_needs(self) -> Failing:
        """The case to explain, which has nothing that the fault does not need."""
        wrong = self.best.failure.wrong
        if wrong and wrong.index and (crop := focused(self._case, wrong.name, wrong.index)):
            self._try(crop[0])
        if all_elements(self._case) > _SLOW_ELEMENTS:
            self._sweep(shapes.extents)
        self._simplify_values(plain_values)
        self._settle()
        while self._simplify_values(simpler_values) | self._cut() and self._settle():
            pass
        return self.best

    def to_fewest_elements(self) -> Failing:
        """The case to show."""
        before, self._cost, self._share = self.best, fewest_elements, 1
        self._settle()
        while input_elements(self._case) > 1 and self._search():
            self._settle()
        if self.best is not before:
            self._simplify_values(simpler_values)
        return self.best

    def _settle(self) -> bool:
        """Go round the editors until none of them helps."""
        before, idle, turn = self.best, 0, 0
        while idle < len(EDITORS):
            idle = 0 if self._sweep(EDITORS[turn % len(EDITORS)]) else idle + 1
            turn += 1
        return self.best is not before

    def _sweep(self, editor: Editor) -> bool:
        """Once through the edits. After a late success it goes on, since the bolder ones have just missed."""
        before, start = self.best, 0
        for _ in range(_MOST_IN_A_ROW):
            draft, bar = Draft(self._case), self._cost(self._case)
            plain = is_counted(draft)
            for position, edit in islice(enumerate(editor(draft, True)), start, None):
                if self._probe.ends(self._share):
                    return False
                case = made(edit)
                if not case or self._cost(case) >= bar or (not plain and self._only_nibbles(case, bar)):
                    continue
                if any(map(self._try, self._filled(case, draft, plain))):
                    start = position * (position >= _BOLDEST)
                    break
            else:
                break
        return self.best is not before

    def _only_nibbles(self, case: Case, bar: Cost) -> bool:
        """Where values matter, each few elements less take many attempts, and tell nothing of the needs."""
        now, was = input_elements(case), input_elements(self._case)
        few_less = max(_FEW_ELEMENTS, 0.8 * was) < now < was
        return self._cost is fewest_needs and few_less and fewest_needs(case)[:4] == bar[:4]

    def _filled(self, case: Case, before: Draft, plain: bool) -> Iterator[Case | None]:
        """An edit moves values about, which may mask the fault, so it gets more than one set of them."""
        edited = Draft(case)
        if plain:
            yield counted(edited).case()
        yield case
        if not plain:
            yield fillings.shuffled(edited, self._values, before).case()
        if self._cost is fewest_elements and input_elements(self._case) > _FEW_ELEMENTS and not plain:
            yield from (fillings.saturated(edited, side).case() for side in (1, 0))

    def _simplify_values(self, editor: Callable[[Draft], Iterator[Draft]]) -> bool:
        before = self.best
        while not is_counted(draft := Draft(self._case)):
            bar = value_cost(draft.leaves)
            for other in editor(draft):
                if self._value_attempts >= _VALUE_ATTEMPTS or self._probe.ends(self._share):
                    return self.best is not before
                if value_cost(other.leaves) < bar:
                    self._value_attempts += (editor is simpler_values) * (
                        1 + input_elements(self._case) // 64
                    )
                    if self._try(other.case()):
                        break
            else:
                break
        return self.best is not before

    def _cut(self) -> bool:
        before, symptom = self.best, self.best.failure.symptom
        smaller = localize(before, self._probe, lambda failure: failure.symptom == symptom)
        if self._allowed(smaller.trial.case):
            self.best = smaller
        return self.best is not before

    def _search(self) -> bool:
        """A seeded walk among failing cases that are no larger than the best, until one is smaller."""
        here, bar, deadline = self.best, size(self._case), self._probe.seconds + _SEARCH_SECONDS
        wanders = here.failure.symptom.kind not in ("crash", "hang")  # each would cost a new process
        wild = not is_counted(Draft(self._case)) or input_elements(self._case) > _FEW_ELEMENTS
        for step in range(_SEARCH_STEPS // (1 + all_elements(self._case) // _SLOW_ELEMENTS)):
            if self._probe.spent(0.8) or self._probe.seconds > deadline:
                break
            here = here if step % _WALK else self.best
            case = strayed(here.trial.case, self._rng, self._rng.choice((1, 2, 2, 3, 4)))
            better = size(case) < bar
            if not better and (not wanders or size(case) > bar or step % 2):
                continue
            for filled in self._randomly_filled(case, Draft(here.trial.case), wild, better):
                if failing := self._failing(filled):
                    here = failing
                    if better:
                        self.best = failing
                        return True
                    break
        return False

    def _randomly_filled(self, case: Case, near: Draft, wild: bool, better: bool) -> Iterator[Case | None]:
        yield case if wild else counted(Draft(case)).case()
        if wild:
            yield from (fillings.refilled(Draft(case), self._values, near).case() for _ in range(1 + better))

    def _try(self, case: Case | None) -> bool:
        self.best = (failing := self._failing(case)) or self.best
        return bool(failing)

    def _failing(self, case: Case | None) -> Failing | None:
        if not (case and self._allowed(case)):
            return None
        verdict = self._probe(trial := Trial(case))
        return Failing(trial, verdict) if fails_with(verdict, self.best.failure.symptom) else None
