"""The `backends` command."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from ...graph.errors import UsageError, unknown

if TYPE_CHECKING:
    from ...graph.tensor import DType

SAMPLES = 32


def backends(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="[default: cpu, torch, tensorflow]")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the tables of every backend, as Markdown.")
    ] = False,
) -> None:
    """List the built-in backends, and how they run each op and dtype."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from ...backends.registry import BUILT_IN, DEFAULT_BACKENDS
    from ...graph.tensor import DTYPES

    shown = [name.lower() for name in names or (BUILT_IN if markdown else DEFAULT_BACKENDS)]
    for name in shown:
        if name not in BUILT_IN:
            raise UsageError(unknown("backend", name, BUILT_IN))
        if "onnx" in BUILT_IN[name].requires and not find_spec("onnx"):
            raise UsageError(f"the table of {name} needs onnx; to install: {BUILT_IN[name].install}")
    if markdown:
        print("\n\n".join(map(markdown_table, shown)))
        return
    for name, entry in BUILT_IN.items():
        missing = [package for package in entry.requires if not find_spec(package)]
        print(f"{name:18}{f'to install: {entry.install}' if missing else 'installed'}")
    print(f"{'module:Class':18}your own, in Python")
    print(f"{'exec:COMMAND':18}any program that speaks the runner protocol")
    console = Console(markup=False, highlight=False)
    console.width = max(console.width, 120)
    for name in shown:
        table = Table(name, *DTYPES, box=box.SIMPLE_HEAD)
        for row in _rows(name):
            table.add_row(*row)
        console.print(table)
    print("native: the framework's own kernel; composed: built from its other ops; -: not for this op")


def markdown_table(name: str) -> str:
    from ...graph.tensor import DTYPES

    rows = [["op", *DTYPES], ["---"] * (len(DTYPES) + 1), *_rows(name)]
    return f"## `{name}`\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def support(name: str, op: str, dtype: "DType") -> str:
    """The best that a backend's lowering makes of some generated nodes."""
    from ...backends.registry import BUILT_IN, resolve
    from ...backends.source import best_support
    from ...graph.ops import OPS
    from ...strategies.generator import Generator
    from ...strategies.space import Space

    if dtype not in OPS[op].dtypes(op):
        return "-"
    source = resolve(BUILT_IN[name].source)
    if not isinstance(source, type):
        return str(source.support(op, dtype))
    generator = Generator(Space(ops=(op,), dtypes=(dtype,), max_nodes=1, max_elements=64))
    return best_support(source, (generator.case(0, index) for index in range(SAMPLES)))


def _rows(name: str) -> list[list[str]]:
    """Ops that are run alike share a row."""
    from ...graph.ops import OPS
    from ...graph.tensor import DTYPES

    rows: dict[tuple[str, ...], list[str]] = {}
    for op in OPS:
        levels = tuple(support(name, op, dtype) for dtype in DTYPES)
        rows.setdefault(levels, []).append(op)
    return [[", ".join(ops), *levels] for levels, ops in rows.items()]
