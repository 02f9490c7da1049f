"""The flag of each field of `Options`. Every pytest run loads this file, so it imports next to nothing."""

from typing import NamedTuple


class RunFlag(NamedTuple):
    name: str
    metavar: str
    help: str
    kind: type = str
    repeatable: bool = False


FLAGS = {
    "backends": RunFlag(
        "backend",
        "B",
        "A built-in name, module:Class or exec:COMMAND; repeatable. [default: cpu, torch, tensorflow]",
        repeatable=True,
    ),
    "cases": RunFlag("cases", "N", "Check exactly this many cases in all.", int),
    "time": RunFlag("time", "60s", "Fuzz for this long in all, start-up aside. [default: 30s]"),
    "seed": RunFlag("seed", "N", "[default: a random one, which is printed]", int),
    "ops": RunFlag("ops", "A,B", "Generate only these ops."),
    "dtypes": RunFlag("dtypes", "A,B", "Generate only these dtypes."),
    "min_nodes": RunFlag("min-nodes", "N", "Nodes in a graph, at least. [default: 1]", int),
    "max_nodes": RunFlag("max-nodes", "N", "Nodes in a graph, at most. [default: 12]", int),
    "max_elements": RunFlag("max-elements", "N", "Elements in a tensor, at most. [default: 131072]", int),
    "max_findings": RunFlag("max-findings", "N", "Stop at this many new findings.", int),
    "workers": RunFlag(
        "workers", "N", "Processes, each with its runners. [default: 1; for soak, one a core]", int
    ),
    "min_checked": RunFlag(
        "min-checked",
        "SHARE",
        "The least share of its cases that each backend must check. [default: 0.1]",
        float,
    ),
    "timeout": RunFlag("timeout", "10s", "The least time that one case gets. [default: 10s]"),
    "passes": RunFlag("pass", "MODULE:FUNCTION", "An optimizer pass of your own to test.", repeatable=True),
    "plugins": RunFlag("plugin", "MODULE", "A module that defines ops of your own.", repeatable=True),
    "known": RunFlag("known", "DIR", "A folder of known findings, which fail no run.", repeatable=True),
    "out": RunFlag("out", "DIR", "The run's folder. [default: reports/latest]"),
}
