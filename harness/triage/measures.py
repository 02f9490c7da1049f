"""Measures: features that a known entry may ask about, to state a cause that turns on values or scales.

They take the reference to work out, and no explanation picks one up by itself. Known findings store these
names, so add to them and never change what one means.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...graph import ops
from ...graph.case import Case, Graph
from ...graph.reference import Range, evaluate
from ...graph.tensor import FINITE_RANGE, Array, Quant, Tensor, TensorType
from ..runs.records import ValueWord

Observations = Iterator[tuple[str, int | str]]

# A name that is not here is never looked for among the measures.
MEASURES = frozenset(
    {
        *("first", "second", "result", "maximum"),  # what those hold, as value words
        *("first_from", "second_from"),  # the op that made an operand, or "input"
        "first_padded",  # the axes of a window op's operand that a pad has just widened
        *("steps", "small_steps"),  # a real result of ≥ 2^n, or of ≤ 2^-n, output steps
        *("multiplier", "small_multiplier"),  # the ratio of scales that a kernel applies, likewise
        *("operand_scale", "second_holds_one"),
        *("folded", "folded_operand", "depthwise", "lenient_result", "small_gap", "idle", "lone"),
    }
)
_CODES = 256


def value_words(values: Range, kind: TensorType) -> Iterator[ValueWord]:
    """What some element may be. The ends are the dtype's finite ones, and a sign is the real value's."""
    lowest, highest = FINITE_RANGE[kind.dtype]
    zero = kind.quant.zero_point if kind.quant else 0
    tests: dict[ValueWord, Array | None] = {
        "nan": values.nan,
        "-inf": values.low == -np.inf,
        "inf": values.high == np.inf,
        "lowest": values.holds(lowest),
        "highest": values.holds(highest),
        "negative": values.low < zero,
        "zero": values.holds(zero),
        "positive": values.high > zero,
    }
    return (word for word, where in tests.items() if where is not None and where.any())


def measures(case: Case) -> Iterator[tuple[ops.Node, Observations]]:
    ranges = evaluate(case)
    has_nan = any(values.nan is not None for values in ranges.values())
    lenient = evaluate(case, frozenset({"nan_in_minmax"})) if has_nan else ranges
    return ((node, _of_node(case.graph, node, ranges, lenient)) for node in case.graph.nodes if node.inputs)


def _of_node(
    graph: Graph, node: ops.Node, ranges: dict[str, Range], lenient: dict[str, Range]
) -> Observations:
    makers, foldable = {other.name: other for other in graph.nodes}, graph.foldable()
    operands, result = graph.operand_types(node), graph.types[node.name]
    for slot, name, kind in zip(("first", "second"), node.inputs, operands, strict=False):
        yield f"{slot}_from", makers[name].op if name in makers else "input"
        yield from ((slot, word) for word in value_words(ranges[name], kind))
        if name in foldable:
            yield "folded_operand", slot
    yield from (("result", word) for word in value_words(ranges[node.name], result))
    if isinstance(node, ops.Sliding) and isinstance(pad := makers.get(node.inputs[0]), ops.Pad):
        for letter, widths in zip(node.layout, pad.padding, strict=True):
            if any(widths):
                yield "first_padded", {"N": "batch", "C": "channels"}.get(letter, "space")
    yield from (("lenient_result", word) for word in value_words(lenient[node.name], result))
    yield "folded", node.name in foldable
    yield "lone", result.size == 1
    yield "idle", _has_idle_limit(node, ranges)
    if isinstance(node, ops.Conv2d):
        filters, *window = operands[1].shape
        yield "depthwise", filters == node.groups and window[-1 if node.channels_last else 0] == 1
    values = [ranges[name].typical(kind.dtype) for name, kind in zip(node.inputs, operands, strict=True)]
    if isinstance(node, ops.MaxPoolIndices):
        pool = ops.Pool(name=node.name, inputs=node.inputs, kind="max", **node.attributes())
        maxima = _alone(pool, [Tensor(values[0], operands[0].quant)])
        yield from (("maximum", word) for word in value_words(maxima, operands[0]))
    quants = [kind.quant for kind in operands if kind.quant]
    for quant in quants:
        yield "operand_scale", "one" if quant.scale == 1 else "above_one" if quant.scale > 1 else "below_one"
    if len(quants) == 2:
        yield "second_holds_one", str(_holds_one(quants[1], operands[1])).lower()
    if quants and isinstance(node, ops.Comparison):
        a, b = _reals(values, operands)
        gaps = np.abs(a - b)
        yield "small_gap", _exponent(1 / gaps[gaps > 0].min(initial=1))
    if result.quant and isinstance(node, ops.Arithmetic | ops.Pool | ops.Quantize):
        steps = _real_result(node, values, operands).magnitude / result.quant.scale
        steps = steps[steps > 0]
        # With room for any zero point, so that a threshold of the kernel's is one of ours.
        yield "steps", _exponent(steps.max(initial=0) + _CODES)
        yield "small_steps", _exponent(1 / steps.min(initial=1))
        for scale in _scales_before(node, [quant.scale for quant in quants]):
            yield "multiplier", _exponent(scale / result.quant.scale)
            yield "small_multiplier", _exponent(result.quant.scale / scale)


def _has_idle_limit(node: ops.Node, ranges: dict[str, Range]) -> bool:
    if isinstance(node, ops.Clamp):
        return node.min == -np.inf or node.max == np.inf or node.min is node.max is None
    neutral = {"maximum": -np.inf, "minimum": np.inf}.get(node.op)
    return neutral is not None and any(ranges[name].holds(neutral).all() for name in node.inputs)


def _exponent(number: float) -> int:
    return int(math.log2(min(max(number, 1), 2.0**1000)))


def _holds_one(quant: Quant, kind: TensorType) -> bool:
    steps = round(1 / quant.scale)
    return steps * quant.scale == 1 and steps + quant.zero_point <= FINITE_RANGE[kind.dtype][1]


def _scales_before(node: ops.Node, scales: list[float]) -> list[float]:
    """Those of the integers that a kernel rescales to its result's."""
    if node.op == "mul":
        return [math.prod(scales)]
    if node.op == "div":
        return [scales[0] / scales[1]]
    if node.op == "squared_difference":
        return [max(scales) ** 2]
    if isinstance(node, ops.Pool) and node.kind == "avg":
        return [scales[0] / math.prod(node.size)]
    return scales or [1]


def _real_result(node: ops.Node, values: list[Array], operands: list[TensorType]) -> Range:
    """Before it is rounded to a code."""
    if isinstance(node, ops.Quantize):
        return Range.exactly(values[0])
    with np.errstate(over="ignore"):
        reals = [Tensor.of(real) for real in _reals(values, operands)]
    return _alone(node.replace(out_quant=None), reals)


def _reals(values: list[Array], operands: list[TensorType]) -> list[Array]:
    return [
        (codes.astype(np.float64) - kind.quant.zero_point) * kind.quant.scale
        for codes, kind in zip(values, operands, strict=True)
        if kind.quant
    ]


def _alone(node: ops.Node, operands: list[Tensor]) -> Range:
    return evaluate(Case.of(dict(zip(node.inputs, operands, strict=True)), [node], [node.name]))[node.name]
