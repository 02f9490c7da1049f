"""The part of a wrong output around its first wrong element: expected, actual and their difference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...graph.reference import Range
from ...graph.tensor import Array, DType, Shape, Tensor
from ...graph.text import number_text, type_text

ROWS, COLUMNS = 6, 8
LEVELS = 4  # of heat


class Cell(NamedTuple):
    text: str
    style: str = ""  # CSS classes


@dataclass
class Grid:
    title: str
    columns: Sequence[object]
    rows: list[tuple[object, list[Cell]]]  # each with its label


@dataclass
class ValuesFigure:
    grids: list[Grid]
    type: str
    some_accepted: bool  # whether a value that is shown differs from the expected one, and is right too
    part: str  # the slice that the grids show, or "" if that is the whole tensor


def values_around(
    index: tuple[int, ...], accepted: Range, actual: Tensor, spatial: Sequence[int]
) -> ValuesFigure:
    """The grids run along the `spatial` axes, where those have more than one element."""
    shape = actual.type.shape
    shown = spatial[-2:]
    if all(shape[axis] == 1 for axis in shown):
        shown = [axis for axis, extent in enumerate(shape) if extent > 1][-2:]
    spans = {
        axis: around(index[axis], range(shape[axis]), COLUMNS if axis == shown[-1] else ROWS)
        for axis in shown
    }
    rows, columns = [range(1), range(1), *spans.values()][-2:]
    crop = tuple(slice(spans[a].start, spans[a].stop) if a in spans else at for a, at in enumerate(index))

    def plane(array: Array) -> Array:
        return np.reshape(array, (len(rows), len(columns)))

    expected = plane(typical_part(accepted, shape, crop, actual.type.dtype))
    came, wrong = plane(actual.array[crop]), ~plane(accepted.accepts(actual.array)[crop])
    with np.errstate(all="ignore"):
        difference = came.astype(np.float64) - expected.astype(np.float64)
    worst = np.abs(difference[wrong & np.isfinite(difference)]).max(initial=0)

    differs = (came != expected) & ((came == came) | (expected == expected))  # NaN is as good as NaN

    def grid(title: str, array: Array, cell: Callable[[Any, bool, bool], Cell]) -> Grid:
        lines = zip(array.tolist(), wrong, differs, strict=True)
        return Grid(
            title, columns, [(row, list(map(cell, *line))) for row, line in zip(rows, lines, strict=True)]
        )

    def value(style: str) -> Callable[[Any, bool, bool], Cell]:
        """Wrong elements get every digit, since they may be wrong only in the last."""
        return lambda x, bad, other: (
            Cell(number_text(x), style) if bad else Cell(brief(x), "accepted" * bool(other))
        )

    def error(x: float, bad: bool, other: bool) -> Cell:
        return _error(x, worst) if bad else Cell("≈", "accepted") if other else Cell("·")

    grids = [
        grid("Expected", expected, value("wanted")),
        grid("Actual", came, value("wrong")),
        grid("Difference", difference, error),
    ]
    part = ", ".join(f"{at.start}:{at.stop}" if isinstance(at, slice) else str(at) for at in crop)
    return ValuesFigure(
        grids,
        type_text(actual.type),
        bool((differs & ~wrong).any()),
        f"[{part}]" if came.size < actual.type.size else "",
    )


def around(position: int, positions: range, most: int) -> range:
    """At most `most` of the positions, with the given one as near their middle as it can be."""
    start = max(0, min(position - positions.start - most // 2, len(positions) - most))
    return positions[start : start + most]


def typical_part(accepted: Range, shape: Shape, crop: tuple[int | slice, ...], dtype: DType) -> Array:
    return accepted.map(lambda array: np.broadcast_to(array, shape)[crop]).typical(dtype)


def brief(value: float) -> str:
    exact = number_text(value)
    return exact if len(exact) <= 6 or isinstance(value, int) else f"{value:.4g}"


def _error(difference: float, worst: float) -> Cell:
    if math.isnan(difference):
        return Cell("nan", f"error e{LEVELS}")
    share = abs(difference) / worst if worst and math.isfinite(difference) else 1
    return Cell(f"{difference:+.3g}", f"error e{max(1, math.ceil(LEVELS * share))}")
