"""Hypothesis as the source of the generator's choices."""

from collections.abc import Callable
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np
from hypothesis import strategies as st

from .choices import Choices
from .simplifying import EDITS

T = TypeVar("T")
_EVEN = 256  # Hypothesis draws from a range of this size evenly, and favours the low end of a larger one


class DrawnChoices(Choices):
    def __init__(self, data: Any) -> None:
        self._data, self._labels = data, count(1)

    def integer(self, least: int, greatest: int) -> int:
        size = greatest - least + 1
        if size <= _EVEN:
            return least + int(self._data.draw_integer(0, size - 1))
        fraction = self.integer(0, _EVEN - 1) * _EVEN + self.integer(0, _EVEN - 1)
        return least + fraction * size // _EVEN**2

    def chance(self, probability: float) -> bool:
        return bool(self._data.draw_boolean(probability))

    def keeps(self) -> bool:
        return self.chance(0.9999)

    def value_edits(self) -> bytes:
        return self.together(lambda: bytes(self._data.draw_bytes(EDITS, EDITS)))

    def bulk(self) -> np.random.Generator:
        return np.random.default_rng(self.integer(0, 2**16 - 1))

    def together(self, make: Callable[[], T]) -> T:
        self._data.start_span(next(self._labels))
        made = make()
        self._data.stop_span()
        return made


class Drawn(st.SearchStrategy[T], Generic[T]):
    """Where two draws share a label, as those of `st.composite` do, Hypothesis follows each new example with
    five near copies of it. So this asks for its choices directly, and labels no two units alike.
    """

    def __init__(self, make: Callable[[Choices], T]) -> None:
        super().__init__()
        self._make = make

    def __repr__(self) -> str:
        return f"{self._make.__qualname__.partition('.')[0]}(...)"

    def do_draw(self, data: Any) -> T:
        return self._make(DrawnChoices(data))
