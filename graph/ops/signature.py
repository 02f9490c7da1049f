"""An op's operands and result, with a label on each axis.

    a: T[#batch, m, k], b: T[#batch, k, n], bias?: T[n] -> T[#batch, m, n]

Axes with one label have one extent. docs/defining-ops.md has the whole notation.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..errors import InvalidCase, UsageError
from ..limits import MAX_RANK
from ..tensor import DTYPES, DType, Shape

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
FREE = "_"

_TENSOR = re.compile(r"\s*(?:(\w+)([?+]?)\s*:)?\s*(\w+)\s*\[([^\[\]]*)\]\s*")
_AXIS = re.compile(r"\s*([*#]?)([^\W\d]\w*)(!?)\s*")

# The name, and the place in its run of axes, counted back from the end. None ties an axis to no other.
Label = tuple[str, int] | None


class InvalidDefinition(UsageError):
    """An op's definition lacks something, or contradicts itself."""


def broadcast_shape(first: Shape, *others: Shape) -> Shape:
    """NumPy's broadcasting rule."""
    result = first
    for other in others:
        if other == result:
            continue
        merged = []
        gap = len(result) - len(other)
        for a, b in zip((1,) * -gap + result, (1,) * gap + other, strict=True):
            if a != b and a != 1 and b != 1:
                raise InvalidCase(f"cannot broadcast {list(result)} with {list(other)}")
            merged.append(max(a, b))
        result = tuple(merged)
    return result


def run_of(name: str, rank: int) -> tuple[Label, ...]:
    return tuple([None if name == FREE else (name, place) for place in range(-rank, 0)])


class Labels(NamedTuple):
    """The label of every axis of one node.

    An element of the result reads its own position along each label that the result has, unless that label
    is `whole`. It may read all of any other axis.
    """

    operands: tuple[tuple[Label, ...], ...]
    result: tuple[Label, ...]
    whole: frozenset[str] = frozenset()

    def extents(self, shapes: Sequence[Shape]) -> dict[tuple[str, int], int]:
        pairs = (zip(*pair, strict=True) for pair in zip(self.operands, shapes, strict=True))
        return {label: extent for axes in pairs for label, extent in axes if label}

    def reduced(self, axes: Collection[int], keep: bool) -> "Labels":
        """With some axes of the result taken out, or with `keep` left as free axes."""
        marked = [None if axis in axes else label for axis, label in enumerate(self.result)]
        return self._replace(result=tuple([x for axis, x in enumerate(marked) if keep or axis not in axes]))


class Axes(NamedTuple):
    """One entry between the brackets."""

    name: str
    is_run: bool
    broadcasts: bool
    whole: bool


class Operand(NamedTuple):
    name: str
    dtype: str  # a variable or a dtype; for the result, perhaps an attribute that holds one
    axes: tuple[Axes, ...]
    optional: bool = False
    variadic: bool = False

    @property
    def least_rank(self) -> int:
        return sum(not entry.is_run for entry in self.axes)

    @property
    def runs(self) -> int:
        return len(self.axes) - self.least_rank

    def parts(self, shape: Shape, split: int | None, known: dict[str, Shape]) -> list[Shape]:
        """The shape cut into a part for each entry. The first of two runs ends at axis `split`."""
        parts, start, spare, runs = [], 0, len(shape) - self.least_rank, self.runs
        for entry in self.axes:
            length = 1
            if entry.is_run:
                runs -= 1
                ends = start + len(known[entry.name]) if entry.name in known else split or 0
                length = max(0, ends - start if runs else spare)
                spare -= length
            parts.append(shape[start : start + length])
            start += length
        if start != len(shape):
            needed = f"{self.least_rank}{' or more' * bool(self.runs)}" if self.runs < 2 else start
            raise InvalidCase(f"{self.name} needs rank {needed}, not shape {list(shape)}")
        return parts


