"""What the reference accepts and refuses, against values worked out by hand."""

import itertools
from math import inf, nan, sqrt

import numpy as np
import pytest
from faults.cases import case, constant, node, pool, ramp, tensor
from faults.plain import FORMULAS, PlainBackend
from support import generated

from graphparity.graph.case import Graph
from graphparity.graph.ops import Arithmetic, Comparison
from graphparity.graph.reference import TRAITS, Range, elementwise, evaluate
from graphparity.graph.reference.intervals import compare
from graphparity.graph.tensor import Quant

TOP = float(np.finfo(np.float32).max)
UP = 1 + 2**-23


def verdicts(shown, *answers, traits=()):
    accepted = evaluate(shown, frozenset(traits))["y"]
    return [bool(accepted.accepts(np.reshape(answer, accepted.low.shape)).all()) for answer in answers]


def binary(op, a, b, dtype="float32", **attributes):
    return case(node(op, "a", "b", **attributes), a=tensor(a, dtype), b=tensor(b, dtype))


def row(values, dtype="float32", **quant):
    return tensor([[[values]]], dtype, **quant)


@pytest.mark.parametrize(
    ("shown", "right", "wrong"),
    [
        (binary("add", 1, 2), [3], [3 + 2**-22, 3 - 2**-22]),
        (binary("add", 1, 1e-30), [1, UP], [1 - 2**-24, UP + 2**-23]),
        (binary("add", 2048, 1, "float16"), [2048, 2050], [2052, 2047]),
        (binary("mul", TOP, 2), [TOP, inf], [nan, TOP / 2]),
        (binary("mul", 0, inf), [nan], [0, inf]),
        (binary("div", 1, 3), [1 / 3, np.float32(1 / 3) * UP], [0.33334]),
        (binary("div", 1, -0.0), [-inf], [inf, 0]),
        (binary("pow", -2, 3), [-8], [8, nan]),
        (binary("pow", -2, 0.5), [nan], [sqrt(2)]),
        (binary("pow", nan, 0), [1], [nan]),
        (binary("maximum", nan, 1), [nan], [1]),
        (binary("prelu", 0, inf), [0, -0.0], [nan]),
        (binary("sub", 2**30 + 1, 1, "int32"), [2**30], [2**30 + 1]),
        (binary("mul", 2**30, 4, "int32"), [0, 2**31 - 1], []),
        (binary("not_equal", nan, nan), [True], [False]),
        (binary("add", 2, 3, "uint8", out_quant=Quant(2, 0)), [2, 3], [1, 4]),
        (binary("add", 2, 3, "uint8", out_quant=Quant(1.9, 0)), [3], [2, 4]),
        (binary("mul", 127, 127, "int8"), [127], [-128, 126]),
        (binary("less_equal", 7, 7, "int8"), [True], [False]),
        (case(node("quantize", "x", dtype="int8", quant=Quant(1, 0)), x=tensor(nan)), [-128, 0, 127], []),
        (case(pool("avg", "NCHW", (1, 2)), x=row([TOP, TOP])), [TOP, inf], [nan, 0]),
        (case(pool("avg", "NCHW", (1, 2)), x=row([60_000, 60_000], "float16")), [60_000], [inf]),
        (case(pool("avg", "NCHW", (1, 1000)), x=row([1] * 1000)), [1], [1000 / 1001]),
        (case(pool("max", "NCHW", (1, 2), padding=((0, 0), (1, 0))), x=row([-inf])), [-inf], [-TOP, 0]),
        (
            case(
                pool("avg", "NCHW", (1, 2), padding=((0, 0), (1, 0))),
                x=row([14], "uint8", quant=Quant(1, 10)),
            ),
            [12],
            [7],
        ),
        (
            case(node("max_pool_indices", "x", layout="NCHW", size=(1, 3)), x=row([5, 1, 5])),
            [0, 2],
            [1, 3, -1],
        ),
        (
            case(
                node("conv2d", "x", "w", layout="NCHW", padding=((0, 0), (1, 0))), x=row([2]), w=row([inf, 3])
            ),
            [6, nan],
            [inf],
        ),
    ],
)
def test_one_node(shown, right, wrong):
    assert verdicts(shown, *right, *wrong) == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(
    ("kind", "exclude", "expected"),
    [
        ("max", False, [2, 4, 4]),
        ("avg", True, [1.5, 3, 4]),
        ("avg", False, [1, 3, 2]),
        ("l2", False, [sqrt(5 / 3), sqrt(29 / 3), sqrt(8)]),
    ],
)
def test_padding_counts_as_asked_and_overhang_never_does(kind, exclude, expected):
    window = {"stride": (1, 2), "padding": ((0, 0), (1, 1)), "rounding": "ceil", "exclude_padding": exclude}
    shown = case(pool(kind, "NCHW", (1, 3), **window), x=row([1, 2, 3, 4]))
    assert verdicts(shown, expected, np.multiply(expected, [1, 1, 1.0001])) == [True, False]


