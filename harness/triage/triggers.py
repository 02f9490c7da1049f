"""Triggers: the features that a failure needs, as data. They group repeats and match known findings."""

import hashlib
from collections.abc import Sequence

from ...graph.ops import OPS
from ...graph.tensor import DTYPES
from ..runs.records import MALFORMED, Condition, Signature, Symptom, Trigger
from ..shrinking.suspicion import Facts
from .features import Features

# A fault found in this many ops, dtypes or layouts lies in what they share, and not in any one of them.
WIDESPREAD = 3
# One size or stride with a path of its own differs from the next; one vector tail is like the next.
_EXACT_MATTERS = ("size", "stride")
_THRESHOLDS = ("extent", "axes", "rank", "batch", "channels", "filters")
_PLAINEST_FIRST = (*OPS, "avg", "max", "l2", *DTYPES)
# Facts of a case's geometry. A minimal case has many of them by chance.
INCIDENTAL = (
    *("square", "global", "symmetric", "pointwise", "strided", "padded", "skips", "unit_extent"),
    *("scalar", "single", "smaller_operand", "stretched_axis"),
)
# How large a value must be, or how fine, turns on the other values and on the shape.
_MAGNITUDES = ("large", "tiny", "fraction", "zero")


def name_of(key: str) -> str:
    return key.partition(".")[2]


def meets(condition: Condition, value: int | set[str] | None) -> bool:
    if isinstance(value, set):
        return not value.isdisjoint(condition.among)
    if value is None:
        return False
    return value == condition.least if condition.exactly else value >= condition.least


def unmet(trigger: Trigger, found: Features) -> frozenset[str]:
    return frozenset(key for key, condition in trigger.items() if not meets(condition, found.get(key)))


def rules_out(trigger: Trigger, found: Features) -> bool:
    """Whether a failure lacks something that was shown to matter, and so must have another cause.

    Falling short of a threshold is not that, since elements can move from one axis to another.
    """
    families = {key.partition(".")[0] for key in found} | {"graph", "hints", "values"}
    for key in unmet(trigger, found):
        condition, value = trigger[key], found.get(key)
        if key.partition(".")[0] not in families:
            continue
        if condition.among:
            if value is not None and len(condition.among) < WIDESPREAD:
                return True
        elif value is None:
            if name_of(key) not in _THRESHOLDS:
                return True
        elif isinstance(value, int) and condition.exactly and value > condition.least:
            return True
    return False


def comes_near(trigger: Trigger, found: Features) -> bool:
    """Whether a case lacks at most some extents. The same fault may well take them on another axis."""
    shapes = (*_THRESHOLDS, "size")
    return all(name_of(key) in shapes for key in unmet(trigger, found)) and not rules_out(trigger, found)


def generalized(failing: Sequence[Features], passing: Sequence[Features]) -> Trigger:
    """What the failing cases have in common, kept only where the passing ones show that it matters."""
    trigger: Trigger = {}
    for key in failing[0]:
        values = [found.get(key) for found in failing]
        if None in values:
            continue
        if numbers := [value for value in values if isinstance(value, int)]:
            trigger[key] = Condition(least=min(numbers))
        else:
            trigger[key] = Condition(
                among=tuple(sorted({w for words in values if isinstance(words, set) for w in words}))
            )

    faults = [missing for found in passing if (missing := unmet(trigger, found))]
    shown = {key for key, condition in trigger.items() if not condition.among or name_of(key) == "op"}
    for missing in sorted(faults, key=len):
        if missing.isdisjoint(shown):
            shown |= missing if len(missing) == 1 else {min(missing, key=_unlikeliness)}
    # A window needs an input as large as itself, in any arrangement.
    shown -= {
        key
        for key, condition in trigger.items()
        if name_of(key) == "extent"
        and condition.least <= trigger.get(key.replace("extent", "size"), Condition()).least
    }
    return {key: condition for key, condition in trigger.items() if key in shown}


def _unlikeliness(key: str) -> tuple[int, str]:
    """Where a passing case differs in several ways, the likeliest to be the reason comes first."""
    order = ("pointwise", "strided", "padded", *INCIDENTAL)
    return order.index(name_of(key)) if name_of(key) in order else -1, key


