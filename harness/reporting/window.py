"""The pooling window behind a wrong element, drawn on its input with the padding around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...graph.ops import Sliding, WindowAxis
from ...graph.reference import Range
from ...graph.tensor import TensorType
from .grids import Cell, Grid, around, brief, typical_part

POSITIONS = 10  # along an axis of the drawing
PLANES = 3  # of a 3-D window
SKIPPED = "…"


@dataclass
class WindowFigure:
    planes: list[Grid]
    planes_left_out: int
    data: int  # how many of its positions fall on the input,
    padding: int  # on the padding,
    overhang: int  # and past the padding, where rounding up adds a window


@dataclass
class _Taps:
    """One window along one axis. Position 0 is the input's first element."""

    geometry: WindowAxis
    window: int

    @property
    def taps(self) -> range:
        start = self.window * self.geometry.stride - self.geometry.before
        return range(start, start + self.geometry.span, self.geometry.dilation)

    @property
    def data(self) -> range:
        return range(self.geometry.extent)

    @property
    def padded(self) -> range:
        return range(-self.geometry.before, self.geometry.extent + self.geometry.after)

    def taps_in(self, positions: range) -> int:
        taps = np.arange(self.taps.start, self.taps.stop, self.taps.step)
        return int(((positions.start <= taps) & (taps < positions.stop)).sum())

    def shown(self) -> Sequence[int | None]:
        """The window and its surroundings, with None for the middle of one that is too long."""
        whole = range(self.padded.start, self.padded.stop + self.geometry.overhang)
        first, last = self.taps[0], self.taps[-1]
        if self.geometry.span <= POSITIONS:
            return around((first + last + 1) // 2, whole, POSITIONS)
        half = POSITIONS // 2
        return [*range(first, first + half), None, *range(last - half + 1, last + 1)]


def window_at(index: tuple[int, ...], node: Sliding, kind: TensorType, source: Range) -> WindowFigure:
    """The window of the result's element `index`. `source` and `kind` describe the node's input."""
    spatial = spatial_axes(node.layout)
    axes = [_Taps(geometry, index[axis]) for geometry, axis in zip(node.axes(kind), spatial, strict=True)]

    def cell(*place: int | None) -> Cell:
        positions = [position for position in place if position is not None]
        if len(positions) < len(place):
            return Cell(SKIPPED, "skipped")
        pairs = list(zip(positions, axes, strict=True))
        tap = " tap" if all(position in axis.taps for position, axis in pairs) else ""
        if not all(position in axis.padded for position, axis in pairs):
            return Cell("", f"overhang{tap}")
        if not all(position in axis.data for position, axis in pairs):
            return Cell("pad", f"pad{tap}")
        element = (*index[: spatial[0]], *positions, *index[spatial[-1] + 1 :])
        return Cell(brief(typical_part(source, kind.shape, element, kind.dtype).item()), tap.strip())

    def plane(*depth: int) -> Grid:
        columns = axes[-1].shown()
        rows = [(row,) for row in axes[-2].shown()] if len(axes) > 1 else [()]
        return Grid(
            f"Depth {depth[0]}" if depth else "",
            [_label(column) for column in columns],
            [(_label(*row), [cell(*depth, *row, column) for column in columns]) for row in rows],
        )

    depths = axes[0].taps if len(axes) == 3 else range(0)
    first_real = next((i for i, depth in enumerate(depths) if depth >= 0), 0)
    planes = [plane(depths[i]) for i in around(first_real, range(len(depths)), PLANES)] or [plane()]
    data, padded = math.prod(a.taps_in(a.data) for a in axes), math.prod(a.taps_in(a.padded) for a in axes)
    size = math.prod(len(a.taps) for a in axes)
    return WindowFigure(planes, max(0, len(depths) - PLANES), data, padded - data, size - padded)


def spatial_axes(layout: str) -> list[int]:
    return [axis for axis, letter in enumerate(layout) if letter in "DHW"]


def _label(position: int | None = 0) -> object:
    return SKIPPED if position is None else position
