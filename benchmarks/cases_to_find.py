"""Counts the cases that it takes to meet each planted fault, in a campaign and through Hypothesis.

python benchmarks/cases_to_find.py [--source campaign hypothesis] [--seeds 3] [--first-seed 1] [--verbose]

All runs in one process, and nothing is shrunk, so this measures the generator alone.
"""

import argparse
import signal
import statistics
from contextlib import suppress

import hypothesis
import numpy as np
from faults import FAULTS, Fault
from faults.plain import PlainBackend

from graphparity import Case
from graphparity import strategies as gs
from graphparity.backends.serve import run_guarded
from graphparity.graph.passes import PASSES
from graphparity.graph.tensor import NUMPY_DTYPE
from graphparity.harness.running.trial import Optimizer, Trial
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


class Done(BaseException):
    """Hypothesis lets it through, where it would shrink an `Exception`."""


class Tracer(PlainBackend):
    """Notes which methods a case calls, since a fault in any other need not be run."""

    def __init__(self) -> None:
        self.used = set[str]()

    def __getattribute__(self, name: str) -> object:
        super().__getattribute__("used").add(name)
        return super().__getattribute__(name)

    def reached(self, fault: Fault) -> bool:
        own = vars(fault.planted)
        return fault.is_pass or fault.planted.__bases__ != (PlainBackend,) or not self.used.isdisjoint(own)


class Hunt:
    """All faults on one stream of cases."""

    def __init__(self, most: int) -> None:
        self.most, self.nodes = most, list[int]()
        self.met: dict[str, int] = {}

    def offer(self, case: Case) -> None:
        self.nodes.append(len(case.graph.nodes))
        trial = Optimizer(PASSES).prepare(case)[0]
        tracer = Tracer()
        tracer.run(trial.case)
        for fault in FAULTS.values():
            if fault.name not in self.met and tracer.reached(fault) and shows(fault, case, trial):
                self.met[fault.name] = len(self.nodes)
        if len(self.met) == len(FAULTS) or len(self.nodes) == self.most:
            raise Done

    def cases_for(self, name: str) -> int:
        return self.met.get(name, self.most + 1)


def shows(fault: Fault, case: Case, trial: Trial) -> bool:
    if fault.is_pass:
        return Optimizer([fault.planted]).prepare(case)[2] is not None
    try:
        outputs = run_guarded(fault.planted(), trial.case)
    except Exception:
        return True
    graph = trial.case.graph
    return not all(
        (output.shape, output.dtype) == (graph.types[name].shape, NUMPY_DTYPE[graph.types[name].dtype])
        and trial.ranges()[name].accepts(output).all()
        for name, output in zip(graph.outputs, outputs, strict=True)
    )


def campaign(hunt: Hunt, seed: int) -> None:
    generator = Generator(Space())
    for index in range(hunt.most):
        hunt.offer(generator.case(seed, index))


def through_hypothesis(hunt: Hunt, seed: int) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=hunt.most, deadline=None, database=None)
    @hypothesis.given(gs.cases())
    def test(case: Case) -> None:
        hunt.offer(case)

    test()


SOURCES = {"campaign": campaign, "hypothesis": through_hypothesis}


def raise_in_place_of_crashing(number: int, _: object) -> None:
    raise RuntimeError(signal.strsignal(number))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--most", type=int, default=10_000, help="cases for each seed")
    parser.add_argument("--verbose", action="store_true", help="print the cases that each fault took")
    arguments = parser.parse_args()
    np.seterr(all="ignore")
    for crash in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE):
        signal.signal(crash, raise_in_place_of_crashing)
    for source in arguments.source:
        hunts = [Hunt(arguments.most) for _ in range(arguments.seeds)]
        for seed, hunt in enumerate(hunts, arguments.first_seed):
            with suppress(Done):
                SOURCES[source](hunt, seed)
        counts = {name: [hunt.cases_for(name) for hunt in hunts] for name in FAULTS}
        for name, own in counts.items():
            if arguments.verbose or arguments.most < max(own):
                print(f"  {name}:", *(count if count <= arguments.most else "missed" for count in own))
        print(
            f"{source}: met {' '.join(str(len(hunt.met)) for hunt in hunts)} of {len(FAULTS)} faults;",
            f"median fault {statistics.median(map(statistics.median, counts.values())):.0f} cases,",
            f"geometric mean {statistics.geometric_mean(n for own in counts.values() for n in own):.0f};",
            f"{statistics.mean(n for hunt in hunts for n in hunt.nodes):.1f} nodes a case",
        )


if __name__ == "__main__":
    main()
