"""What a fact is, and those that several families of ops share. graph/facts.py gathers them for a case.

Known findings store the names of facts, so add to them and never change what one means.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..tensor import NUMPY_DTYPE, Shape

if TYPE_CHECKING:
    from ..facts import Site
    from .sliding import Padding

_CODES = 256
_REVERSED = str.maketrans("≥≤<>", "≤≥><")
_PLAIN_WORDS = {
    "lowest": "the lowest finite value",
    "highest": "the highest finite value",
    "negative": "a negative value",
    "positive": "a positive value",
    "below_one": "less than 1",
    "one": "1",
    "above_one": "more than 1",
}


class Fact(NamedTuple):
    """Something that can be said about a node or a case: a set of words, or a number.

    `measure` gives a number, a bool (the number 1 or 0), a word, several words, or None.
    """

    name: str
    # `{}` takes the words or the amount. A mapping has a phrase for some words. The default is `name={}`.
    wording: str | Mapping[str, str]
    measure: Callable[[Any], int | str | Iterable[str] | None]
    least: int = 1  # a smaller number is trivial, and is left out
    lazy: bool = False  # it takes the reference to work out
    # What coverage calls it: one name for a number, or a name for each of some words.
    feature: str | Mapping[str, str] = ""
    need: bool = False  # the reducer rids a case of it if it can, as it does of optional attributes

    def value(self, subject: Any) -> int | set[str] | None:
        value = self.measure(subject)
        if value is None or isinstance(value, int):
            return int(value) if value and value >= self.least else None
        return {value} if isinstance(value, str) else set(value) or None

    def worded(self, among: Sequence[str] = (), number: int = 1, relation: str = "≥") -> str:
        """A phrase for "one of these words", or else for "in this relation to the number"."""
        words = "|".join(among)
        if not isinstance(self.wording, str):
            return self.wording.get(words or f"{relation} {number}") or self._replace(wording="").worded(
                among, number, relation
            )
        if not self.wording:
            return f"{self.name}={words}" if among else f"{self.name} {relation} {number}"
        amount = " or ".join(_PLAIN_WORDS.get(word, word) for word in among) or f"{relation} {number}"
        reverse = relation.translate(_REVERSED)
        return self.wording.format(amount, number=number, relation=relation, reverse=reverse)


def either(name: str, true: str, false: str, test: Callable[[Any], bool | None], **more: Any) -> Fact:
    """A fact whose word is "true" or "false", so that a trigger can ask for either."""
    words = {True: "true", False: "false", None: None}
    return Fact(name, {"true": true, "false": false}, lambda at: words[test(at)], **more)


def exponent(number: float) -> int:
    """Magnitudes count in powers of two: the exact threshold of a fault is not worth the attempts."""
    return int(math.log2(min(max(number, 1), 2.0**1000)))


def _shapes(at: "Site") -> list[Shape]:
    return [kind.shape for kind in (*at.operands, at.result)]


SHAPES = (
    either("scalar", "rank 0", "a rank above 0", lambda at: not any(_shapes(at))),
    either("single", "a single element", "several elements", lambda at: at.result.size == 1),
    Fact("extent", "an extent {}", lambda at: max(max(shape, default=1) for shape in _shapes(at)), 2),
    Fact("axes", "{} axes longer than 1", lambda at: max(len(x) - x.count(1) for x in _shapes(at)), 2),
    Fact("rank", "", lambda at: max(map(len, _shapes(at))), 2),
    Fact("length", "an innermost extent {}", lambda at: math.prod(at.result.shape[-1:]), 2),
    Fact("elements", "a result of {} elements", lambda at: at.result.size, 2),
    Fact(
        "bytes", "a result of {} bytes", lambda at: at.result.size * NUMPY_DTYPE[at.result.dtype].itemsize, 8
    ),
)


def _is_symmetric(padding: "Padding") -> bool | None:
    return all(before == after for before, after in padding) if any(map(any, padding)) else None


PADDING = (
    Fact("padding", "", lambda at: max(map(max, at.node.padding), default=0), feature="padding"),
    either(
        *("symmetric", "symmetric padding", "asymmetric padding"),
        lambda at: _is_symmetric(at.node.padding),
        feature={"false": "asymmetric"},
    ),
)


def rescaling(
    real: Callable[["Site"], Any], scales: Callable[[Any, list[float]], list[float]]
) -> tuple[Fact, ...]:
    """Facts of an op that rounds to codes.

    `real` gives the range before that. `scales` gives, from the node and its operands' scales, those of the
    integers that a kernel rescales.
    """

    def steps(at: "Site") -> Any:
        sizes = real(at).magnitude / at.result.quant.scale if at.result.quant else np.zeros(0)
        return sizes[sizes > 0]

    def ratios(at: "Site") -> list[float]:
        if not (quant := at.result.quant):
            return [1]
        return [scale / quant.scale for scale in scales(at.node, [q.scale for q in at.operand_quants])]

    def is_between_codes(at: "Site") -> bool:
        sizes = steps(at)
        return bool((abs(sizes[sizes < _CODES] % 1 - 0.5) < 0.49).any())

    def most_steps(at: "Site") -> int | None:
        # With room for any zero point, so that a threshold of the kernel's is one of ours.
        return exponent(steps(at).max(initial=0) + _CODES) if at.result.quant else None

    return (
        Fact("steps", "a result {relation} 2^{number} output steps", most_steps, lazy=True),
        Fact(
            *("small_steps", "a result {reverse} 2^-{number} output steps"),
            lambda at: exponent(1 / steps(at).min(initial=1)),
            lazy=True,
        ),
        Fact("between_codes", "a result between two codes", is_between_codes, lazy=True),
        Fact("multiplier", "a ratio of scales {relation} 2^{number}", lambda at: exponent(max(ratios(at)))),
        Fact(
            *("small_multiplier", "a ratio of scales {reverse} 2^-{number}"),
            lambda at: exponent(1 / min(ratios(at))),
        ),
    )
