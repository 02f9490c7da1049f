"""The flags that commands share. One that is left out takes its value from pyproject.toml, or its default."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Backends = Annotated[
    list[str] | None,
    _flag(
        "--backend",
        "B",
        "A built-in name, module:Class or exec:COMMAND; repeatable. [default: cpu, torch, tensorflow]",
    ),
]
Passes = Annotated[
    list[str] | None, _flag("--pass", "MODULE:FUNCTION", "An optimizer pass of your own to test.")
]
Known = Annotated[
    list[Path] | None, _flag("--known", "DIR", "A folder of known findings, which fail no run.")
]
Cases = Annotated[int | None, _flag("--cases", "N", "Check exactly this many cases.")]
Time = Annotated[str | None, _flag("--time", "60s", "Fuzz for this long, start-up aside. [default: 30s]")]
Seed = Annotated[int | None, _flag("--seed", "N", "[default: a random one, printed first]")]
Ops = Annotated[str | None, _flag("--ops", "A,B", "Generate only these ops.")]
Dtypes = Annotated[str | None, _flag("--dtypes", "A,B", "Generate only these dtypes.")]
MinNodes = Annotated[int | None, _flag("--min-nodes", "N", "Nodes in a graph, at least. [default: 1]")]
MaxNodes = Annotated[int | None, _flag("--max-nodes", "N", "Nodes in a graph, at most. [default: 12]")]
MaxElements = Annotated[
    int | None, _flag("--max-elements", "N", "Elements in a tensor, at most. [default: 131072]")
]
MaxFindings = Annotated[int | None, _flag("--max-findings", "N", "Stop at this many new findings.")]
MinChecked = Annotated[
    float | None,
    _flag(
        "--min-checked", "SHARE", "The least share of its cases that each backend must check. [default: 0.1]"
    ),
]
Workers = Annotated[
    int | None,
    _flag("--workers", "N", "Processes, each with its own runners. [default: 1; for soak, one a core]"),
]
Shard = Annotated[str | None, _flag("--shard", "I/N", "Take the Ith of N disjoint parts of the cases.")]
Scheduler = Annotated[
    str | None, _flag("--scheduler", "ADDRESS", "Run the workers on the Dask cluster of this scheduler.")
]
Timeout = Annotated[
    str | None, _flag("--timeout", "10s", "The least time that one case gets. [default: 10s]")
]
Out = Annotated[Path | None, _flag("--out", "DIR", "The run's folder. [default: reports/latest]")]
