"""The source of every decision that generation makes. The first or least answer is always the simplest."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Choices:
    """The choices of case `index` of a campaign. In users' tests, `DrawnChoices` asks Hypothesis instead."""

    def __init__(self, seed: int | str, index: int = 0) -> None:
        self._seed, self._index = seed, index
        self._random = random.Random(f"{seed}/{index}").random

    def integer(self, least: int, greatest: int) -> int:
        return least + int(self._random() * (greatest - least + 1))

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def every(self, period: int) -> bool:
        """True for one case in so many."""
        return self._index % period == period - 1

    def in_turn(self, options: Sequence[T], period: int = 1, nth: int = 0, of: int = 1) -> T:
        """No option comes again until all have come. One case in `period` asks, about `of` times."""
        lap, position = divmod(self._index // period * of + nth, len(options))
        return options[_shuffled(len(options), self._seed, lap)[position]]

    @cached_property
    def bulk(self) -> np.random.Generator:
        """A source for tensor data, which is too much to draw element by element."""
        return np.random.Generator(np.random.PCG64(self.integer(0, 2**52)))

    def together(self, make: Callable[[], T]) -> T:
        """Mark the decisions of `make` as one unit, which a shrinker may simplify whole."""
        return make()

    def keeps(self, node: str = "") -> bool:
        """True, unless a shrinker is trying to do without the next step, or without the named node."""
        return True

    def log_uniform(self, least: int, greatest: int) -> int:
        """As likely between 10 and 20 as between 100 and 200."""
        return min(greatest, int(least * ((greatest + 1) / least) ** (self.integer(0, 1023) / 1023)))

    def permutation(self, count: int) -> tuple[int, ...]:
        left = list(range(count))
        return tuple([left.pop(self.integer(0, len(left) - 1)) for _ in range(count)])


@lru_cache(64)
def _shuffled(count: int, seed: int | str, lap: int) -> list[int]:
    return random.Random(f"{seed}/lap/{lap}").sample(range(count), count)