def essentials(trigger: Trigger) -> Trigger:
    """Without the facts of geometry, but for a window of one element, which often has a kernel of its own."""
    return {
        key: c for key, c in trigger.items() if name_of(key) not in INCIDENTAL or name_of(key) == "pointwise"
    }


def with_exact_numbers(trigger: Trigger, failing: Sequence[Features], passing: Sequence[Features]) -> Trigger:
    """A number is exact where several larger ones passed and none failed, as on a path for one size."""
    exact = {}
    for key, condition in trigger.items():
        if name_of(key) in (*_EXACT_MATTERS, "extent", "channels") and all(
            f[key] == condition.least for f in failing
        ):
            larger = {
                value
                for found in passing
                if isinstance(value := found.get(key), int) and value > condition.least
            }
            if len(larger) > 1:
                exact[key] = Condition(least=condition.least, exactly=True)
    return trigger | exact


def facts(found: Features) -> Facts:
    """What a fault could need of a case: its words, and the round numbers that it reaches."""
    listed: list[tuple[str, int | str]] = []
    for key, value in found.items():
        if name_of(key) in INCIDENTAL or key.startswith("input."):
            continue
        if isinstance(value, set):
            listed += [(key, word) for word in value]
        else:
            steps = () if key.startswith("values.") else (3, *(4**n for n in range(1, 13)))
            listed += [(key, least) for least in (1, *steps) if least <= value]
    return frozenset(listed)


def of_facts(needed: Facts) -> Trigger:
    """The trigger that asks for these facts, and for the greatest of each number."""
    words = {key: tuple(sorted(w for k, w in needed if k == key and isinstance(w, str))) for key, _ in needed}
    numbers = sorted((key, least) for key, least in needed if isinstance(least, int))
    return {key: Condition(among=among) for key, among in sorted(words.items())} | {
        key: Condition(least=least) for key, least in numbers
    }


def is_pliable(key: str) -> bool:
    """Whether it is a matter of shape or magnitude, which one fault can trade for another of them."""
    return name_of(key) in (*INCIDENTAL, *_THRESHOLDS, *_MAGNITUDES, "size")


def gains(before: Features, after: Features) -> set[str]:
    """What a case has newly that could bring another fault into play."""
    return {
        key
        for key, value in after.items()
        if not is_pliable(key)
        and not key.startswith("input.")
        and name_of(key) != "special"
        and (key not in before or (isinstance(value, set) and value != before[key]))
    }


def widened(trigger: Trigger, found: Features) -> Trigger:
    """The trigger with its thresholds, shapes and magnitudes eased to admit another case that fails too."""
    wider = dict(trigger)
    for key in unmet(trigger, found):
        condition, value = trigger[key], found.get(key)
        if isinstance(value, int) and not condition.exactly:
            wider[key] = Condition(least=value)
        elif is_pliable(key) and not condition.exactly and (condition.least < 8 or key.startswith("values.")):
            del wider[key]
    return wider


def _outline(trigger: Trigger) -> set[str]:
    """The needs that are not a choice among words, without thresholds that another start could move."""
    return {
        key
        + ("" if not condition.exactly else f"={condition.least}" if name_of(key) in _EXACT_MATTERS else "=")
        for key, condition in trigger.items()
        if not condition.among
    }


def looks_alike(earlier: Signature, trigger: Trigger, found: Features) -> bool:
    """Whether a new trigger, and the features of its minimal case, point to an earlier finding's cause."""
    return (
        _same_error(earlier.symptom, earlier.trigger, trigger)
        or same_cause(earlier.trigger, trigger)
        or _same_fusion(earlier.trigger, trigger)
        or _differs_only_in_shape(earlier.trigger, trigger, found)
    )


def same_cause(earlier: Trigger, later: Trigger) -> bool:
    """Whether some op, dtype and layout fails under both, and the later needs nothing that the earlier lacks.

    Had the later one been a fault of its own, the earlier would have shrunk into it.
    """
    ops = [{key for key in trigger if name_of(key) == "op"} for trigger in (earlier, later)]
    shared = [key for key in earlier.keys() & later.keys() if earlier[key].among]
    if ops[0] != ops[1] or not all(set(earlier[key].among) & set(later[key].among) for key in shared):
        return False
    numbers = {key: condition for key, condition in later.items() if not condition.among}
    implied = not unmet(
        numbers, {key: condition.least for key, condition in earlier.items() if not condition.among}
    )
    return _outline(earlier) == _outline(later) or (implied and later.keys() <= earlier.keys())