def test_the_bias_is_the_last_row_of_each_group():
    weights = tensor(np.arange(1, 9).reshape(4, 1, 1, 2))
    shown = case(node("weights_reshape", "w", "b", groups=2), w=weights, b=tensor([10, 20, 30, 40]))
    assert evaluate(shown)["y"].low.tolist() == [[[1, 3], [2, 4], [10, 20]], [[5, 7], [6, 8], [30, 40]]]


def test_dividing_by_a_computed_zero_gives_either_infinity_and_nothing_between():
    shown = case(node("sub", "x", "x", name="zero"), node("div", "x", "zero"), x=tensor(1))
    assert verdicts(shown, inf, -inf, 0, nan) == [True, True, False, False]


@pytest.mark.parametrize(
    ("trait", "shown", "answer"),
    [
        ("flush_subnormals", binary("add", 1e-40, 1e-40), 0),
        ("nan_in_minmax", binary("maximum", nan, 1), 1),
        ("nan_in_max_pool", case(pool("max", "NCHW", (1, 2)), x=row([nan, 1])), 1),
        ("quant_error", binary("add", 2, 3, "uint8"), 6),
        ("half_accumulate", case(pool("avg", "NCHW", (1, 2)), x=row([60_000, 60_000], "float16")), inf),
        (
            "dequantize_apart",
            case(node("dequantize", "x"), x=tensor(201, "uint8", Quant(0.05, 200))),
            np.float32(201) * np.float32(0.05) - np.float32(200) * np.float32(0.05),
        ),
        ("pow_by_squaring", binary("pow", 0.5078125, 32), np.float32(3.8239142e-10)),
        (
            "reassociate",
            case(node("sub", "a", "a", name="t"), node("add", "t", "b"), a=tensor(1e9), b=tensor(1)),
            0,
        ),
    ],
)
def test_only_its_trait_admits_a_documented_difference(trait, shown, answer):
    others = TRAITS.keys() - {trait, "nan_in_minmax"}
    assert verdicts(shown, answer, traits=[trait]) + verdicts(shown, answer, traits=others) == [True, False]


def test_a_chain_runs_into_the_steps_of_composed_ops():
    single = np.float32
    squared = case(
        node("add", "a", "b", name="t"),
        node("squared_difference", "t", "c"),
        **{"a": tensor(-1000), "b": tensor(1000), "c": tensor(0.01)},
    )
    regrouped = (single(-1000) + (single(1000) - single(0.01))) ** 2
    assert verdicts(squared, regrouped, 0.001, traits=["reassociate"]) == [True, False]
    assert verdicts(squared, regrouped) == [False]
    scaled = case(
        node("dequantize", "a", name="t"),
        node("mul", "t", "b"),
        **{"a": tensor(40, "uint8", Quant(0.75, 200)), "b": tensor(1.3337)},
    )
    regrouped = single(-160) * (single(0.75) * single(1.3337))
    assert verdicts(scaled, regrouped, regrouped * 1.00001, traits=["reassociate"]) == [True, False]
    assert verdicts(scaled, regrouped) == [False]


def test_a_folded_sum_alone_may_accumulate_in_the_half_type():
    large, mean = row([60_000, 60_000], "float16"), pool("avg", "NCHW", (1, 2), of="t")
    moved = node("reshape", "x", name="t", shape=(1, 1, 1, 2))
    folded, fed = case(constant("x", large), moved, mean), case(moved, mean, x=large)
    assert verdicts(folded, inf, traits=["half_accumulate_folded"]) == [True]
    assert verdicts(fed, inf, traits=["half_accumulate_folded"]) + verdicts(folded, inf) == [False, False]


