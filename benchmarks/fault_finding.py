"""Plants each fault in turn, fuzzes with default settings, and reports how soon and how well it is found.

python benchmarks/fault_finding.py [NAME ...] [--seeds 5] [--only held-out] [--verbose]
"""

import argparse
import os
import statistics
import sys
import time
from dataclasses import dataclass

import numpy as np
from faults import FAULTS, Fault
from faults.plain import PlainBackend

from graphparity import Case
from graphparity.graph.documents import read_array
from graphparity.graph.passes import PASSES
from graphparity.graph.tensor import FLOATS
from graphparity.harness import terminal
from graphparity.harness.campaign.checker import Checker
from graphparity.harness.running.panel import close_runners, open_panel
from graphparity.harness.running.trial import Optimizer
from graphparity.harness.running.verdict import Failure
from graphparity.harness.runs.records import Finding
from graphparity.harness.shrinking.cost import input_elements
from graphparity.harness.triage.ledger import Sighting
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

MOST_CASES = 10_000
CHUNK = 20
SHARED_CASES = 2000
GENERATOR = Generator(Space())


class SharedWork:
    """A seed's first cases are made and evaluated once for all faults, and each is charged the time."""

    def __init__(self) -> None:
        self._cases: dict[tuple[int, int], tuple[Case, float]] = {}
        self._prepared: dict[int, tuple] = {}
        self.seconds_saved = 0.0

    def case(self, seed: int, index: int) -> Case:
        if (seed, index) in self._cases:
            case, seconds = self._cases[seed, index]
            self.seconds_saved += seconds
            return case
        started, case = time.monotonic(), GENERATOR.case(seed, index)
        if index < SHARED_CASES:
            self._prepared[id(case)] = self.prepare(case)
            self._prepared[id(case)][0].ranges()
            self._cases[seed, index] = case, time.monotonic() - started
        return case

    def prepare(self, case: Case) -> tuple:
        return self._prepared.get(id(case)) or Optimizer(PASSES).prepare(case)


SHARED = SharedWork()


@dataclass
class Hunt:
    """One fault on one seed."""

    fault: Fault
    findings: list[Finding]
    cases: int | None = None  # up to and including the first that failed
    seconds: float = 0  # up to the first finding, its shrink included
    usual: bool = False  # whether the usual tolerance would have caught it in the same cases

    @property
    def is_minimal(self) -> bool:
        case, minimal = self.findings[0].case, self.fault.minimal
        sizes = [(len(each.graph.nodes), input_elements(each)) for each in (case, minimal)]
        return sizes[0][0] <= sizes[1][0] and sizes[0][1] <= sizes[1][1]


def hunt(fault: Fault, seed: int, afterwards: int) -> Hunt:
    """Fuzz until the fault is found, and then for `afterwards` more cases, which may bring duplicates."""
    spec = f"faults.planted:{fault.name}"
    checker = Checker({}, [spec]) if fault.is_pass else Checker(open_panel([spec], timeout=10))
    if not fault.is_pass:
        checker.optimizer = SHARED
    make_case, SHARED.seconds_saved = GENERATOR.case if fault.is_pass else SHARED.case, 0
    result, start, started = Hunt(fault, []), 0, time.monotonic()

    def note(position: int, sighting: Sighting) -> None:
        if result.cases is None:
            result.cases = start + position + 1
            result.seconds = time.monotonic() - started + SHARED.seconds_saved
        if sighting.finding:
            result.findings.append(sighting.finding)

    while start < (MOST_CASES if result.cases is None else result.cases + afterwards):
        cases = [make_case(seed, index) for index in range(start, start + CHUNK)]
        for outcomes in checker.check(cases, note).results.values():
            for case, outcome in zip(cases, outcomes, strict=True):
                if not result.usual and outcome and isinstance(outcome.verdict, Failure):
                    result.usual = usual_practice_catches(case, outcome.verdict, checker)
        start += CHUNK
    return result


