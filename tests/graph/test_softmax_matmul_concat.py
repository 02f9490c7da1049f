"""The reference of three ops, against NumPy kernels that are right and that are slightly wrong."""

from math import inf, nan

import numpy as np
import pytest
from faults.cases import case, node, tensor

from graphparity import FLOATS, InvalidCase
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import NUMPY_DTYPE, Quant

TOP = float(np.finfo(np.float32).max)


def verdicts(shown, *answers):
    accepted = evaluate(shown)["y"]
    dtype = NUMPY_DTYPE[shown.graph.types["y"].dtype]
    return [bool(accepted.accepts(np.asarray(answer).astype(dtype)).all()) for answer in answers]


def normal(*shape, dtype="float32", scale=1):
    return tensor(np.random.default_rng(shape).normal(0, scale, shape), dtype)


def softmax(x, axis, extra=0):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / (powers.sum(axis, keepdims=True) + extra)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("scale", [1, 60])
def test_softmax(dtype, scale):
    x = normal(7, 33, 5, dtype=dtype, scale=scale)
    wide, slip = x.array.astype(np.float32), 1e-4 if dtype == "float32" else 0.03
    by_exp2 = np.exp2((wide - wide.max(1, keepdims=True)) * np.float32(np.log2(np.e)))
    right = [softmax(wide, 1), softmax(wide.astype(float), 1), by_exp2 * (1 / by_exp2.sum(1, keepdims=True))]
    wrong = [softmax(wide, 2), softmax(wide, 1, slip)]
    assert verdicts(case(node("softmax", "x", axis=-2), x=x), *right, *wrong) == [True] * 3 + [False] * 2


def test_softmax_may_store_its_exponentials_before_it_divides():
    shown = case(node("softmax", "x", axis=0), x=tensor([-8.375, -8.3125], "bfloat16"))
    assert verdicts(shown, [0.4824, 0.5156], [0.4766, 0.5156]) == [True, False]


@pytest.mark.parametrize(
    ("x", "right", "wrong"),
    [
        ([-inf, 3], [0, 1], [nan, 1]),
        ([TOP, TOP], [0.5, 0.5], [nan, nan]),
        ([-TOP, TOP], [0, 1], [0.5, 0.5]),
        ([-1e4], [1], [0]),
        ([-inf, -inf], [nan, nan], [0.5, 0.5]),
        ([inf, 1], [nan, nan], [1, 0]),
        ([nan, 1], [nan, nan], [nan, 1]),
    ],
)
def test_softmax_of_special_values(x, right, wrong):
    assert verdicts(case(node("softmax", "x", axis=0), x=tensor(x)), right, wrong) == [True, False]


def test_softmax_of_an_uncertain_operand_accepts_each_end_and_no_more():
    operands = {"a": tensor([2048, 2048], "float16"), "b": tensor([1, 0], "float16")}
    shown = case(node("add", "a", "b", name="t"), node("softmax", "t", axis=0), **operands)
    answers = [softmax(np.array([gap, 0.0]), 0) for gap in (0, 1, 2, 2.1, -0.1)]
    assert verdicts(shown, *answers) == [True, True, True, False, False]


@pytest.mark.parametrize("dtype", FLOATS)
def test_matmul_broadcasts_and_adds_its_bias_before_or_after_rounding(dtype):
    a, b, bias = (normal(*shape, dtype=dtype) for shape in ((2, 1, 5, 40), (3, 40, 6), (6,)))
    x, y, z = (each.array.astype(np.float32) for each in (a, b, bias))
    right = [x @ y + z, (x @ y).astype(NUMPY_DTYPE[dtype]).astype(np.float32) + z]
    wrong = [x @ y, x[..., 1:] @ y[:, 1:] + z, (x @ y + z) * (1.001 if dtype == "float32" else 1.03)]
    shown = case(node("matmul", "a", "b", "c"), a=a, b=b, c=bias)
    assert verdicts(shown, *right, *wrong) == [True] * 2 + [False] * 3


def test_a_special_value_in_matmul_reaches_only_its_own_row_or_column():
    a, b = normal(2, 1, 3, 4).array.copy(), normal(2, 4, 5).array.copy()
    a[1, 0, 2, 0], b[0, 3, 1] = nan, inf
    right = (a[..., None] * b[:, None]).sum(-2)
    wrong = [np.nan_to_num(right), np.where(np.isinf(right), nan, right), right[::-1]]
    assert (
        verdicts(case(node("matmul", "a", "b"), a=tensor(a), b=tensor(b)), right, *wrong)
        == [True] + [False] * 3
    )


def test_concat_is_exact():
    shown = case(node("concat", "a", "b", "a", axis=-1), a=tensor([[1], [nan]]), b=tensor([[2, 3], [4, 5]]))
    right = np.array([[1, 2, 3, 1], [nan, 4, 5, nan]])
    assert verdicts(shown, right, right[:, ::-1], np.nan_to_num(right)) == [True, False, False]
    assert shown.graph.nodes[0].axis == 1


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "message"),
    [
        ("matmul", [(2, 3), (4, 5)], {}, r"b needs k = \[3\], but has shape \[4, 5\]"),
        ("matmul", [(3,), (3, 5)], {}, "a needs rank 2 or more"),
        ("matmul", [(2, 1, 1), (3, 1, 1)], {}, "cannot broadcast"),
        ("matmul", [(2, 3), (3, 5), (1,)], {}, "bias needs n"),
        ("softmax", [(2, 3)], {"axis": 2}, "axis 2 is not an axis"),
        ("softmax", [()], {"axis": 0}, "axis 0 is not an axis"),
        ("concat", [], {"axis": 0}, "takes 1 or more"),
        ("concat", [(2, 3), (3, 3)], {"axis": 1}, "needs outer"),
        ("concat", [(2, 3), (2,)], {"axis": 1}, "needs rank 2"),
        ("concat", [(2,), (2, 3)], {"axis": 0}, "needs inner"),
    ],
)
def test_operands_that_do_not_fit_are_refused(op, shapes, attributes, message):
    operands = {f"x{slot}": tensor(np.ones(shape)) for slot, shape in enumerate(shapes)}
    with pytest.raises(InvalidCase, match=message):
        case(node(op, *operands, **attributes), **operands)


def test_concat_takes_one_quant():
    a, b = (tensor([1], "int8", quant=Quant(scale, 0)) for scale in (1, 2))
    with pytest.raises(InvalidCase, match="one quant"):
        case(node("concat", "a", "b", axis=0), a=a, b=b)
