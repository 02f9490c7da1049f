"""Kills a soak's driver, workers and runners at random moments, and checks that no harm comes of it."""

import argparse
import ast
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
from soak_process import SoakProcess, alive, wait_for

from graphparity.graph.casefile import load_with_notes
from graphparity.harness.runs.folder import load_run

# Faults that give wrong values and never crash, so that any crash on record is a false one.
FAULTY = ("ClampDropsNan__AddWrapsBelow", "TransposeSkipsCorner__WeightsTailLosesBias__SplitDropsRemainder")
ROLES = ("driver", "worker", "runner")


def harm(out: Path, reported: set[str]) -> list[str]:
    """Raises if a file does not parse."""
    parsers = {".json": json.loads, ".py": ast.parse, ".xml": ElementTree.fromstring}
    for path in out.rglob("*"):
        if path.suffix in parsers:
            parsers[path.suffix](path.read_text())
    for path in out.glob("findings/*/case.json"):
        load_with_notes(path)
    run, page = load_run(out), out / "index.html"
    intact = {
        finding.id for finding in run.findings if (out / "findings" / finding.id / "case.json").exists()
    }
    problems = [f"finding {identity} is lost" for identity in reported - intact]
    problems += [
        f"finding {finding.id} is a {finding.symptom.kind} ({finding.symptom.sign}; {finding.stability})"
        for finding in run.findings
        if finding.symptom.kind != "mismatch"
    ]
    if page.exists() and not page.read_text().rstrip().endswith("</html>"):
        problems.append("the report is cut off")
    return problems


def strike(soak: SoakProcess, role: str, rng: random.Random) -> None:
    wait_for(lambda: soak.members(role) or soak.driver.poll() is not None)
    with suppress(IndexError, psutil.NoSuchProcess):
        rng.choice(soak.members(role)).send_signal(rng.choice([signal.SIGKILL, signal.SIGTERM]))


def survive(out: Path, roles: list[str], flags: list[object], rng: random.Random, pause: float) -> list[str]:
    """Kill one process of each role in turn, `pause` seconds apart on average. Returns what went wrong."""
    problems, reported, roles = [], set[str](), list(roles)
    while roles:
        with SoakProcess(out, "--workers", 2, "--time", "1h", *flags) as soak:
            soak.wait_until_started()
            while roles:
                time.sleep(rng.uniform(0, 2 * pause))
                if (role := roles.pop(0)) == "driver":
                    break
                strike(soak, role, rng)
            if soak.driver.poll() is not None:
                problems.append(f"the soak ended by itself: {soak.output[-500:]}")
            family = soak.family()
        wait_for(lambda: not alive(family), seconds=10)  # noqa: B023
        reported |= soak.reported
        problems += harm(out, reported)

    with SoakProcess(out, "--workers", 2, "--cases", 100, *flags) as soak:
        if soak.driver.wait() not in (0, 1):
            problems.append(f"the soak would not resume: {soak.output[-500:]}")
    summary = soak.summary()
    problems += [
        f"finding {lost} is not listed" for lost in reported - {f["id"] for f in summary["findings"]}
    ]
    done = summary["next_case"] - sum(stop - start for start, stop in summary["unfinished"])
    if {done} != {summary["cases"], *(b["checked"] + b["unsupported"] for b in summary["backends"])}:
        problems.append(f"the counts do not add up to the {done} cases that are done")
    print(f"{summary['cases']:,} cases, and {len(reported)} findings reported between the kills")
    return list(dict.fromkeys(problems + harm(out, reported)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between two kills")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    roles = rng.choices(ROLES, k=arguments.kills)
    flags = ["--seed", arguments.seed, *(f"--backend=faults.planted:{name}" for name in FAULTY)]
    with tempfile.TemporaryDirectory() as scratch:
        problems = survive(Path(scratch, "run"), roles, flags, rng, arguments.pause)
    print("killed:", ", ".join(f"{count} {role}s" for role, count in Counter(roles).items()))
    print(*problems or ["nothing lost, every file parses, no false crash, no process left"], sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
