"""Finds out by experiment what a minimal failure needs, and what does not matter."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from ...graph.case import Case
from ...graph.facts import Value, facts
from ..running.trial import Trial
from ..running.verdict import Failure, Verdict, fails_with
from ..runs.records import Condition, Trigger
from ..shrinking.cost import fewest_needs
from ..shrinking.draft import Draft
from ..shrinking.fillings import refilled, scrambled, shuffled
from ..shrinking.neighbours import neighbours, strayed
from ..shrinking.probe import Failing, Probe
from ..shrinking.value_edits import counted, is_counted
from .separating import NEARLY_ALL, Description, described, is_declared, separating
from .triggers import KERNEL, WIDESPREAD, holds, is_about_values, name_of, unmet
from .variations import at_the_same_ends, other_values

_SHARE = 0.85  # of the budget; the rest is for the last shrink
_SUPPORT = 8  # so many passing cases show a need to be real
_MOST_DOUBTS = 8
_AROUND_A_DOUBT = 40  # neighbours
_LIKE_VALUES = 3  # refills of a passing neighbour, where the fault needs particular values


class Sample(NamedTuple):
    trial: Trial
    facts: Description
    failure: Failure | None


class Explanation:
    """The cases that were run around a minimal failure, and the trigger that accounts for them."""

    def __init__(self, minimal: Failing, probe: Probe, examine: Callable[[Trial], Verdict]) -> None:
        """`examine` runs a case through the probe, and keeps the work of other bugs out of its verdict."""
        self._minimal, self._probe, self._examine = minimal, probe, examine
        self.symptom = minimal.failure.symptom
        self._is_plain = is_counted(Draft(minimal.trial.case))
        self._values, self._tried = np.random.default_rng(0), set[bytes]()
        self._needs_no_op = not any(node.inputs for node in minimal.trial.case.graph.nodes)
        self.failing = [self._sample(*minimal)]
        self.passing: list[Sample] = []
        self.complete, self._support, self._refuted = True, 1, set[str]()
        self._faulty_kernels = set[tuple[str, str]]()  # they fail even without a need, by a bug of their own

        if probe.cut_short:  # little more can be run, and the shrink has already met some of the needs
            self.passing += [self._sample(trial, None) for trial in probe.passed]
        case = minimal.trial.case
        near = {other_kernel: list[Case]() for other_kernel in (False, True)}
        for other in neighbours(case):
            near[bool(self._other_kernel(facts(other)))].append(other)
        self._sort(self.run(near[False], refills=True))
        self._sort(self.run([] if self._is_plain else other_values(case, self._values)))
        self._settle_doubts()
        # Other kernels come last: if the budget ends first, a trigger that leaves them out is still sound.
        unblamed = (x for x in near[True] if self._other_kernel(facts(x)).isdisjoint(self._faulty_kernels))
        self._sort(self.run(unblamed, refills=True))
        self.complete = not probe.cut_short
        self._support = _SUPPORT if self.complete else 1
        self.trigger = self._separating(self.failing)
        self._keep_paths_apart()
        self._keep_ops_apart()

    @property
    def indifferent(self) -> list[str]:
        """The facts whose word was changed to no effect."""
        own = self.failing[0].facts
        return [
            key
            for key, value in own.items()
            if isinstance(value, set)
            and key not in self.trigger
            and value != own.get(f"{key.partition('.')[0]}.op")
            and any(sample.facts.get(key, value) != value for sample in self.failing)
        ]

    def adopts(self, failing: Failing) -> bool:
        """Take in a further failure, unless the trigger would then hold of cases that pass."""
        return self._adopts(self._sample(*failing))

    def _adopts(self, sample: Sample, leeway: int = _SUPPORT) -> bool:
        if not holds(self.trigger, sample.facts):
            trigger = self._separating([*self.failing, sample])
            most = len(self._unexplained(self.trigger)) + leeway
            if not trigger or len(self._unexplained(trigger)) > most:
                return False
            self.trigger = trigger
        self.failing.append(sample)
        return True

    def run(self, cases: Iterable[Case], refills: bool = False) -> Iterator[Sample]:
        """A case that is declined, or fails in some other way, shows nothing."""
        for case in cases:
            if self._probe.ends(_SHARE):
                return
            trial = Trial(case)
            if trial.request.line in self._tried:
                continue
            self._tried.add(trial.request.line)
            tries = [(trial, self._examine(trial))]
            for other in map(Trial, self._refills(case)) if tries[0][1] is None and refills else ():
                tries.append((other, self._examine(other)))
                if fails_with(tries[-1][1], self.symptom):
                    tries = tries[-1:]
                    break
            # A simpler case that passes is the surest evidence, so its refills count too.
            is_simpler = (
                len(tries) > 1
                and not self._is_plain
                and fewest_needs(case) < fewest_needs(self.failing[0].trial.case)
            )
            for trial, verdict in tries[: 1 + _LIKE_VALUES * is_simpler]:
                if verdict is None or fails_with(verdict, self.symptom):
                    yield self._sample(trial, verdict)

    def _sample(self, trial: Trial, failure: Failure | None) -> Sample:
        return Sample(trial, described(trial.case, with_inputs=self._needs_no_op), failure)

    def _refills(self, case: Case) -> Iterator[Case]:
        """A neighbour may pass only because its values mask the fault."""
        draft, own, rng = Draft(case), Draft(self._minimal.trial.case), self._values
        fillings: Sequence[Callable[[Draft], Draft]] = [
            counted,
            partial(scrambled, rng=rng, least=-4, greatest=4),
            partial(scrambled, rng=rng, least=4, greatest=255, unit=0.25),
        ]
        if not self._is_plain:
            fillings = [partial(at_the_same_ends, earlier=own)] + [
                partial(fill, rng=rng, earlier=own)
                for fill in (shuffled, refilled)
                for _ in range(_LIKE_VALUES)
            ]
        return filter(None, (fill(draft).case() for fill in fillings))

    def _sort(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            (self.failing if sample.failure else self.passing).append(sample)

    def _separating(self, failing: list[Sample]) -> Trigger:
        def kept(sample: Sample) -> Description:
            return {
                key: value
                for key, value in sample.facts.items()
                if key not in self._refuted and not (self._is_plain and is_about_values(key))
            }

        trigger = separating(list(map(kept, failing)), list(map(kept, self.passing)), self._support)
        return trigger if self.complete else _untested(failing) | trigger

    def _unexplained(self, trigger: Trigger) -> list[Sample]:
        return [sample for sample in self.passing if holds(trigger, sample.facts)]

    def _settle_doubts(self) -> None:
        """Look around one passing case for each need, and around one that the trigger cannot account for.

        That shows which of several facts it was that healed the case, and whether it passed by chance.
        """
        examined, rng = set[frozenset[str]](), Random(0)
        self.trigger = self._separating(self.failing)
        for _ in range(_MOST_DOUBTS):
            doubts = [(lacks, x) for lacks, x in self._doubts() if lacks not in examined]
            if not doubts:
                return
            lacks, doubt = min(doubts, key=lambda pair: len(pair[0]))
            examined.add(lacks)
            around = list(self._around(doubt.trial.case, lacks, rng))
            samples = self.run(rng.sample(around, min(len(around), _AROUND_A_DOUBT)))
            self._weigh(doubt, lacks, list(samples))

    def _around(self, doubt: Case, lacks: frozenset[str], rng: Random) -> Iterator[Case]:
        """Its neighbours, or if it lacks a kind of value, failing graphs on other values."""
        if not any(map(is_about_values, lacks)):
            yield from neighbours(doubt)
            return
        for _ in range(_AROUND_A_DOUBT):
            graph = Draft(strayed(rng.choice(self.failing).trial.case, rng, 1))
            if case := refilled(graph, self._values, Draft(doubt)).case():
                yield case

    def _doubts(self) -> Iterator[tuple[frozenset[str], Sample]]:
        """Passing cases, each with what it lacks. Another kernel needs no further reason to pass."""
        for sample in self.passing:
            lacks = unmet(self.trigger, sample.facts)
            if not self._other_kernel(sample.facts):
                yield lacks, sample

    def _weigh(self, doubt: Sample, lacks: frozenset[str], samples: list[Sample]) -> None:
        alike = [sample for sample in samples if lacks <= unmet(self.trigger, sample.facts)]
        relapses = [sample for sample in alike if sample.failure]
        if 2 * len(relapses) > len(alike):  # it passed by chance
            self.passing.remove(doubt)
        else:
            self.passing += [sample for sample in samples if not sample.failure]
            self._faulty_kernels.update(*(self._other_kernel(x.facts) for x in relapses if lacks))
        # Any case can be told from a few others by some fact, so one that failures do without is given up.
        # But if they all have one thing more than the doubt, they are the work of a second bug.
        gains = [x.facts.keys() - doubt.facts.keys() for x in relapses if not self._other_kernel(x.facts)]
        is_second_bug = bool(gains) and any(map(is_declared, set.intersection(*gains)))
        if gains and not is_second_bug:
            self._refuted |= {key for key in lacks if not is_declared(key)}
        self.trigger = self._separating(self.failing)
        for sample in samples:
            if sample.failure and not self._other_kernel(sample.facts):
                self._adopts(sample, leeway=0 if is_second_bug else _SUPPORT)
        self.trigger = self._separating(self.failing)

    def _other_kernel(self, found: Mapping[str, Value]) -> set[tuple[str, str]]:
        """The ops, dtypes and layouts that a case has in place of the minimal one's."""
        return {
            (key, word)
            for key, own in self.failing[0].facts.items()
            if name_of(key) in KERNEL and isinstance(own, set) and isinstance(words := found.get(key), set)
            for word in words - own
        }

    def _keep_paths_apart(self) -> None:
        """If a further attribute nearly always heals, the few failures that have it are another bug's."""
        healed = self._unexplained(self.trigger)
        gains = Counter(key for x in healed for key in x.facts if key not in self.failing[0].facts)
        for key, count in gains.most_common():
            others = [sample for sample in self.failing if key in sample.facts]
            if is_declared(key) and count >= max(2 * _SUPPORT, NEARLY_ALL * len(healed), 4 * len(others)):
                self.failing = [sample for sample in self.failing if key not in sample.facts]
                self.trigger = self._separating(self.failing)
                return

    def _keep_ops_apart(self) -> None:
        """Two ops that both fail on anything at all are more likely two faults than one."""
        if any(name_of(key) not in KERNEL for key in self.trigger):
            return
        for key, condition in self.trigger.items():
            if name_of(key) == "op" and len(condition.among) < WIDESPREAD:
                own = self.failing[0].facts[key]
                self.passing += [s._replace(failure=None) for s in self.failing if s.facts[key] != own]
                self.failing = [sample for sample in self.failing if sample.facts[key] == own]
        self.trigger = self._separating(self.failing)


def _untested(failing: list[Sample]) -> Trigger:
    """The plainest facts that all the failing cases have. For all that is known, they are needed."""
    untested = {}
    for key, own in failing[0].facts.items():
        values = [sample.facts.get(key) for sample in failing]
        if is_declared(key) or name_of(key) in ("extent", "rank"):
            if isinstance(own, set) and values.count(own) == len(values):
                untested[key] = Condition(among=tuple(sorted(own)))
            elif None not in values and isinstance(own, int):
                untested[key] = Condition(least=min(x for x in values if isinstance(x, int)))
    return untested
