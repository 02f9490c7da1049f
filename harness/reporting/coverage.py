"""Heat maps of the nodes that each backend was checked on."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...graph.ops import LAYOUTS, OPS
from ...graph.tensor import DTYPES
from ..runs.summary import BackendEntry
from ..runs.tally import AXES, COMPOSED, nodes_by, total
from .grids import LEVELS, Cell, Grid


@dataclass
class HeatMap:
    backend: str
    axis: str
    grid: Grid


def heat_maps(backends: Sequence[BackendEntry]) -> list[HeatMap]:
    """The maps of one axis share their rows and columns, so that what a backend lacks shows as a gap."""
    everything = total(backends).coverage
    maps = []
    for axis, usual in zip(AXES[1:], (DTYPES, LAYOUTS, ()), strict=True):
        reached = nodes_by(everything, "op", axis)
        ops = _ordered((pair.partition(" ")[0] for pair in reached), tuple(OPS))
        columns = _ordered(nodes_by(everything, axis), usual)
        for name in dict.fromkeys(backend.name for backend in backends) if reached else ():
            own = total(backend for backend in backends if backend.name == name).coverage
            counts = nodes_by(own, "op", axis)
            composed = nodes_by({} if axis == "feature" else own, "op", axis, feature=COMPOSED)
            most = max(counts.values(), default=0)
            rows: list[tuple[object, list[Cell]]] = []
            for op in ops:
                possible = {f"{op} {x}": f"{op} {x}" in reached or _takes(op, x) for x in columns}
                rows.append((op, [_cell(counts[x], composed[x], most, possible[x]) for x in possible]))
            maps.append(HeatMap(name, axis, Grid(f"{name} by {axis}", columns, rows)))
    return maps


def _takes(op: str, column: str) -> bool:
    if op not in OPS:
        return False
    if column in LAYOUTS:
        operand = OPS[op].signature.operands[OPS[op].signature.main]
        return bool(operand.runs) or operand.least_rank == len(column)
    return column in OPS[op].dtypes(op)


def _ordered(names: Iterable[str], usual: Sequence[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (usual.index(name) if name in usual else len(usual), name))


def _cell(count: int, composed: int, most: int, possible: bool) -> Cell:
    if not count:
        return Cell("0", "gap") if possible else Cell("")
    text = f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count // 1000}k" if count >= 1e4 else f"{count:,}"
    text += f" ({max(1, 100 * composed // count)}% composed)" if composed else ""
    return Cell(text, f"h{math.ceil(LEVELS * math.log1p(count) / math.log1p(most))}")
