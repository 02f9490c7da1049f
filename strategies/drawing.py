"""Hypothesis as the source of the generator's choices, which it then shrinks."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Generic

import numpy as np
from hypothesis import strategies as st

from ..graph.case import Case
from ..graph.ops import Constant
from ..graph.tensor import Tensor
from .choices import Choices, T
from .data import filled

_EVEN = 256  # Hypothesis draws from a range of this size evenly, and favours the low end of a larger one
_EDITS = 32


class DrawnChoices(Choices):
    def __init__(self, data: Any) -> None:
        self._data, self._labels, self._dropped = data, count(1), set[str]()

    def integer(self, least: int, greatest: int) -> int:
        if (size := greatest - least + 1) <= _EVEN:
            return least + int(self._data.draw_integer(0, size - 1))
        return least + (self.integer(0, _EVEN - 1) * _EVEN + self.integer(0, _EVEN - 1)) * size // _EVEN**2

    def chance(self, probability: float) -> bool:
        return bool(self._data.draw_boolean(probability))

    def pick(self, options: Sequence[T], *_: int, **__: int) -> T:
        return options[self.integer(0, len(options) - 1)]

    in_turn = pick

    def every(self, period: int) -> bool:
        return self.chance(1 / period)

    @property
    def bulk(self) -> np.random.Generator:
        """A new one each time, so that a tensor keeps its values when another one goes."""
        return np.random.default_rng(self.integer(0, _EVEN**2 - 1))

    def together(self, make: Callable[[], T]) -> T:
        self._data.start_span(next(self._labels))
        made = make()
        self._data.stop_span()
        return made

    def keeps(self, node: str = "") -> bool:
        if not (kept := self.chance(0.9999)):
            self._dropped.add(node)
        return kept

    def editor(self) -> Callable[[Tensor], Tensor]:
        """Each value has one of the edits, which makes it 0, 1 or whole, or nearly always leaves it alone.

        That goes by value and not by position, so what a failure needs is still spared when a shape shrinks.
        """
        edits = np.frombuffer(self.together(lambda: self._data.draw_bytes(_EDITS, _EDITS)), np.uint8)

        def edited(tensor: Tensor) -> Tensor:
            real = tensor.array.astype(np.float64)
            own = edits[real.view(np.uint64) % 1009 % _EDITS]
            values = np.choose(own, [0, 1, np.trunc(real), real], mode="clip")
            return Tensor(np.asarray(values, tensor.array.dtype), tensor.type.quant)

        return edited

    def simplified(self, make: Callable[[Choices], Case]) -> Case:
        """The case with an input for each dropped node, and its values edited. No other choice changes."""
        edited, case = self.editor(), make(self)
        graph, given = case.graph, case.tensors()
        kept = [node for node in graph.nodes if node.name not in self._dropped] or [graph.nodes[0]]
        names, read = {node.name for node in kept}, {name for node in kept for name in node.inputs}
        inputs = {
            name: edited(given.get(name) or Tensor(filled(kind, 1), kind.quant))
            for name, kind in graph.types.items()
            if name in read - names
        }
        outputs = [name for name in graph.outputs if name in names or name in given.keys() & read]
        outputs += [node.name for node in kept if node.name not in read and node.name not in outputs]
        kept = [x.replace(value=edited(x.value)) if isinstance(x, Constant) else x for x in kept]
        memory = {name: storage for name, storage in case.hints.memory.items() if name in inputs}
        return Case.of(inputs, kept, outputs, case.hints.replace(memory=memory))


class Drawn(st.SearchStrategy[T], Generic[T]):
    """Where two draws share a label, as those of `st.composite` do, Hypothesis follows each new example with
    five near copies of it. So this asks for its choices directly, and labels no two units alike.
    """

    def __init__(self, make: Callable[[DrawnChoices], T]) -> None:
        super().__init__()
        self._make = make

    def __repr__(self) -> str:
        return f"{self._make.__qualname__.partition('.')[0]}(...)"

    def do_draw(self, data: Any) -> T:
        return self._make(DrawnChoices(data))
