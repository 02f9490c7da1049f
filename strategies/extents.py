"""Shapes. Wish faults sit at extents of 1 and around the widths of vectors and tiles."""

import math
from bisect import bisect_right
from operator import floordiv

from ..graph.tensor import Shape
from .choices import Choices

BOUNDARIES = sorted(
    {2**power + step for power in range(3, 17) for step in (-1, 0, 1)} | {6, 12, 18, 24, 34, 40, 48, 96}
)
RANKS = (0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6)
LARGE = 1024  # a budget past this is there to be used up


def extent(choices: Choices, cap: int) -> int:
    style = choices.integer(0, 9)
    if style < 7 or cap < BOUNDARIES[0]:
        return min(cap, choices.pick((1, 1, 2, 2, 2, 3, 3, 4, 5)))
    if style < 9:
        return BOUNDARIES[choices.integer(0, bisect_right(BOUNDARIES, min(cap, 257)) - 1)]
    return choices.log_uniform(BOUNDARIES[0], cap)


def wide(choices: Choices, cap: int) -> int:
    """An amount past those of real models, where a fixed buffer or a narrow field runs out."""
    near = BOUNDARIES[: bisect_right(BOUNDARIES, min(cap, 257))]
    if near and choices.chance(0.5):
        return choices.pick(near)
    return choices.log_uniform(min(5, cap), min(cap, 300))


def shape(choices: Choices, least: Shape, budget: int) -> Shape:
    """A shape of at most `budget` elements that is nowhere smaller than `least`, if the budget allows."""
    extents = list(least) if math.prod(least) <= budget else [1] * len(least)
    if not extents:
        return ()
    if budget <= LARGE and choices.chance(0.15):  # with equal extents, a mix-up of axes keeps the shape
        side = choices.pick((2, 2, 3, 3, 4))
        for axis in reversed(range(len(extents))):
            if extents[axis] < side and math.prod(extents) // extents[axis] * side <= budget:
                extents[axis] = choices.pick((side, side, side, extents[axis]))
        return tuple(extents)
    # The axis served first has the most room. Most often that is the innermost, which vector loops run along.
    first = choices.integer(0, len(extents) - 1) if choices.chance(0.5) else 0
    order = [-1 - (first + step) % len(extents) for step in range(len(extents))]
    tiled = order[:2] if budget >= 100 and choices.chance(0.2) else []  # blocked loops have a tail in each
    for axis in order:
        cap = budget // (math.prod(extents) // extents[axis])
        if axis in tiled:
            side = cap if axis == tiled[-1] else math.isqrt(cap)
            extents[axis] = max(extents[axis], choices.integer(min(side, 40) // 2, min(side, 40)))
        else:
            extents[axis] = min(cap, extents[axis] - 1 + extent(choices, cap))
    if budget > LARGE and choices.chance(0.9):
        _fill(choices, extents, budget)
    return tuple(extents)


def _fill(choices: Choices, extents: list[int], budget: int) -> None:
    """Grow one axis or several until most of the budget is used."""
    axes = choices.permutation(len(extents))[: choices.integer(1, len(extents))]
    for left, axis in zip(range(len(axes), 0, -1), axes, strict=True):
        room = int(extents[axis] * (budget / math.prod(extents)) ** (1 / left))
        boundaries = [n for n in BOUNDARIES if room // 2 < n <= room]
        if boundaries and choices.chance(0.4):
            extents[axis] = choices.pick(boundaries)
        else:
            extents[axis] = choices.integer(max(extents[axis], room - room // 3), max(extents[axis], room))


def feature_map(choices: Choices, elements: int) -> Shape:
    """Channels, height and width as in a layer of a real network, with just over `elements` in all."""
    channels = choices.pick((8, 16, 17, 24, 32, 35, 64, 128))
    height = math.isqrt(elements // channels) + choices.integer(-2, 2)
    extents = channels, height, elements // (channels * height) + 2
    # A shrinker may halve each, again and again.
    return tuple([max(1, n >> sum([not choices.keeps() for _ in range(7)])) for n in extents])


def reshaped(choices: Choices, source: Shape, ranks: tuple[int, ...] = RANKS) -> Shape:
    """A shape with the same number of elements."""
    size, rank = math.prod(source), choices.pick(ranks)
    if size == 1 and 0 in ranks and (rank == 0 or choices.chance(0.4)):
        return ()
    extents, factors = [1] * max(rank, 1), [n for n in source if n > 1]
    if choices.chance(0.4):  # the same long axes with axes of 1 in other places, as before a broadcast
        places = sorted(choices.permutation(len(extents))[: len(factors)]) + [-1] * len(factors)
    else:
        divisors = [math.gcd(n, choices.pick((1, 2, 3, 4, 30, 77))) for n in factors]
        factors = [*divisors, *map(floordiv, factors, divisors)]
        places = [choices.integer(0, len(extents) - 1) for _ in factors]
    for place, factor in zip(places, factors, strict=False):
        extents[place] *= factor
    return tuple(extents)


def stretched(choices: Choices, source: Shape, budget: int, rank: int) -> Shape:
    """A shape that `source` broadcasts to. It gains no axis past `rank`."""
    extents = [1] * min(choices.pick((0, 0, 1, 1, 2, 3)), rank - len(source)) + list(source)
    for axis in reversed(range(len(extents))):
        if extents[axis] == 1 and choices.chance(0.7):
            cap = max(1, budget // math.prod(extents))
            # Equal extents let one axis pass for another.
            alike = [n for n in source if 1 < n <= cap] if choices.chance(0.5) else ()
            extents[axis] = choices.pick(alike) if alike else extent(choices, cap)
    return tuple(extents)


def squeezed(choices: Choices, target: Shape) -> Shape:
    """A shape that broadcasts to `target`."""
    dropped = choices.integer(0, len(target)) if choices.chance(0.45) else 0
    ones = 0.85 if choices.chance(0.3) else 0.35  # a bias or a scale varies along one axis at most
    return tuple([1 if choices.chance(ones) else n for n in target[dropped:]])


def partner(choices: Choices, other: Shape, budget: int, rank: int) -> Shape:
    """A shape that is likely to broadcast with `other`."""
    style = choices.integer(0, 9)
    if style < 3:
        return other
    if style < 5:
        return squeezed(choices, other)
    if style < 6:  # a bias, the commonest broadcast of all
        return other[-1:]
    if style < 7:  # if its first axes also fit its last, aligning them at the wrong end raises no error
        return other[: choices.integer(1, max(1, len(other) - 1))]
    return tuple([1 if choices.chance(0.25) else n for n in stretched(choices, other, budget, rank)])
