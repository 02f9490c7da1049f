"""Makes a fault known, and reports whether it stays green while a second fault inside it is new.

python benchmarks/known_findings.py [NAME ...] [--verbose]
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nested_faults import PAIRS, Pair

from graphparity.harness.campaign.fuzzing import fuzz
from graphparity.harness.campaign.options import Options
from graphparity.harness.running.panel import close_runners
from graphparity.harness.runs.folder import RunFolder, load_run
from graphparity.harness.runs.records import Finding
from graphparity.harness.triage.keeping import add_known

CASES = 1500
FIRST_SEED, NEW_SEEDS, BOTH_SEED = 1, (2, 3, 4), 5


class Result(NamedTuple):
    findings: int  # of the first fault's first run
    green: int  # how many of the new seeds had no new finding
    caught: bool


def measure(pair: Pair, home: Path, verbose: bool) -> Result:
    known = home / "known"
    known.mkdir()

    def new_findings(backend: type, seed: int) -> list[Finding]:
        spec = f"{backend.__module__}:{backend.__name__}"
        options = Options(backends=(spec,), ops=pair.ops, cases=CASES, known=(known,))
        with RunFolder(home / str(seed)) as folder:
            fuzz(options, seed, folder)
        new = [finding for finding in load_run(folder.path).findings if not finding.known]
        if verbose and seed != FIRST_SEED:
            for finding in new:
                print(f"    {backend.__name__}, seed {seed}: {finding.title}: {finding.message}", flush=True)
        return new

    first = new_findings(pair.first, FIRST_SEED)
    for finding in first:
        add_known(finding, known / f"{finding.id}.json", reason=pair.first.__doc__)
    green = sum(not new_findings(pair.first, seed) for seed in NEW_SEEDS)
    return Result(len(first), green, bool(new_findings(pair.both, BOTH_SEED)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a pair, by the name of its first fault")
    parser.add_argument("--verbose", action="store_true", help="print each new finding after the first run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - PAIRS.keys():
        parser.error(f"no pair is named {', '.join(sorted(unknown))}")
    # The runners are other processes, and import the faults too.
    paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    print(f"{'pair':<30} findings  green  caught  seconds")
    results = []
    for name in arguments.names or PAIRS:
        started = time.monotonic()
        with TemporaryDirectory() as home:
            try:
                result = measure(PAIRS[name], Path(home), arguments.verbose)
            finally:
                close_runners()
        results.append(result)
        green, caught = f"{result.green}/{len(NEW_SEEDS)}", "yes" if result.caught else "NO"
        seconds = time.monotonic() - started
        print(f"{name:<30} {result.findings:>8} {green:>6} {caught:>7} {seconds:>8.1f}", flush=True)

    green_pairs = [result for result in results if result.green == len(NEW_SEEDS)]
    print(f"\nOf {len(results)} pairs:")
    print(f"  first fault found: {sum(result.findings > 0 for result in results)}")
    print(f"  green on every new seed: {len(green_pairs)}")
    print(f"  second fault caught: {sum(result.caught for result in results)}")
    # Where the first fault alone is not green, a new finding may be the first fault again.
    print(f"  both green and caught: {sum(result.caught for result in green_pairs)}")


if __name__ == "__main__":
    main()
