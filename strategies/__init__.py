"""Hypothesis strategies for shapes, layouts, windows, values, graphs and cases."""

from .execution import execution_windows
from .public import broadcastable_shapes, cases, graphs, layouts, quants, reshapes, shapes, values, windows

__all__ = [
    "broadcastable_shapes",
    "cases",
    "execution_windows",
    "graphs",
    "layouts",
    "quants",
    "reshapes",
    "shapes",
    "values",
    "windows",
]
