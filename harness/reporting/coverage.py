"""Heat maps of the nodes that each backend was checked on."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...graph.ops import LAYOUTS, OPS
from ...graph.tensor import DTYPES
from ..runs.summary import BackendEntry
from ..runs.tally import COMPOSED, NONE
from .grids import LEVELS, Cell, Grid
from .merging import total_coverage

AXES = ("dtype", "layout", "feature")


@dataclass
class HeatMap:
    backend: str
    axis: str
    grid: Grid


def heat_maps(backends: Sequence[BackendEntry]) -> list[HeatMap]:
    """The maps of one axis share their rows and columns, so that what a backend lacks shows as a gap."""
    everything = total_coverage(backends)
    maps = []
    for axis, usual in zip(AXES, (DTYPES, LAYOUTS, ()), strict=True):
        reached = _counts(everything, axis)
        ops = _ordered((op for op, _ in reached), tuple(OPS))
        columns = _ordered((column for _, column in reached), usual)
        for name in dict.fromkeys(backend.name for backend in backends) if reached else ():
            own = total_coverage(backend for backend in backends if backend.name == name)
            counts, composed = _counts(own, axis), _counts(own, axis, COMPOSED)
            most = max(counts.values(), default=0)
            rows: list[tuple[object, list[Cell]]] = [
                (
                    op,
                    [
                        _cell(counts[op, x], composed[op, x], most, (op, x) in reached or _takes(op, x))
                        for x in columns
                    ],
                )
                for op in ops
            ]
            maps.append(HeatMap(name, axis, Grid(f"{name} by {axis}", columns, rows)))
    return maps


def _counts(coverage: Mapping[str, int], axis: str, feature: str = NONE) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for key, count in coverage.items():
        parts = dict(zip(("op", *AXES), [*key.split("/", 3), NONE, NONE, NONE], strict=False))
        # Each node counts once under no feature, and again under each that it has.
        if parts[axis] != NONE and (feature == NONE if axis == "feature" else parts["feature"] == feature):
            counts[parts["op"], parts[axis]] += count
    return counts


def _takes(op: str, column: str) -> bool:
    if column in LAYOUTS:
        return op != "conv2d" or len(column) == 4
    return op in OPS and column in OPS[op].dtypes(op)


def _ordered(names: Iterable[str], usual: Sequence[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (usual.index(name) if name in usual else len(usual), name))


def _cell(count: int, composed: int, most: int, possible: bool) -> Cell:
    if not count:
        return Cell("0", "gap") if possible else Cell("")
    text = f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count // 1000}k" if count >= 1e4 else f"{count:,}"
    text += f" ({max(1, 100 * composed // count)}% composed)" if composed else ""
    return Cell(text, f"h{math.ceil(LEVELS * math.log1p(count) / math.log1p(most))}")
