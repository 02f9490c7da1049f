"""How a definition's hooks describe a change to a node, for the reducer to carry through the graph."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InvalidCase
from ..tensor import Array, Shape

if TYPE_CHECKING:
    from .node import Node

Picks = Mapping[int, Array]  # for some axes of a tensor, the old position of each new one
Order = tuple[int | None, ...]  # for each axis of a tensor, the old axis; None for a new one of extent 1


class Edit(NamedTuple):
    node: "Node"
    picks: Sequence[Picks] = ()  # for the first few operands
    order: Order | None = None  # for every tensor that has the rank of the node's main operand


Variants = Iterator[
    Callable[[], Edit]
]  # made only when they are called, since a search picks one of hundreds


def span(count: int, extent: int, start: int = 0) -> Array:
    """A run of positions, which wraps around if the axis is to grow."""
    if count < 1:
        raise InvalidCase("an axis needs an extent of 1 or more")
    return np.arange(start, start + count) % extent


def picks_for(new: Shape, old: Shape) -> Picks:
    return {axis: span(n, was) for axis, (n, was) in enumerate(zip(new, old, strict=True)) if n != was}