class Signature:
    """Each keyword lists the dtypes of one variable. `T` is the dtype that the op is said to work on."""

    def __init__(self, text: str, **dtypes: Sequence[DType]) -> None:
        self.text, self.dtypes = text, {name: tuple(listed) for name, listed in dtypes.items()}
        before, arrow, after = text.partition("->")
        if not arrow:
            raise InvalidDefinition(f"the signature {text!r} needs '->' before its result")
        listed = re.split(r"(?<=\])\s*,", before) if before.strip() else []
        if len(listed) > len(ORDINALS):
            raise InvalidDefinition(f"the signature {text!r} has more than {len(ORDINALS)} operands")
        self.operands = tuple(map(self._parsed, listed, ORDINALS))
        self.result = self._parsed(after, "result")
        self.least = sum(not operand.optional for operand in self.operands)
        self.is_variadic = any(operand.variadic for operand in self.operands)
        self.main = next((slot for slot, x in enumerate(self.operands) if x.dtype == "T"), 0)
        self.is_uniform = all(operand.dtype == "T" for operand in self.operands)
        self.entries = {e.name: e for x in self.operands for e in x.axes if e.name != FREE}
        self.whole = frozenset(e.name for x in (*self.operands, self.result) for e in x.axes if e.whole)
        if problem := self._problem():
            raise InvalidDefinition(f"the signature {text!r} {problem}")

    def __repr__(self) -> str:
        return f"Signature({self.text!r})"

    def _parsed(self, text: str, unnamed: str) -> Operand:
        tensor = _TENSOR.fullmatch(text)
        entries = [_AXIS.fullmatch(x) for x in tensor[4].split(",")] if tensor and tensor[4].strip() else []
        if not tensor or None in entries:
            raise InvalidDefinition(f"{text.strip()!r} in a signature is not written like 'x: T[*batch, n]'")
        axes = tuple(Axes(e[2], bool(e[1]), e[1] == "#", bool(e[3])) for e in entries if e)
        return Operand(tensor[1] or unnamed, tensor[3], axes, tensor[2] == "?", tensor[2] == "+")

    def _problem(self) -> str | None:
        operands = self.operands
        if "T" not in self.dtypes or (operands and operands[self.main].dtype != "T"):
            return "needs an operand of dtype T, and the dtypes that T stands for"
        for name, listed in self.dtypes.items():
            if not listed or not set(listed) <= set(DTYPES):
                return f"needs some of {', '.join(DTYPES)} for {name}, not {list(listed)}"
        if stranger := next((x.dtype for x in operands if x.dtype not in (*self.dtypes, *DTYPES)), None):
            return f"does not say which dtypes {stranger} stands for"
        if len({operand.name for operand in operands}) < len(operands):
            return "gives two operands one name"
        if any(x.optional for x in operands[: max(self.least, self.main + 1)]):
            return "may have optional operands only at the end, and after one of dtype T"
        if any(x.variadic for x in operands[:-1]):
            return "may have a variadic operand only at the end"
        required = {entry.name for operand in operands[: self.least] for entry in operand.axes}
        for entry in self.result.axes:
            if entry.name not in (FREE, *required):
                return f"has {entry.name} in its result, but in no required operand"
        for entry in (e for x in (*operands, self.result) for e in x.axes if e.name != FREE):
            if entry.is_run != self.entries[entry.name].is_run:
                return f"uses {entry.name} both for one axis and for a run of them"
        if any(x.runs > max(1, min(2, operands[self.main].runs)) for x in operands):
            return "has more runs of axes in one operand than can be told apart"
        return None

    def slots(self, count: int) -> tuple[Operand, ...]:
        """The declaration of each of a node's operands."""
        return self.operands[:count] + self.operands[-1:] * (count - len(self.operands))

    def ranks(self) -> range:
        """Those that the main operand may have."""
        main = self.operands[self.main]
        return range(max(main.least_rank, main.runs - 1), (MAX_RANK if main.runs else main.least_rank) + 1)


@lru_cache(2**12)
def bound(signature: Signature, shapes: tuple[Shape, ...], split: int | None, free: int) -> Labels:
    """The labels for operands of these shapes, and a result with `free` axes that are tied to none."""
    slots, known = signature.slots(len(shapes)), dict[str, Shape]()
    parts = []
    for operand, shape in zip(slots, shapes, strict=True):
        parts.append(list(zip(operand.axes, operand.parts(shape, split, known), strict=True)))
        for entry, part in parts[-1]:
            if entry.broadcasts and entry.name in known:
                known[entry.name] = broadcast_shape(known[entry.name], part)
            elif entry.name != FREE and known.setdefault(entry.name, part) != part:
                wanted = f"{entry.name} = {list(known[entry.name])}"
                raise InvalidCase(f"{operand.name} needs {wanted}, but has shape {list(shape)}")

    def labelled(entry: Axes, part: Shape) -> list[Label]:
        labels = zip(run_of(entry.name, len(part)), part, strict=True)
        return [x if x and known[entry.name][x[1]] == extent else None for x, extent in labels]

    spare = free - sum(entry.name == FREE and not entry.is_run for entry in signature.result.axes)
    ranks = {name: len(part) for name, part in known.items()} | {FREE: spare}
    return Labels(
        tuple([tuple([x for pair in own for x in labelled(*pair)]) for own in parts]),
        tuple([x for e in signature.result.axes for x in run_of(e.name, ranks[e.name] if e.is_run else 1)]),
        signature.whole,
    )
