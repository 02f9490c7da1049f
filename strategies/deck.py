"""Steering toward what has not been covered yet."""

import random
from typing import Generic, TypeVar

T = TypeVar("T")


class Deck(Generic[T]):
    """Deals every card once, in a seeded order, before any comes again."""

    def __init__(self, cards: list[T]) -> None:
        self.cards = cards
        self._shuffle_of: tuple[int, int] | None = None
        self._shuffled: list[T] = []

    def deal(self, seed: int, index: int) -> T:
        round_, position = divmod(index, len(self.cards))
        if self._shuffle_of != (seed, round_):
            self._shuffle_of = seed, round_
            self._shuffled = random.Random(f"{seed}/deck/{round_}").sample(self.cards, len(self.cards))
        return self._shuffled[position]
