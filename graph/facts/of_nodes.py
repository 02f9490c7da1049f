"""The facts that follow from any op's declarations."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

from ..ops import Attribute, Choice, Count, Fact, Flag, Geometry, Node, Quantization, Real
from ..ops.node import attribute_defaults
from ..ops.signature import ORDINALS
from ..tensor import Quant
from .site import Site

NOTABLE_VALUES = (0, 1, -1, 2, -2, 3, 0.5, -0.5)  # those that rewrites look for
_LENIENT = frozenset({"nan_in_minmax"})


def family(node: Node) -> str:
    return node.family or node.op


def _quants(at: Site) -> set[Quant]:
    return {kind.quant for kind in (*at.operands, at.result) if kind.quant}


def _scale_words(at: Site) -> list[str]:
    return [Real().described(quant.scale, at.result) for quant in at.operand_quants]


def _folded_operands(at: Site) -> list[str]:
    foldable = at.graph.foldable()
    return [slot for slot, name in zip(ORDINALS[:2], at.node.inputs, strict=False) if name in foldable]


_OF_ANY = (
    Fact("op", "", lambda at: at.node.op),
    Fact("dtype", "", lambda at: at.graph.dtype_of(at.node)),
    Fact("zero_point", "zero_point ≠ 0", lambda at: any(quant.zero_point for quant in _quants(at))),
    Fact("scale", "scale ≠ 1", lambda at: any(quant.scale != 1 for quant in _quants(at))),
    Fact("requantizes", "two different quants", lambda at: len(_quants(at)) > 1, feature="requantized"),
    Fact("operand_scale", "an operand's scale of {}", _scale_words),
    Fact("terms", "{} terms in each result", lambda at: at.node.work(*at.operands) // at.result.size, 2),
    Fact("lone", "a result of one element", lambda at: at.result.size == 1),
    Fact("folded", "operands that are all constant", lambda at: at.node.name in at.graph.foldable()),
    Fact("folded_operand", "a constant {} operand", _folded_operands),
    Fact(
        "result", "{} in the right result", lambda at: at.words(at.range(at.node.name), at.result), lazy=True
    ),
    Fact(
        *("lenient_result", "{} in the result where a maximum may skip NaN"),
        lambda at: at.words(at.range(at.node.name, _LENIENT), at.result),
        lazy=True,
    ),
)


def _of_operand(slot: int) -> Iterator[Fact]:
    def holds(at: Site) -> list[str]:
        return at.words(at.range(at.node.inputs[slot]), at.operands[slot]) if at.operands[slot:] else []

    def notable(at: Site) -> list[str]:
        own = at.range(at.node.inputs[slot]) if at.operands[slot:] and not at.operands[slot].quant else None
        return [f"{value:g}" for value in NOTABLE_VALUES if own and own.is_exact and (own.low == value).all()]

    def maker(at: Site) -> str | None:
        return (node.op if (node := at.maker(slot)) else "input") if at.operands[slot:] else None

    yield Fact(ORDINALS[slot], f"{{}} in the {ORDINALS[slot]} operand", holds, lazy=True)
    yield Fact(f"{ORDINALS[slot]}_is", f"a {ORDINALS[slot]} operand of {{}}", notable, lazy=True)
    yield Fact(f"{ORDINALS[slot]}_from", f"a {ORDINALS[slot]} operand from {{}}", maker)


def _of_optional(name: str, slot: int) -> Fact:
    return Fact(name, f"a {name}", lambda at: len(at.operands) > slot, feature=name)


def _of_dtype(name: str, slot: int) -> Fact:
    return Fact(f"{name}_dtype", "", lambda at: [kind.dtype for kind in at.operands[slot : slot + 1]])


def _of_label(name: str, is_run: bool) -> Fact:
    def extent(at: Site) -> int:
        extents = at.node.labels(*at.operands).extents([kind.shape for kind in at.operands])
        return math.prod([n for label, n in extents.items() if label[0] == name])

    return Fact(name, f"{{}} elements on the {name} axes" if is_run else "", extent, 2)


def _of_attribute(name: str, kind: Attribute, default: object) -> Fact:
    def measure(at: Site) -> int | str | Iterable[str] | None:
        value = getattr(at.node, name)
        if isinstance(kind, Real) and value == default:
            return "default"
        return kind.described(value, at.operands[at.node.signature.main])

    if isinstance(kind, Choice):  # the fact `dtype` is the operands'
        feature = {word: word for word in kind.words if word != default}
        return Fact("to" if name == "dtype" else name, "", measure, feature=feature)
    if isinstance(kind, Flag):
        return Fact(name, "", measure, feature={"false" if default is True else "true": name})
    if isinstance(kind, Count):
        return Fact(name, "", measure, kind.least + 1, feature=name)
    return Fact(name, f"{name}: {{}}" if isinstance(kind, Real) else "", measure)


@cache
def of_definition(definition: type[Node]) -> dict[str, Fact]:
    """All the facts of an op, by name. Those that it lists itself stand in for any of the same name."""
    signature, defaults, found = definition.signature, attribute_defaults(definition), list(_OF_ANY)

    def add(fact: Fact, role: str) -> None:
        """A definition may use a name that already has a meaning, such as `scale` or `axes`."""
        taken = any(fact.name == other.name for other in (*found, *Node.facts))
        found.append(fact._replace(name=f"{fact.name}_{role}") if taken else fact)

    for slot in range(len(ORDINALS) if signature.is_variadic else len(signature.operands)):
        found += _of_operand(slot)
    for slot, operand in enumerate(signature.operands):
        if operand.optional:
            add(_of_optional(operand.name, slot), "operand")
        if operand.dtype != "T" and operand.dtype in signature.dtypes:
            found.append(_of_dtype(operand.name, slot))
    if signature.is_variadic:
        found.append(Fact("operands", "{} operands", lambda at: len(at.operands), 2))
    for name, entry in signature.entries.items():
        if len(signature.entries) > 1 or not entry.is_run:  # one run is the whole tensor
            add(_of_label(name, entry.is_run), "extent")
    for name, kind in definition.attribute_types.items():
        if not isinstance(kind, Geometry | Quantization):
            add(_of_attribute(name, kind, defaults[name]), "attribute")
    return {fact.name: fact for fact in (*found, *definition.facts)}
