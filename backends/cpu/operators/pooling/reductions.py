"""The arithmetic of each kind of pool."""

import math
from collections.abc import Callable

from ...simd.values import Value, bits_of
from ...simd.views import View


def neutral(kind: str, element: str) -> float:
    if kind != "max":
        return 0
    return -math.inf if element.startswith("float") else -(1 << bits_of(element) - 1)


def term(kind: str, source: View, offset: Value, lanes: int) -> Value:
    unscaled = source._replace(scale=source.scale.like(1))  # codes are scaled once, when they are stored
    elements = unscaled.load(offset, lanes)
    return elements * elements if kind == "l2" else elements


def merge(kind: str, total: Value, part: Value) -> Value:
    return part.maximum(total) if kind == "max" else total + part


def finish(kind: str, total: Value, share: Callable[[], Value]) -> Value:
    """`share` gives the reciprocal of the divisor, and is not called for a maximum."""
    if kind == "max":
        return total
    mean = total * share()
    return mean.math("sqrt") if kind == "l2" else mean


def reciprocal(count: Value) -> Value:
    return count.constant(1, "float32") / count
