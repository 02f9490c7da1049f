"""Counts the verdicts on a right backend, and on an answer of all zeros, over default cases and deep stacks.

Zeros should never pass where the right answer is far from zero, and the backend should raise no alarm. An
alarm is an answer within the proven range that the noise estimate refuses; a failure is outside that range.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np
from faults.plain import PlainBackend
from faults.stacks import VALUES, stack

from graphparity.graph.case import Case
from graphparity.graph.documents import read_array
from graphparity.graph.reference import Reference, Traits
from graphparity.graph.tensor import FLOATS, Array
from graphparity.harness.running.panel import open_panel
from graphparity.harness.running.runner import Runner
from graphparity.harness.running.trial import Trial
from graphparity.harness.running.verdict import Failure, judge
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

FAR = 0.01  # from zero, in over half of the elements that are not zero


def is_far_from_zero(answer: Array) -> bool:
    sizes = np.abs(answer.astype(float))
    return bool(2 * np.count_nonzero(sizes > FAR) > np.count_nonzero(sizes))


def verdict_on_zeros(trial: Trial, traits: Traits) -> str:
    reference, right = trial.reference(traits), PlainBackend().run(trial.case)
    outputs = [reference.ranges[name] for name in trial.case.graph.outputs]
    if not any(map(is_far_from_zero, right)):
        return "zeros near"
    if not all(accepted.accepts(np.zeros(accepted.low.shape)).all() for accepted in outputs):
        return "zeros caught"
    return "zeros unjudged" if reference.unjudged else "ZEROS PASSED"


def is_proven(reference: Reference, names: Iterable[str], outputs: Iterable[Array]) -> bool:
    return all(reference.proven[name].accepts(x).all() for name, x in zip(names, outputs, strict=True))


def count(label: str, cases: Iterable[Case], panel: dict[str, Runner]) -> None:
    counts = {name: Counter[str]() for name in panel}
    for number, case in enumerate(cases):
        trial = Trial(case)
        for name, runner in panel.items():
            traits = frozenset(runner.greeting.allow or ())
            verdict = judge(trial, answer := runner.ask(trial.request), runner.greeting)
            word = "checked" if verdict is None else type(verdict).__name__.lower()
            if isinstance(verdict, Failure) and verdict.wrong and verdict.wrong.actual:
                outputs = map(read_array, answer.reply.outputs)
                word = "ALARM" if is_proven(trial.reference(traits), case.graph.outputs, outputs) else word
            words = [word, verdict_on_zeros(trial, traits)]
            counts[name].update(words)
            for word in filter(str.isupper, words):
                print(f"  {word}: {name}, {label}, case {number}")
    for name, counted in counts.items():
        print(f"{label:18}{name[-22:]:24}", ", ".join(f"{n} {word}" for word, n in sorted(counted.items())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=["cpu", "faults.stacks:HalfAccumulating"])
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--depths", type=int, nargs="*", default=[1, 5, 20])
    parser.add_argument("--values", nargs="*", default=VALUES, choices=VALUES)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--side", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    np.seterr(all="ignore")
    generator, panel = Generator(Space()), open_panel(arguments.backends, timeout=60)
    try:
        count("default cases", (generator.case(arguments.seed, n) for n in range(arguments.cases)), panel)
        sizes = arguments.channels, arguments.side, arguments.seed
        for dtype in FLOATS:
            kinds = itertools.product(arguments.values, arguments.depths)
            count(f"{dtype} stacks", (stack(depth, dtype, values, *sizes) for values, depth in kinds), panel)
    finally:
        for runner in panel.values():
            runner.stop()


if __name__ == "__main__":
    main()
