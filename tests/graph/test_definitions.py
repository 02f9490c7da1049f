"""What follows from an op's definition, and which definitions are refused."""

import math
from typing import Annotated, Literal

import numpy as np
import pytest
from definitions import scratch_registry
from faults.cases import case, node, tensor
from faults.plain import PlainBackend
from support import generated

import graphparity as gp
from graphparity.graph.casefile import case_json
from graphparity.graph.errors import UsageError
from graphparity.graph.expansion import expanded
from graphparity.graph.facts import all_keys, fact_named, facts, features
from graphparity.graph.ops import OPS, Axis, AxisSet, Direct, InvalidDefinition, Node, Signature
from graphparity.graph.ops.drawing import drawn, main_shape
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import DTYPES, NUMBERS, NUMPY_DTYPE, Quant, TensorType
from graphparity.strategies.choices import Choices

SAME = "T[*s], T[*s] -> T[*s]"


@pytest.fixture(autouse=True)
def registry():
    with scratch_registry():
        yield


@pytest.fixture
def gate():
    @gp.op("gate", SAME, dtypes=(*gp.FLOATS, "int8"))
    def gate(f, x, y, *, gain=0.1, twice: bool = False):
        return (x * gain + y) * f.clamp(y, min=0) * (2 if twice else 1)


def accepts(shown, answer):
    return bool(evaluate(shown)["y"].accepts(answer).all())


@pytest.mark.parametrize("dtype", gp.FLOATS)
def test_a_formula_accepts_a_fused_kernel_and_a_composed_one_but_no_other_formula(gate, dtype):
    x, y = (tensor(values, dtype) for values in np.random.default_rng(0).normal(0, 4, (2, 2000)))
    shown = case(node("gate", "a", "b"), a=x, b=y)
    a, b = (each.array.astype(np.float64) for each in (x, y))
    (composed,) = PlainBackend().run(shown.with_graph(expanded(shown.graph)))
    assert accepts(shown, composed)
    assert accepts(shown, ((a * 0.1 + b) * np.maximum(b, 0)).astype(NUMPY_DTYPE[dtype]))
    assert not accepts(shown, ((a * 0.11 + b) * np.maximum(b, 0)).astype(NUMPY_DTYPE[dtype]))


def test_a_formula_on_codes_rounds_once(gate):
    x, y = (tensor([code], "int8", quant=Quant(1, 0)) for code in (4, 10))
    shown = case(node("gate", "a", "b"), a=x, b=y)
    assert [accepts(shown, [code]) for code in (100, 104)] == [False, True]


def test_a_formula_op_is_stored_and_loaded_with_its_attributes(gate, tmp_path):
    shown = case(node("gate", "x", "x", gain=math.inf, twice=True), x=tensor([1, 2]))
    (path := tmp_path / "case.json").write_text(case_json(shown))
    assert gp.load_case(path) == shown
    assert (facts(shown)["gate.gain"], facts(shown)["gate.twice"]) == ({"inf"}, {"true"})


def test_attributes_that_a_step_of_the_formula_refuses_make_the_node_invalid():
    gp.op("between", "T[*s] -> T[*s]")(lambda f, x, *, low=0.0, high=1.0: f.clamp(x, min=low, max=high))
    with pytest.raises(gp.InvalidCase, match="clamp in its formula: needs min ≤ max"):
        case(node("between", "x", low=2.0), x=tensor(1))


def test_expansion_keeps_names_apart_and_goes_through_formulas_of_formulas(gate):
    gp.op("gates", "T[*s] -> T[*s]")(lambda f, x: f.gate(f.gate(x, x), x))
    shown = case(node("gates", "y/gate/mul"), **{"y/gate/mul": tensor([1, 2])})
    plain = expanded(shown.graph)
    assert not any(each.is_formula for each in plain.nodes)
    assert accepts(shown, PlainBackend().run(shown.with_graph(plain))[0])
    assert expanded(shown.graph, keep=lambda each: each.op == "gates") is shown.graph


@pytest.mark.parametrize(
    ("arguments", "function", "message"),
    [
        (("add", SAME), lambda f, x, y: x, "already taken"),
        (("My op", SAME), lambda f, x, y: x, "lower-case"),
        (("mine",), lambda f, x: x, "needs a name and a signature"),
        (("mine", "T[*s]"), lambda f, x: x, "needs '->'"),
        (("mine", "T(s) -> T[s]"), lambda f, x: x, "is not written like"),
        (("mine", "T[m] -> T[n]"), lambda f, x: x, "n in its result, but in no required operand"),
        (("mine", "T[n], I[n] -> T[n]"), lambda f, x, y: x, "which dtypes I stands for"),
        (("mine", "T[*a, n, *b] -> T[*a, n, *b]"), lambda f, x: x, "needs one Axis attribute"),
        (("mine", SAME), lambda f, x: x, "must take f, then the operands"),
        (("mine", SAME), lambda f, x, y, *, how="a": x, "'how' needs a type"),
        (("mine", SAME), lambda f, x, y, *, labels=1: x, "cannot be called 'labels'"),
        (("mine", SAME), lambda f, x, y: f.mull(x, y), "unknown op 'mull'"),
        (("mine", SAME), lambda f, x, y: f.clamp(x, least=0), "clamp in its formula"),
        (("mine", SAME), lambda f, x, y: x < y, r"gives bool\[2, 3\], but its signature says float32"),
        (("mine", SAME), lambda f, x, y: x if x > y else y, "cannot branch"),
        (("mine", SAME), lambda f, x, y: None, "must return a value"),
    ],
)
def test_a_faulty_formula_is_refused(arguments, function, message):
    before = dict(OPS)
    with pytest.raises(InvalidDefinition, match=message):
        gp.op(*arguments)(function)
    assert before == OPS


