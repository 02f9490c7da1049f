"""An op of two operands, with a single notable number as one of them.

Libraries keep a kernel for a scalar operand, and compilers rewrite by its value. Chance alone would seldom
bring one op, one dtype and one such value together, so they are dealt in turn.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ..graph import ops
from ..graph.tensor import FLOATS, DType
from . import data, extents
from .builder import Builder

_OPS = (*ops.Arithmetic.ops, *ops.Comparison.ops, *ops.Prelu.ops)
_LEAST_ELEMENTS = 24  # of the other operand, so that it holds most kinds of value


class ByScalar(NamedTuple):
    op: str
    dtype: DType
    value: float | None  # None for a real 0, whatever its code


def every_scalar(table: Mapping[str, tuple[DType, ...]]) -> list[ByScalar]:
    return [
        ByScalar(op, dtype, value)
        for op in _OPS
        for dtype in table.get(op, ())
        if dtype != "bool"
        for value in _values(dtype)
    ]


def _values(dtype: DType) -> list[float | None]:
    distinct = {repr(float(value)): value for value in data.special_values(dtype)}  # -0.0 equals 0.0
    return [*distinct.values(), *((0.5, 2) if dtype in FLOATS else (None,))]


def add_by_scalar(b: Builder, card: ByScalar) -> None:
    """It is the second operand, and now and then also the first of a second node."""
    choices, (op, dtype, value) = b.choices, card
    shape = extents.shape(choices, (1,) * choices.pick((0, 1, 2, 3)) + (_LEAST_ELEMENTS,), min(b.cap, 96))
    kind = b.new_type(dtype, shape)
    x = b.fresh(kind, "assorted")
    lone = b.new_type(dtype, (1,) * choices.pick((0, 0, 1, len(shape))), kind.quant)
    zero = lone.quant.zero_point if lone.quant else 0
    scalar = b.leaf(lone, data.filled(lone, zero if value is None else value), choices.chance(0.5))
    b.add(op, x, scalar)
    if b.room and choices.chance(0.5):
        b.add(op, scalar, x)
