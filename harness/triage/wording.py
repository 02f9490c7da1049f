"""Triggers in words."""

from collections.abc import Iterable

from ...graph.case import Case
from ..runs.records import MALFORMED, Condition, Symptom, Trigger
from .triggers import name_of

_FLAGS = {
    "constant": "a constant operand",
    "shared": "a value used twice",
    "passthrough": "an input that is also an output",
    "unoptimized": "optimize=false",
    "mixed_layout": "mixed_layout=true",
    "laid_out": "storage that is not contiguous",
    "non_finite": "a value that is not finite",
    "negative": "a negative value",
    "zero": "a zero",
    "fraction": "a value that is not whole",
    "zero_point": "zero_point ≠ 0",
    "scale": "scale ≠ 1",
    "requantizes": "two different quants",
    "bias": "a bias",
    "value": "value ≠ 0",
    "min": "a min",
    "max": "a max",
    "overhang": "a window past the padding",
    "rank_gap": "operands of different rank",
}
_NUMBERS = {
    "extent": "an extent {}",
    "size": "a window of {} elements",
    "axes": "{} axes longer than 1",
    "moved": "{} axes moved",
    "nodes": "{} nodes",
    "outputs": "{} outputs",
    "large": "a magnitude ≥ 2^{number}",
    "tiny": "a magnitude ≤ 2^-{number}",
    "steps": "a result of 2^{number} output steps or more",
    "small_steps": "a result of 2^-{number} output steps or less",
    "multiplier": "a ratio of scales ≥ 2^{number}",
    "small_multiplier": "a ratio of scales ≤ 2^-{number}",
}
_CHOICES = {
    "special": "a value of {}",
    "first": "{} in the first operand",
    "second": "{} in the second operand",
    "result": "{} in the right result",
    "maximum": "a window whose maximum is {}",
    "first_from": "a first operand from {}",
    "second_from": "a second operand from {}",
    "first_padded": "a pad of the operand's {}",
    "operand_scale": "an operand's scale of {}",
}
_VALUES = {
    "lowest": "the lowest finite value",
    "highest": "the highest finite value",
    "negative": "a negative value",
    "positive": "a positive value",
    "below_one": "less than 1",
    "one": "1",
    "above_one": "more than 1",
}
_WORDS = {
    "symmetric=true": "symmetric padding",
    "symmetric=false": "asymmetric padding",
    "square=true": "the same size and stride on every axis",
    "square=false": "a size or stride that differs between axes",
    "pointwise=true": "a window of one element",
    "strided=false": "stride = 1",
    "padded=false": "no padding",
    "skips=true": "a stride past the window's span",
    "skips=false": "a stride within the window's span",
    "unit_extent=true": "an extent of 1",
    "unit_extent=false": "no extent of 1",
    "scalar=true": "rank 0",
    "single=true": "a single element",
    "second_holds_one=false": "a second operand whose codes cannot hold 1",
    "global=true": "a global window",
    "global=false": "a window that is not global",
}
_VERBS = {"error": "raises an error", "crash": "crashes", "hang": "hangs"}
_IMPLIED_BY = {"non_finite": "special", "laid_out": "memory", "scale": "requantizes", "large": "special"}
_WORTH_SAYING = ("layout", "dtype", "rounding", "exclude_padding", "memory")


def needs(trigger: Trigger) -> tuple[str, ...]:
    families = {key.partition(".")[0] for key in trigger if name_of(key) == "op"}
    phrases = []
    for key, condition in sorted(trigger.items(), key=lambda item: not item[1].among):
        family, _, name = key.partition(".")
        implied = f"{family}.{_IMPLIED_BY.get(name)}" in trigger or (
            name == "op" and len(condition.among) == 1
        )
        if name == "rank":
            implied = condition.least <= trigger.get(f"{family}.axes", Condition()).least
        if name == "extent":
            groups = trigger.get(f"{family}.groups", Condition()).least
            implied = condition.least <= max(
                groups, 2 * (f"{family}.padding" in trigger or f"{family}.axes" in trigger)
            )
        if len(families) > 1 and name in ("nodes", "rank"):
            implied = condition.least <= (len(families) if name == "nodes" else 4)
        if name == "overhang":
            phrases.append("rounding=ceil" * (f"{family}.rounding" not in trigger))
        if not implied:
            owner = f"{family}: " if len(families) > 1 and family in families else ""
            phrases.append(owner + _phrase("kind" if key == "pool.op" else name, condition))
    return tuple(filter(None, phrases))


def _phrase(name: str, condition: Condition) -> str:
    if condition.among:
        if name in _CHOICES:
            return _CHOICES[name].format(" or ".join(_VALUES.get(word, word) for word in condition.among))
        text = f"{name}={'|'.join(condition.among)}"
        return _WORDS.get(text, text)
    if name == "broadcast":
        return "broadcasting" if condition.least == 1 else "both operands broadcast"
    if name in _FLAGS:
        return _FLAGS[name]
    amount = f"{'=' if condition.exactly else '≥'} {condition.least}"
    if name in _NUMBERS:
        amount = amount.replace("=", "of exactly" if name == "extent" else "exactly")
    return _NUMBERS.get(name, name + " {}").format(amount, number=condition.least)


def indifferent(keys: Iterable[str]) -> tuple[str, ...]:
    names = set(map(name_of, keys))
    return tuple(f"any {name}" for name in _WORTH_SAYING if name in names)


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
