"""The tables of lowerings, and what they say of native and composed nodes. No framework is imported."""

import re

import pytest
from frameworks.conformance import generated, one_node, plain_cases, running, sample

from graphparity.backends.base import Unsupported
from graphparity.backends.lowering import Lowering, lowers
from graphparity.backends.registry import BUILT_IN, resolve
from graphparity.backends.reproducer import reproducer
from graphparity.backends.source_backend import SourceBackend
from graphparity.backends.tensorflow.lowering import TensorFlow
from graphparity.backends.torch.lowering import Torch
from graphparity.graph import ops
from graphparity.graph.reference import evaluate


class Bare(Lowering):
    """Only what every framework must have."""

    framework, reserved = "bare", frozenset()
    constant = cast = reshape = transpose = pad = quantize = dequantize = lambda *_: "None"


def composed(backend, case):
    source = resolve(BUILT_IN[backend].source)(case)
    source.statements()
    return source.composed(case.graph)


def test_an_op_without_a_lowering_is_neither_claimed_nor_run():
    assert "clamp" not in Bare.claims()[0]
    with pytest.raises(Unsupported, match="bare has no clamp for float32"):
        Bare(plain_cases("clamp", "float32")[0]).statements()


def test_one_method_adds_an_op():
    class More(Bare):
        @lowers("clamp", but=("float16",))
        def clamp(self, node, x):
            self.reaches("clamp", x)
            return f"clip({x}, {node.max})"

    case = plain_cases("clamp", "float32")[0]
    source = More(case)
    assert source.statements() == ["y = clip(a, 2.0)"] and not source.composed(case.graph)
    assert "clamp" in More.claims()[0] and not More.takes("clamp", "float16")
    assert "clamp" not in Bare.claims()[0]


def test_what_is_missing_or_misspelt_fails_at_registration():
    with pytest.raises(TypeError, match="unknown op 'clmap'"):
        lowers("clmap")(lambda self, node, x: "")
    with pytest.raises(TypeError, match="3 operand"):
        lowers("conv2d")(lambda self, node, x, weights: "")
    with pytest.raises(TypeError, match="lowers clamp twice"):
        type("Twice", (Bare,), {name: lowers("clamp")(lambda self, node, x: "") for name in "ab"})
    with pytest.raises(TypeError, match="lacks cast, constant"):
        type("Runner", (SourceBackend,), {"source": Lowering})


@pytest.mark.parametrize("source", [Torch, TensorFlow])
def test_the_default_frameworks_claim_every_op(source):
    assert source.claims()[0] == list(ops.OPS)


@pytest.mark.parametrize(
    ("backend", "kernel"),
    [
        ("tensorflow", r"_pool\dd\(|nn\.pool\(|Pool\("),
        ("tensorflow-xla", r"pool(\dd)?\("),
        ("litert", r"(?i)pool(_?\dd)?[(\"]"),
    ],
)
def test_a_float32_pool_is_composed_just_where_no_pooling_kernel_is_written(backend, kernel):
    seen = set()
    for case in generated(150, ops=("pool",), dtypes=("float32",), max_nodes=1):
        if case.graph.nodes[0].kind != "l2":
            lines = resolve(BUILT_IN[backend].source)(case).statements()
            reached = bool(re.search(kernel, "\n".join(lines)))
            assert reached != bool(composed(backend, case)), case
            seen.add(reached)
    assert seen == {True, False}


@pytest.mark.parametrize("backend", ["torch", "tensorflow", "litert", "onnxruntime"])
def test_a_kernel_of_another_op_or_dtype_does_not_count(backend):
    codes = sample((2,), "int8")
    assert composed(backend, one_node("pow", codes, codes)) == ["y"]
    assert composed(backend, plain_cases("weights_reshape", "float32")[0]) == ["y"]
    assert composed(backend, plain_cases("pow", "float32")[0]) == []


FORMULA = """
from graphparity.graph.ops import op
op("square_plus", "T[*s], T[*s] -> T[*s]")(lambda f, a, b: f.add(f.mul(a, a), b))
"""


@pytest.fixture
def formula_case():
    exec(FORMULA, {})
    yield one_node("square_plus", sample((3,), "float32"), sample((3,), "float32", 1))
    del ops.OPS["square_plus"]


@pytest.mark.parametrize("backend", [name for name in BUILT_IN if name != "cpu"])
def test_a_formula_without_a_lowering_is_claimed_and_written_out(backend, formula_case):
    assert "square_plus" in resolve(BUILT_IN[backend].source).claims()[0]
    assert composed(backend, formula_case) == ["y"]
    script = reproducer(backend, formula_case, [evaluate(formula_case)["y"]], "A title")
    assert re.search("(?i)mul", script) and "square_plus" not in script


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_a_formula_runs_as_composed(backend, formula_case):
    with running(backend, before=FORMULA) as runner:
        assert not runner.fault(formula_case)
        assert runner.reply(formula_case).composed == ("y",)
        assert runner.reply(plain_cases("add", "float32")[0]).composed == ()
