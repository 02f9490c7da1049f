"""Pairs of faults, the second inside the first one's condition, written without sight of how known findings
are recognized."""

from . import elementwise, moving, windows
from .nesting import PAIRS, Pair

__all__ = ["PAIRS", "Pair", "elementwise", "moving", "windows"]