def _same_fusion(earlier: Trigger, later: Trigger) -> bool:
    """Ops that fail only together are one fused kernel, unless each failure has an attribute of its own.

    One op often masks what the other got wrong, so values and geometry seem to matter where they do not.
    """

    def of_values(key: str) -> bool:
        return key.startswith("values.") or name_of(key) in ("scale", "zero_point", "requantizes")

    by_value = any(map(of_values, earlier)) and any(map(of_values, later))
    loose = ("dtype", "layout", "bias") if by_value else ()  # any of them can make a value round otherwise
    first, second = (
        {
            key: c
            for key, c in trigger.items()
            if not (of_values(key) or is_pliable(key) or name_of(key) in loose)
        }
        for trigger in (earlier, later)
    )
    ops = [{key for key in trigger if name_of(key) == "op"} for trigger in (first, second)]
    if "graph.nodes" not in first or ops[0] != ops[1]:
        return False
    if any(
        c.among and key in second and set(c.among).isdisjoint(second[key].among) for key, c in first.items()
    ):
        return False
    # A shrink that was kept off the earlier one's geometry may have been left with something more.
    hemmed_in = any(name_of(key) in INCIDENTAL for key in earlier)
    return _outline(first) <= _outline(second) if hemmed_in else _outline(first) == _outline(second)


def _same_error(symptom: Symptom, earlier: Trigger, later: Trigger) -> bool:
    """An error's message names its cause, so one message from one op is one finding."""
    ops = [
        {op for key, c in trigger.items() if name_of(key) == "op" for op in c.among}
        for trigger in (earlier, later)
    ]
    return symptom.kind == "error" and symptom.sign != MALFORMED and bool(ops[0] & ops[1])


def _differs_only_in_shape(earlier: Trigger, later: Trigger, found: Features) -> bool:
    """Whether both need the same attributes and values, and the later case only a slightly other shape."""

    def substance(trigger: Trigger) -> set[str]:
        shape = {key for key, c in trigger.items() if name_of(key) in (*_THRESHOLDS, "size") and c.least < 4}
        return {key for key, c in trigger.items() if not c.among} - shape

    return (
        bool(substance(earlier))
        and substance(earlier) >= substance(later)
        and not unmet(essentials(earlier), found)
    )


def _is_lasting(key: str, condition: Condition) -> bool:
    name = name_of(key)
    if name == "dtype":  # the others may have passed for want of the right values
        return len(condition.among) < WIDESPREAD or "float32" not in condition.among
    if name in ("extent", "rank"):
        return condition.least >= (8 if name == "extent" else 5)
    return name not in (*INCIDENTAL, *_MAGNITUDES)


def finding_id(backend: str, symptom: Symptom, trigger: Trigger, exact: bool = False) -> str:
    """The same from run to run, since it holds nothing of the case that first showed the fault.

    It leaves out what another start could change: thresholds, magnitudes, the facts of a small shape, and
    all but the plainest of many ops or dtypes. Two causes can therefore clash, and then the second gets
    an `exact` id.
    """
    lasting = {key: condition for key, condition in trigger.items() if exact or _is_lasting(key, condition)}
    words = _outline(lasting)
    for key, condition in lasting.items():
        if exact:
            words.add(f"{key}={condition}")
        elif 0 < len(condition.among) < WIDESPREAD:
            words.add(f"{key}={'|'.join(condition.among)}")
        elif name_of(key) in ("op", "dtype"):
            words.add(f"{key}={next(word for word in _PLAINEST_FIRST if word in condition.among)}…")
    # One fault gives a wrong shape on some cases and wrong values on others.
    sign = "" if symptom.kind == "mismatch" and trigger else symptom.sign
    text = "\n".join([backend, symptom.kind, sign, *sorted(words)])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
