"""The source of every decision that generation makes.

The generator is written once, against `Choices`. Hypothesis supplies them in users' tests, where it also
shrinks them; a seeded stream supplies them in campaigns, which have a reducer of their own.
The first or least answer is always the simplest one.
"""

import random
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Choices:
    def integer(self, least: int, greatest: int) -> int:
        raise NotImplementedError

    def chance(self, probability: float) -> bool:
        raise NotImplementedError

    def bulk(self) -> np.random.Generator:
        """A source for tensor data, which is too much to draw element by element."""
        raise NotImplementedError

    def together(self, make: Callable[[], T]) -> T:
        """Mark the decisions of `make` as one unit, which a shrinker may simplify whole."""
        return make()

    def keeps(self) -> bool:
        """True, unless a shrinker is trying to do without what is asked about."""
        return True

    def value_edits(self) -> bytes:
        """How a shrinker wants the values changed. See `simplifying`."""
        return b""

    def every(self, period: int) -> bool:
        """True for one case in so many."""
        return self.chance(1 / period)

    def in_turn(self, options: Sequence[T], period: int = 1, nth: int = 0, of: int = 1) -> T:
        """In a campaign, no option comes again until all have come.

        One case in `period` asks, about `of` times, and this is its `nth` time.
        """
        return self.pick(options)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def log_uniform(self, least: int, greatest: int) -> int:
        """As likely between 10 and 20 as between 100 and 200."""
        return min(greatest, int(least * ((greatest + 1) / least) ** (self.integer(0, 1023) / 1023)))

    def permutation(self, count: int) -> tuple[int, ...]:
        left = list(range(count))
        return tuple([left.pop(self.integer(0, len(left) - 1)) for _ in range(count)])


class SeededChoices(Choices):
    """Those of case `index` of a campaign."""

    def __init__(self, seed: int, index: int = 0) -> None:
        self._seed, self._index = seed, index
        self._random = random.Random(f"{seed}/{index}").random

    def integer(self, least: int, greatest: int) -> int:
        return least + int(self._random() * (greatest - least + 1))

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def every(self, period: int) -> bool:
        return self._index % period == period - 1

    def in_turn(self, options: Sequence[T], period: int = 1, nth: int = 0, of: int = 1) -> T:
        lap, position = divmod(self._index // period * of + nth, len(options))
        return options[_shuffled(len(options), self._seed, lap)[position]]

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def bulk(self) -> np.random.Generator:
        return self._bulk

    @cached_property
    def _bulk(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self.integer(0, 2**52)))


@lru_cache(64)
def _shuffled(count: int, seed: int, lap: int) -> list[int]:
    return random.Random(f"{seed}/lap/{lap}").sample(range(count), count)
