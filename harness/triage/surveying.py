"""Runs varied cases inside a finding's trigger, to learn how its bug behaves and to keep witnesses."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from random import Random

import numpy as np
from msgspec.structs import replace

from ...graph.case import Case
from ...graph.facts import facts
from ...strategies.generator import Generator
from ...strategies.space import Space
from ..running.trial import Trial
from ..running.verdict import Failure
from ..runs.records import Behaviour, Trigger
from ..shrinking.cost import all_elements
from ..shrinking.draft import Draft
from ..shrinking.fillings import refilled
from ..shrinking.neighbours import strayed
from ..shrinking.probe import Failing, Probe
from .behaviour import Observer
from .explaining import Explanation, Sample
from .subject import Subject
from .triggers import holds, unmet
from .witnesses import case_of, changes, witness_of

_SURVEYED = 40  # cases that are run, from each of the two sources
_GENERATED = 300
_STEPS = 120  # of the walk
_OBSERVED = 40
_ENOUGH_FAILURES = 10  # what fewer have in common may well be chance
_WITNESSES = 24  # that fail, and as many that pass
_ELEMENTS = 3000  # in all of them
_EXTRA_SECONDS = 10.0  # for running the failures again, whole or cropped


def surveyed(explanation: Explanation, observer: Observer) -> Behaviour:
    trigger, failing, passing = explanation.trigger, list(explanation.failing), list(explanation.passing)
    behaviour = Behaviour(leaks=True)
    if explanation.symptom.kind == "mismatch":  # the others leave no values to tell two bugs apart by
        for source in (_generated(failing[0].trial.case, trigger), _wandering(failing, trigger)):
            for sample in explanation.run(islice(source, _SURVEYED)):
                (failing if sample.failure else passing).append(sample)
        chosen = [Failing(x.trial, x.failure) for x in _varied(failing, _OBSERVED, math.inf) if x.failure]
        probe = Probe(observer.check, _EXTRA_SECONDS if explanation.complete else 0)
        behaviour = observer._replace(check=probe).observed(chosen, trigger)
        if len(chosen) < _ENOUGH_FAILURES or probe.spent():
            behaviour = Behaviour(leaks=behaviour.leaks)
    # The passing cases are as many for each need that they lack.
    by_lack: dict[frozenset[str], list[Sample]] = {}
    for sample in passing:
        by_lack.setdefault(unmet(trigger, sample.facts), []).append(sample)
    groups = [samples for lacks, samples in by_lack.items() if len(lacks) < 2] or list(by_lack.values())
    kept = _varied(failing, _WITNESSES, _ELEMENTS)
    healed = [x for group in groups for x in _varied(group, -(-_WITNESSES // len(groups)), _ELEMENTS / 10)]
    # To the explanation, a case that only another bug spoils has passed. A witness must be right indeed.
    again = Probe(observer.check, _EXTRA_SECONDS if explanation.complete else 1)
    kept += [sample for sample in healed if not isinstance(again(sample.trial), Failure)]
    return replace(behaviour, witnesses=tuple(witness_of(x.trial.case, x.failure) for x in kept))


def _varied(samples: list[Sample], count: int, elements: float) -> list[Sample]:
    """The first, and those that add the most facts to the ones before, with so many elements in all."""
    marks = [
        [
            (key, mark)
            for key, x in sample.facts.items()
            for mark in (x if isinstance(x, set) else [x.bit_length()])
        ]
        for sample in samples
    ]
    sizes = {at: all_elements(sample.trial.case) for at, sample in enumerate(samples) if at}
    chosen, seen = [0], Counter(marks[0])
    while len(chosen) < count and (fitting := [at for at, size in sizes.items() if size <= elements]):
        best = max(fitting, key=lambda at: (math.fsum([4.0 ** -seen[x] for x in marks[at]]), -sizes[at]))
        chosen.append(best)
        seen.update(marks[best])
        elements -= sizes.pop(best)
    return [samples[at] for at in chosen]


def _generated(minimal: Case, trigger: Trigger) -> Iterator[Case]:
    """Cases such as a run would bring, as far as chance meets the trigger."""
    nodes = minimal.graph.nodes
    if not nodes:
        return
    count = len(nodes)
    generator = Generator(
        Space(ops=tuple({x.op for x in nodes}), min_nodes=count, max_nodes=count, max_elements=600)
    )
    for index in range(_GENERATED):
        case = generator.case(0, index)
        if holds(trigger, facts(case)):
            yield case


def _wandering(failing: list[Sample], trigger: Trigger) -> Iterator[Case]:
    """Cases near the latest failures, to which the caller adds, so that they stray ever further."""
    rng, values = Random(0), np.random.default_rng(0)
    for _ in range(_STEPS):
        start = rng.choice(failing[-_SURVEYED // 4 :]).trial.case
        case: Case | None = strayed(start, rng, rng.randint(1, 4))
        if case and rng.random() < 0.5:
            case = refilled(Draft(case), values, Draft(start)).case()
        if case and holds(trigger, facts(case)):
            yield case


def tested_for_variation(behaviour: Behaviour, subject: Subject) -> Behaviour:
    """Run the witnesses again, in the other order. A bug that reads stray memory then gives other values."""
    probe = Probe(subject.check, _EXTRA_SECONDS)
    for then in reversed([witness for witness in behaviour.witnesses if not witness.right]):
        verdict = probe(trial := Trial(case_of(then)))
        now = witness_of(trial.case, verdict) if isinstance(verdict, Failure) else then
        if verdict is None or changes(then, now, subject.traits, same_build=True) is not None:
            return replace(behaviour, separable=False, varies="by run")
    return behaviour
