"""The flag of each field of `Options`. Every pytest run loads this file, so it imports next to nothing."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    metavar: str
    help: str
    kind: type = str
    repeatable: bool = False


FLAGS = {
    "backends": Flag(
        "backend",
        "B",
        "A built-in name, module:Class or exec:COMMAND; repeatable. [default: cpu, torch, tensorflow]",
        repeatable=True,
    ),
    "cases": Flag("cases", "N", "Check exactly this many cases in all.", int),
    "time": Flag("time", "60s", "Fuzz for this long in all, start-up aside. [default: 30s]"),
    "seed": Flag("seed", "N", "[default: a random one, which is printed]", int),
    "ops": Flag("ops", "A,B", "Generate only these ops."),
    "dtypes": Flag("dtypes", "A,B", "Generate only these dtypes."),
    "min_nodes": Flag("min-nodes", "N", "Nodes in a graph, at least. [default: 1]", int),
    "max_nodes": Flag("max-nodes", "N", "Nodes in a graph, at most. [default: 12]", int),
    "max_elements": Flag("max-elements", "N", "Elements in a tensor, at most. [default: 131072]", int),
    "max_findings": Flag("max-findings", "N", "Stop at this many new findings.", int),
    "workers": Flag(
        "workers", "N", "Processes, each with its runners. [default: 1; for soak, one a core]", int
    ),
    "min_checked": Flag(
        "min-checked",
        "SHARE",
        "The least share of its cases that each backend must check. [default: 0.1]",
        float,
    ),
    "timeout": Flag("timeout", "10s", "The least time that one case gets. [default: 10s]"),
    "passes": Flag("pass", "MODULE:FUNCTION", "An optimizer pass of your own to test.", repeatable=True),
    "plugins": Flag("plugin", "MODULE", "A module that defines ops of your own.", repeatable=True),
    "known": Flag("known", "DIR", "A folder of known findings, which fail no run.", repeatable=True),
    "out": Flag("out", "DIR", "The run's folder. [default: reports/latest]"),
}
