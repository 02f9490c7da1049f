"""Single elements and their accepted ranges, in words."""

import math

import numpy as np

from ...graph.reference import Indices, Range
from ...graph.tensor import Array, Shape
from ...graph.text import number_text, printable


def first_index(mask: Array) -> Shape:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def element_text(name: str, index: Shape) -> str:
    return printable(name) + (f"[{','.join(map(str, index))}]" if index else "")


def range_text(accepted: Range, index: Shape) -> str:
    if isinstance(accepted, Indices):
        choices = accepted.taps[index][accepted.right[index]].tolist()
        return " or ".join(map(str, choices[:8])) + (" or …" if len(choices) > 8 else "")
    low, high = float(accepted.low[index]) + 0.0, float(accepted.high[index]) + 0.0
    if math.isnan(low):
        return "nan"
    joint = " or " if accepted.poles is not None and accepted.poles[index] else " to "
    text = number_text(low) if low == high else number_text(low) + joint + number_text(high)
    return text + (" or nan" if accepted.nan is not None and accepted.nan[index] else "")
