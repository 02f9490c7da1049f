"""Nodes and operand types that fit an op's definition, for a generator to build on."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeVar

from ..tensor import QUANTIZED, DType, Quant, Shape, TensorType
from .attributes import Choices
from .node import Node
from .signature import FREE, Axes

T = TypeVar("T")


def main_shape(definition: type[Node], rank: int, extent: Callable[[], int]) -> Shape:
    """A shape that the op's main operand may have, for a rank in `signature.ranks()`."""
    signature, known = definition.signature, dict[str, Shape]()
    main = signature.operands[signature.main]
    spare = rank - main.least_rank
    for entry in reversed(main.axes):
        if entry.name not in known:
            known[entry.name] = tuple([extent() for _ in range(spare if entry.is_run else 1)])
            spare *= not entry.is_run
    return tuple([n for entry in main.axes for n in known[entry.name]])


def drawn(
    definition: type[Node], choices: Choices, x: TensorType, extent: Callable[[], int]
) -> tuple[dict[str, Any], list[TensorType]]:
    """Attributes, and the types of all the operands, of a node whose main operand has type `x`.

    `extent` draws each extent that x leaves open. The rank of x must be in `signature.ranks()`.
    """
    signature, attributes = definition.signature, definition.drawn_attributes(choices, x)
    main = signature.operands[signature.main]
    parts = main.parts(x.shape, attributes.get(definition.split_attribute), {})
    known = {entry.name: part for entry, part in zip(main.axes, parts, strict=True)}
    dtypes: dict[str, Any] = {name: choices.pick(v) for name, v in signature.dtypes.items() if name != "T"}

    def part(entry: Axes) -> Shape:
        if entry.name == FREE or entry.name not in known:
            known[entry.name] = tuple([extent() for _ in range(choices.integer(0, 2) if entry.is_run else 1)])
        full = known[entry.name]
        if not (entry.broadcasts and choices.chance(0.4)):
            return full
        other = [(extent() if n == 1 else 1) if choices.chance(0.4) else n for n in full]
        known[entry.name] = tuple(map(max, full, other))
        return tuple(other[choices.integer(0, len(full)) :])

    types = []
    most = len(signature.operands) + 3 * signature.is_variadic
    for slot, operand in enumerate(signature.slots(choices.integer(signature.least, most))):
        dtype = x.dtype if operand.dtype == "T" else dtypes.get(operand.dtype, operand.dtype)
        quant = x.quant if dtype == x.dtype else Quant(1, 0) if dtype in QUANTIZED else None
        shape = x.shape if slot == signature.main else tuple([n for e in operand.axes for n in part(e)])
        types.append(TensorType(dtype, shape, quant))
    return attributes, types


class _Fullest:
    """Choices that take every operand, and the plainest of the rest."""

    def integer(self, least: int, greatest: int, /) -> int:
        return greatest

    def pick(self, options: Sequence[T], /) -> T:
        return options[0]

    def chance(self, probability: float, /) -> bool:
        return False


def example(definition: type[Node], op: str, dtype: DType) -> tuple[Node, list[TensorType]]:
    """One node of the op with its operands' types, in which different labels have different extents."""
    extent, ranks = count(2).__next__, definition.signature.ranks()
    shape = main_shape(definition, ranks[:3][-1], extent)
    x = TensorType(dtype, shape, Quant(1, 0) if dtype in QUANTIZED else None)
    attributes, types = drawn(definition, _Fullest(), x, extent)
    inputs = tuple(f"x{slot}" for slot in range(len(types)))
    return definition(name="y", op=op, inputs=inputs, **attributes).resolve(*types)[0], types