@pytest.mark.parametrize(
    ("exponent", "accepted"), [([64, 64], True), (63.5, False), ([64, 63], False), (8, False)]
)
def test_only_a_long_whole_power_may_drift(exponent, accepted):
    drifted = 1.5 ** np.array(exponent) * (1 + 30 * 2**-23)
    assert verdicts(binary("pow", 1.5, exponent), drifted, traits=["pow_by_squaring"]) == [accepted]


@pytest.mark.parametrize("zero_point", [1, 3, 128, 255])
def test_dequantize_apart_admits_float32_noise_and_no_more(zero_point):
    codes = np.arange(256, dtype=np.float32)
    for scale in np.random.default_rng(0).uniform(0.01, 9, 50).astype(np.float32):
        shown = case(node("dequantize", "x"), x=tensor(codes, "uint8", Quant(float(scale), zero_point)))
        apart = codes * scale - np.float32(zero_point) * scale
        assert verdicts(shown, apart, apart + scale / 4096, traits=["dequantize_apart"]) == [True, False]


@pytest.mark.parametrize("op", [*Arithmetic.ops, "prelu", *Comparison.ops])
def test_a_range_holds_the_result_of_every_value_in_its_operands(op):
    points = np.array([-inf, -TOP, -3, -1, -0.5, -0.0, 0, 0.5, 1, 2, 2.5, TOP, inf])
    spans = list(itertools.combinations_with_replacement(range(len(points)), 2))
    low, high = points[np.array(spans).T]
    a, b = Range(low[:, None], high[:, None]), Range(low[None], high[None])
    with np.errstate(all="ignore"):
        accepted = (
            compare(op, a, b)
            if op in Comparison.ops
            else elementwise.binary(op, a, b, "float32", frozenset())
        )
        for x, y in itertools.product(points, repeat=2):
            # Whole arrays, since NumPy takes a scalar exponent of 0.5 for a square root.
            result = FORMULAS[op](*(np.full(accepted.low.shape, value, np.float32) for value in (x, y)))
            assert accepted.accepts(result)[a.holds(x) & b.holds(y)].all(), (x, y)


def test_traits_only_widen_and_a_typical_value_is_accepted():
    for shown in generated(400):
        strict, wide = evaluate(shown), evaluate(shown, frozenset(TRAITS))
        for name, actual in zip(shown.graph.outputs, PlainBackend().run(shown), strict=True):
            typical = strict[name].typical(shown.graph.types[name].dtype)
            assert all(
                ranges[name].accepts(x).all() for ranges in (strict, wide) for x in (actual, typical)
            ), shown


def test_the_typical_index_is_right_in_a_long_tensor_of_one_channel():
    values = np.arange(9000, dtype=np.float32).reshape(1, -1, 1)
    values[0, -1] = 0
    shown = case(node("max_pool_indices", "x", layout="NWC", size=(3,)), x=tensor(values))
    assert evaluate(shown)["y"].typical("int32").ravel()[-2:].tolist() == [8998, 8998]


def test_what_follows_a_rewritten_node_is_redone_only_if_its_range_or_type_changed():
    def ending_in_dequantize(shape, scale):
        codes = node("quantize", "r", name="q", dtype="uint8", quant=Quant(scale, 0))
        return case(node("reshape", "x", name="r", shape=shape), codes, node("dequantize", "q"), x=ramp(1))

    before = ending_in_dequantize((1,), 1.0)
    earlier = (before.graph, ranges := evaluate(before))
    renamed = before.graph.nodes[0].replace(related=("old",))
    same = before.with_graph(Graph(before.graph.inputs, [renamed, *before.graph.nodes[1:]], ["y"]))
    assert evaluate(same, earlier=earlier)["y"] is ranges["y"]
    # The code is 1 under either scale.
    assert evaluate(ending_in_dequantize((1,), 1.25), earlier=earlier)["y"].low.tolist() == [1.25]
