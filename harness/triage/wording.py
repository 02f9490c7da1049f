"""Triggers and findings in words."""

from collections.abc import Iterable

from ...graph.case import Case
from ...graph.facts import fact_named
from ...graph.facts.of_cases import INFINITE_EXPONENT
from ...graph.ops import OPS
from ..runs.records import MALFORMED, Condition, Symptom, Trigger
from .triggers import KERNEL, name_of

_VERBS = {"error": "raises an error", "crash": "crashes", "hang": "hangs"}


def needs(trigger: Trigger) -> tuple[str, ...]:
    """What the title says already is left out: each family's one op, and the number of nodes."""
    families = [key.partition(".")[0] for key in trigger if name_of(key) == "op"]
    phrases = []
    for key, condition in trigger.items():
        family, _, name = key.partition(".")
        if (name, len(condition.among)) != ("op", 1) and (
            key != "graph.nodes" or condition.least > len(families)
        ):
            owner = f"{family}: " if len(families) > 1 and family in families else ""
            phrases.append(owner + _phrase(key, condition))
    return tuple(phrases)


def _phrase(key: str, condition: Condition) -> str:
    fact, least, most = fact_named(key), condition.least, condition.most
    if condition.among:
        return fact.worded(condition.among)
    if key == "values.large" and least == INFINITE_EXPONENT:
        return "an infinite value"
    if most == 0:
        return f"the lack of {fact.worded(number=fact.least)}"
    if least == most:
        return fact.worded(number=least, relation="=")
    bounds = [fact.worded(number=least)] * (least > 0 or most is None)
    bounds += [fact.worded(number=most, relation="≤")] if most else []
    text, modulus, remainders = " and ".join(bounds), condition.modulus, condition.remainders
    if modulus == 1:
        return text
    if remainders == (0,) or remainders == tuple(range(1, modulus)):
        return f"{text} ({'not ' * (0 not in remainders)}a multiple of {modulus})"
    return f"{text} ({' or '.join(map(str, remainders))} modulo {modulus})"


def indifferent(keys: Iterable[str]) -> tuple[str, ...]:
    declared = dict.fromkeys(
        [*KERNEL[1:], *(name for op in OPS.values() for name in op.attribute_types), "memory"]
    )
    names = set(map(name_of, keys))
    return tuple(f"any {name}" for name in declared if name in names)


def title(case: Case, symptom: Symptom) -> str:
    nodes = [node for node in case.graph.nodes if node.inputs] or case.graph.nodes
    names = [f"{getattr(node, 'kind', '')} {node.op}".strip() for node in nodes]
    subject = " → ".join(names) if len(names) < 5 else f"a graph of {len(names)} nodes"
    subject = subject or "returning an input as it is"
    if symptom.kind == "mismatch":
        return f"{subject} gives {'' if symptom.sign == 'values' else 'the '}wrong {symptom.sign}"
    if symptom.sign == MALFORMED:
        return f"{subject} gets a malformed reply"
    return f"{subject} {_VERBS[symptom.kind]}"
