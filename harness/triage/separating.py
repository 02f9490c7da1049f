"""Finds the trigger that tells failing cases from passing ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from ...graph.case import Case
from ...graph.facts import Value, facts
from ...graph.ops import OPS
from ..runs.records import Condition, Trigger
from .triggers import KERNEL, is_about_values, meets, name_of

_MODULI = (2, 4, 8, 16, 32, 64)  # the widths of vectors and tiles
_Value = int | frozenset[str] | None


Description = dict[str, Value]


def described(case: Case) -> Description:
    """The facts that an explanation may use. Those of the inputs count only for a fault that needs no op."""
    found = facts(case).everything()
    has_ops = any(node.inputs for node in case.graph.nodes)
    return {key: value for key, value in found.items() if not (has_ops and key.startswith("input."))}


class _Clue(NamedTuple):
    """One condition that all the failing cases meet."""

    key: str
    condition: Condition
    excludes: int  # a bit for each passing case that does not meet it
    is_weak: bool  # an upper bound or a remainder, which a few cases would fit by chance


def separating(failing: Sequence[Description], passing: Sequence[Description], weak: bool = True) -> Trigger:
    """The failing cases' ops, and as few conditions as shut out all the passing cases that can be.

    Without `weak`, it has no upper bounds or remainders.
    """
    keys = sorted(dict.fromkeys(key for found in (failing[0], *passing) for key in found), key=rank)
    clues = [clue for key in keys for clue in _clues(key, failing, passing) if weak or not clue.is_weak]
    # An op's own words stay even where a finer fact implies them, as overhang implies rounding=ceil.
    words = [clue for clue in clues if clue.condition.among and not rank(clue.key)]
    words = [clue for clue in words if name_of(clue.key) == "op" or _excludes_alone(clue, words)]
    chosen: list[_Clue] = []
    for offered in ([clue for clue in clues if not clue.is_weak], clues):
        while best := _best(offered, _excluded(words + chosen)):
            chosen.append(best)
    for clue in sorted(chosen, key=clues.index, reverse=True):
        if not _excludes_alone(clue, words + chosen):
            chosen.remove(clue)
    trigger: Trigger = {}
    for key, condition, *_ in words + sorted(chosen, key=clues.index):
        stated = {name: value for name, value in structs.asdict(condition).items() if value != _FREE[name]}
        trigger[key] = structs.replace(trigger.get(key, condition), **stated)
    return trigger


_FREE = structs.asdict(Condition())


def rank(key: str) -> int:
    """Of facts that tell the cases apart equally well, the most direct is named: 0 is what an op declares."""
    if is_about_values(key):
        return 4 if key.startswith("values.") else 3 if "result" in key else 2
    declared = (name for op in OPS.values() for name in (*op.attribute_types, *op.signature.entries))
    return 0 if name_of(key) in (*KERNEL, *declared) else 1


def _excluded(clues: Sequence[_Clue]) -> int:
    bits = 0
    for clue in clues:
        bits |= clue.excludes
    return bits


def _excludes_alone(clue: _Clue, among: Sequence[_Clue]) -> bool:
    return bool(clue.excludes & ~_excluded([other for other in among if other is not clue]))


def _best(clues: Sequence[_Clue], excluded: int) -> _Clue | None:
    gains = [((clue.excludes & ~excluded).bit_count(), clue) for clue in clues]
    worthwhile = [(gain, clue) for gain, clue in gains if gain > clue.is_weak]
    return max(worthwhile, key=lambda pair: pair[0])[1] if worthwhile else None


def _clues(key: str, failing: Sequence[Description], passing: Sequence[Description]) -> Iterator[_Clue]:
    cases_by_value: dict[_Value, int] = {}
    for position, found in enumerate(passing):
        value = _frozen(found.get(key))
        cases_by_value[value] = cases_by_value.get(value, 0) | 1 << position
    values = {_frozen(found.get(key)) for found in failing}
    for condition, is_weak in _conditions(values, cases_by_value):
        excludes = sum(bits for value, bits in cases_by_value.items() if not meets(condition, value))
        yield _Clue(key, condition, excludes, is_weak)


def _conditions(failing: set[_Value], passing: dict[_Value, int]) -> Iterator[tuple[Condition, bool]]:
    if any(isinstance(value, frozenset) for value in (*failing, *passing)):
        if None not in failing:
            yield Condition(among=_telling_words(failing, passing)), False
        return
    numbers, others = (
        {value if isinstance(value, int) else 0 for value in side} for side in (failing, passing)
    )
    least, most = min(numbers), max(numbers)
    yield Condition(least=least), False
    if most == 0 or sum(other > most for other in others) > 1:
        yield Condition(most=most), True
    if gaps := {other for other in others if least < other < most} - numbers:
        for modulus in _MODULI:
            remainders, absent = ({number % modulus for number in side} for side in (numbers, gaps))
            if remainders.isdisjoint(absent):
                if len(absent) < len(remainders):  # a tail of any length
                    remainders = set(range(modulus)) - absent
                yield Condition(least=least, modulus=modulus, remainders=tuple(sorted(remainders))), True
                break


def _telling_words(failing: set[_Value], passing: dict[_Value, int]) -> tuple[str, ...]:
    """Of each failing case's words, the one that the fewest passing cases have."""
    counts: Counter[str] = Counter()
    for value, bits in passing.items():
        counts.update(dict.fromkeys(value if isinstance(value, frozenset) else (), bits.bit_count()))
    sets = [value for value in failing if isinstance(value, frozenset)]
    shared = Counter(word for words in sets for word in words)
    return tuple(sorted({min(words, key=lambda word: (counts[word], -shared[word], word)) for words in sets}))


def _frozen(value: int | set[str] | None) -> _Value:
    return frozenset(value) if isinstance(value, set) else value
