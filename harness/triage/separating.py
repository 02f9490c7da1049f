"""Finds the trigger that tells failing cases from passing ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from ...graph.case import Case
from ...graph.facts import Value, facts
from ...graph.ops import OPS
from ..runs.records import Condition, Trigger
from .triggers import KERNEL, is_about_values, meets, name_of

Description = dict[str, Value]
_Value = int | frozenset[str] | None

_MODULI = (2, 4, 8, 16, 32, 64)  # the widths of vectors and tiles
_ALIKE_WORDS = ({"nan", "inf", "-inf"}, {"lowest", "highest"})  # a fault may take any of them
NEARLY_ALL = 0.8
_FREE = structs.asdict(Condition())


def described(case: Case, with_inputs: bool) -> Description:
    """The facts that an explanation may use. Those of the inputs count only for a fault that needs no op."""
    return {
        key: value
        for key, value in facts(case).everything().items()
        if (with_inputs or not key.startswith("input.")) and name_of(key) != "lenient_result"
    }


def is_declared(key: str) -> bool:
    """Whether a case states the fact outright, as it does an attribute, a dtype or a hint."""
    if key.startswith("hints.") or name_of(key) in (*KERNEL, "to"):
        return True
    names = (
        (*op.attribute_types, *op.signature.entries, *(x.name for x in op.signature.operands))
        for op in OPS.values()
    )
    return any(name_of(key) in each for each in names)


def _remoteness(key: str) -> tuple[bool, ...]:
    """Of facts that tell the cases apart equally well, the most direct is named."""
    of_graph = key.startswith("graph.")
    return key.startswith("values."), "result" in key, is_about_values(key), not is_declared(key), of_graph


class _Clue(NamedTuple):
    """One condition that all the failing cases meet."""

    key: str
    condition: Condition
    excludes: int  # a bit for each passing case that does not meet it


def separating(failing: Sequence[Description], passing: Sequence[Description], support: int = 1) -> Trigger:
    """The failing cases' ops, and as few conditions as shut out all the passing cases that can be.

    Among so many facts, some will fit a few cases by chance. So one that is not declared must account for
    `support` cases, and an upper bound or a remainder for nearly all that nothing else does.
    """
    keys = sorted(dict.fromkeys(key for found in (failing[0], *passing) for key in found), key=_remoteness)
    clues = [clue for key in keys for clue in _clues(key, failing, passing)]
    declared = set(filter(is_declared, keys))
    # An op's own words stay even where a finer fact implies them, as overhang implies rounding=ceil.
    words = [x for x in clues if x.condition.among and x.key in declared and not x.key.startswith("hints.")]
    words = [clue for clue in words if name_of(clue.key) == "op" or _own_share(clue, words)]
    chosen: list[_Clue] = []

    def is_worthwhile(clue: _Clue) -> bool:
        least = 1 if clue.key in declared and _is_plain(clue) else support
        if not _is_plain(clue):
            left = (
                len(passing) - _excluded([other for other in words + chosen if other is not clue]).bit_count()
            )
            least = max(least, 2, round(NEARLY_ALL * left))
        return _own_share(clue, words + chosen) >= least

    for offered in (list(filter(_is_plain, clues)), clues):
        while worthwhile := [clue for clue in offered if clue not in chosen and is_worthwhile(clue)]:
            chosen.append(max(worthwhile, key=lambda clue: _own_share(clue, words + chosen)))
    for clue in sorted(chosen, key=clues.index, reverse=True):
        if _own_share(clue, words + chosen) < (1 if clue.key in declared else support):
            chosen.remove(clue)
    trigger: Trigger = {}
    for key, condition, _ in words + sorted(chosen, key=clues.index):
        stated = {name: value for name, value in structs.asdict(condition).items() if value != _FREE[name]}
        trigger[key] = structs.replace(trigger.get(key, condition), **stated)
    return trigger


def _is_plain(clue: _Clue) -> bool:
    return clue.condition.most is None and clue.condition.modulus == 1


def _excluded(clues: Sequence[_Clue]) -> int:
    bits = 0
    for clue in clues:
        bits |= clue.excludes
    return bits


def _own_share(clue: _Clue, among: Sequence[_Clue]) -> int:
    """How many passing cases only this clue shuts out."""
    return (clue.excludes & ~_excluded([other for other in among if other is not clue])).bit_count()


def _clues(key: str, failing: Sequence[Description], passing: Sequence[Description]) -> Iterator[_Clue]:
    cases_by_value: dict[_Value, int] = {}
    for position, found in enumerate(passing):
        value = _frozen(found.get(key))
        cases_by_value[value] = cases_by_value.get(value, 0) | 1 << position
    values = {_frozen(found.get(key)) for found in failing}
    if any(isinstance(value, frozenset) for value in (*values, *cases_by_value)):
        conditions = _of_words(
            key, [value if isinstance(value, frozenset) else frozenset() for value in values]
        )
    else:
        conditions = _of_numbers(
            *({x if isinstance(x, int) else 0 for x in side} for side in (values, cases_by_value))
        )
    for condition in conditions:
        if key.startswith("graph.") and condition.most is not None:
            continue  # more graph can mask a fault, as in maximum(x, x), but it mends no kernel
        yield _Clue(
            key, condition, sum(bits for x, bits in cases_by_value.items() if not meets(condition, x))
        )


def _of_words(key: str, failing: list[frozenset[str]]) -> Iterator[Condition]:
    everything, shared = frozenset().union(*failing), frozenset.intersection(*failing)
    if name_of(key) == "result":
        shared -= {"positive"}  # nearly all are, and one of zero only masks a fault
    lists = [{word} for word in sorted(shared)]
    if not shared or name_of(key) == "op":
        lists = [set(everything)] if is_declared(key) else [alike & everything for alike in _ALIKE_WORDS]
    return (Condition(among=tuple(sorted(words))) for words in lists if all(words & own for own in failing))


def _of_numbers(failing: set[int], passing: set[int]) -> Iterator[Condition]:
    least, most = min(failing), max(failing)
    yield Condition(least=least)
    above = {number for number in passing if number > most}
    if most == 0 or (len(above) > 1 and most + 1 in above):
        yield Condition(least=least, most=most)
    gaps = {number for number in passing if least < number < most} - failing
    for modulus in _MODULI if gaps and least else ():
        remainders, absent = ({number % modulus for number in side} for side in (failing, gaps))
        if remainders.isdisjoint(absent) and (len(remainders) == 1 or absent == {0}):
            kept = (
                remainders if len(remainders) == 1 else range(1, modulus)
            )  # a tail of one length, or of any
            yield Condition(least=least, modulus=modulus, remainders=tuple(kept))
            return


def _frozen(value: Value | None) -> _Value:
    return frozenset(value) if isinstance(value, set) else value