def usual_practice_catches(case: Case, failure: Failure, checker: Checker) -> bool:
    """Compare with a correct backend at rtol 1e-2 and atol 1e-3, or at one code if quantized."""
    plain = PlainBackend()
    if wrong_pass := checker.optimizer.prepare(case)[2]:
        if wrong_pass.after is None or "changed output" in wrong_pass.message:
            return True
        actual = plain.run(case.with_graph(wrong_pass.after))
    elif failure.symptom.sign == "values":
        actual = list(map(read_array, failure.answer.reply.outputs))
    else:
        return True
    for name, expected, got in zip(case.graph.outputs, plain.run(case), actual, strict=True):
        kind = case.graph.types[name]
        rtol, atol = (1e-2, 1e-3) if kind.dtype in FLOATS else (0, 1 if kind.quant else 0)
        if not np.allclose(np.float64(got), np.float64(expected), rtol, atol, equal_nan=True):
            return True
    return False


def row(hunts: list[Hunt]) -> str:
    fault, found = hunts[0].fault, [each for each in hunts if each.findings]
    cases = " ".join(str(each.cases or "missed") for each in hunts)
    seconds = f"{statistics.median(each.seconds for each in found):.1f}" if found else "-"
    sizes = sorted({(len(h.findings[0].case.graph.nodes), input_elements(h.findings[0].case)) for h in found})
    cells = [
        fault.name,
        fault.origin,
        cases,
        seconds,
        " ".join(f"{nodes}/{elements}" for nodes, elements in sizes),
        f"{len(fault.minimal.graph.nodes)}/{input_elements(fault.minimal)}",
        " ".join(str(len(each.findings)) for each in hunts),
        str(len({finding.id for each in hunts for finding in each.findings})),
        f"{sum(each.usual for each in hunts)}/{len(hunts)}",
    ]
    return f"| {' | '.join(cells)} |"


def totals(by_fault: list[list[Hunt]]) -> str:
    hunts = [each for own in by_fault for each in own]
    found = [each for each in hunts if each.findings]
    shrinks = [finding.shrinkage for each in found for finding in each.findings]
    medians = [statistics.median(each.cases or MOST_CASES + 1 for each in own) for own in by_fault]
    ids = [{each.findings[0].id for each in own if each.findings} for own in by_fault]
    always = sum(all(each.findings for each in own) for own in by_fault)
    seconds = [shrink.seconds for shrink in shrinks]
    lines = [
        f"found on every seed: {always} of {len(by_fault)} faults",
        f"found: {len(found)} of {len(hunts)} runs; the usual tolerance: {sum(h.usual for h in hunts)}",
        f"median fault: {statistics.median(medians):.0f} cases",
        f"minimal: {sum(each.is_minimal for each in found) / len(found):.1%}",
        f"shrink: median {statistics.median(seconds):.2f} s, longest {max(seconds):.1f} s",
        f"shrinks that the budget ended: {sum(not shrink.complete for shrink in shrinks)}",
        f"findings for each fault: {len(shrinks) / len(found):.2f}",
        f"one id on every seed: {sum(len(own) == 1 for own in ids)} of {len(ids)} faults",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="[default: all]")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--afterwards", type=int, default=1000, help="cases to run after the first finding")
    parser.add_argument("--only", choices=["tuning", "held-out"])
    parser.add_argument("--verbose", action="store_true", help="print each finding")
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the runners import the faults too
    np.seterr(all="ignore")
    groups: dict[str, list[list[Hunt]]] = {}
    print("| fault | origin | cases | seconds | shrunk nodes/elements | minimal | findings | ids | usual |")
    print("|---" * 9 + "|")
    for fault in [FAULTS[name] for name in arguments.names] or FAULTS.values():
        group = "held-out" if fault.origin == "held-out" else "tuning"
        if arguments.only in (None, group):
            seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
            hunts = [hunt(fault, seed, arguments.afterwards) for seed in seeds]
            close_runners()
            groups.setdefault(group, []).append(hunts)
            print(row(hunts), flush=True)
            for finding in (
                {f.id: f for each in hunts for f in each.findings}.values() if arguments.verbose else ()
            ):
                print(terminal.finding_text(finding))
    for group, by_fault in groups.items():
        print(f"\n{group} faults\n{totals(by_fault)}")


if __name__ == "__main__":
    main()