def test_a_class_needs_a_signature_and_a_reference_of_its_own():
    class Bare(Node):
        pass

    class Heir(OPS["add"]):
        pass

    with pytest.raises(InvalidDefinition, match="needs a `signature"):
        gp.op("bare")(Bare)
    with pytest.raises(InvalidDefinition, match="`reference` or a `formula` of its own"):
        gp.op("heir")(Heir)


def test_the_declarations_can_express_reductions_gathers_and_casts():
    @gp.op("largest")
    class Largest(Node, kw_only=True):
        signature = Signature("x: T[*s] -> T[*s]", T=NUMBERS)
        axes: Annotated[tuple[int, ...], AxisSet()]
        keepdims: bool = False

        def labels(self, *operands):
            return super().labels(*operands).reduced(self.axes, self.keepdims)

        def free_extents(self, *operands):
            return [1] * len(self.axes)

        def reference(self, m, x):
            return x.map(lambda array: array.max(self.axes, keepdims=self.keepdims))

    @gp.op("take")
    class Take(Node, kw_only=True):
        signature = Signature("x: T[*a, n, *b], at: I[*p] -> T[*a, *p, *b]", T=DTYPES, I=["int32"])
        onnx = Direct("Gather", axis="axis")
        axis: Annotated[int, Axis()]

        def reference(self, m, x, at):
            return x.map(lambda array: array.take(at.low.astype(int), self.axis))

    @gp.op("widen")
    class Widen(Node, kw_only=True):
        signature = Signature("x: T[*s] -> dtype[*s]", T=["float16"])
        dtype: Literal["float32"]

        def reference(self, m, x):
            return x

    x, at = tensor(np.arange(24).reshape(2, 3, 4), "float16"), tensor([[2, 0]], "int32")
    shown = case(
        node("take", "x", "at", axis=-2, name="t"),
        node("largest", "t", axes=(-1, 0), keepdims=True, name="u"),
        node("widen", "u", dtype="float32"),
        x=x,
        at=at,
    )
    assert shown.graph.types["y"] == TensorType("float32", (1, 1, 2, 1))
    assert accepts(shown, x.array.take(at.array, 1).max((0, 3), keepdims=True))
    found = facts(shown)
    assert (found["take.n"], found["take.axis"], found["take.dtype"]) == (3, {"middle"}, {"float16"})
    assert (found["largest.axes_attribute"], found["widen.to"]) == ({"first", "last"}, {"float32"})


def test_axes_with_one_label_have_one_extent_in_generated_cases():
    for shown in generated(150):
        for each in shown.graph.nodes:
            types = [*shown.graph.operand_types(each), shown.graph.types[each.name]]
            labels, extents = each.labels(*types[:-1]), {}
            for own, kind in zip((*labels.operands, labels.result), types, strict=True):
                for label, extent in zip(own, kind.shape, strict=True):
                    assert not label or extents.setdefault(label, extent) == extent, each
            assert each.work(*types[:-1]) >= types[-1].size


@pytest.mark.parametrize("op", ["matmul", "softmax", "concat", "add", "select", "dequantize", "quantize"])
def test_what_is_drawn_from_a_definition_is_valid_and_takes_every_count_of_operands(op):
    choices, definition, counts = Choices(op), OPS[op], set()
    for _ in range(100):
        dtype, rank = choices.pick(definition.dtypes(op)), choices.pick(definition.signature.ranks())
        shape = main_shape(definition, rank, lambda: choices.integer(1, 3))
        x = TensorType(dtype, shape, Quant(2, 1) if dtype in ("int8", "uint8") else None)
        attributes, types = drawn(definition, choices, x, lambda: choices.integer(1, 3))
        definition(name="y", op=op, **attributes).resolve(*types)
        counts.add(len(types))
    assert counts == set(definition.arity[:4])


def test_facts_come_from_labels_operands_and_values():
    ones = [tensor(np.ones(shape)) for shape in ((5, 1, 2, 9), (3, 9, 1))]
    shown = case(node("matmul", "a", "b", "c"), a=ones[0], b=ones[1], c=tensor([-math.inf]))
    found = facts(shown)
    assert [found.get(f"matmul.{name}") for name in ("batch", "m", "k", "n", "bias")] == [15, 2, 9, None, 1]
    assert "matmul.third" not in list(found)
    assert found.everything()["matmul.third"] == found["matmul.result"] == {"-inf", "negative"}
    assert features(shown.graph, shown.graph.nodes[0]) == ["bias"]
    assert fact_named("matmul.k").worded(number=9) == "k ≥ 9"
    assert (
        fact_named("matmul.third").worded(["nan", "negative"])
        == "nan or a negative value in the third operand"
    )
    with pytest.raises(UsageError, match=r"did you mean pool\.stride"):
        fact_named("pool.strid")


def test_every_fact_of_generated_cases_has_a_valid_key_and_a_wording():
    valid = all_keys()
    for shown in generated(40):
        for key, value in facts(shown).everything().items():
            assert (
                valid[key].worded(sorted(value)) if isinstance(value, set) else valid[key].worded((), value)
            )
