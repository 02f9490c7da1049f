"""Exported models are valid ONNX. That they mean the right thing is shown by running them on ONNX Runtime."""

import numpy as np
import onnx
import pytest
from definitions import scratch_registry
from faults.cases import case, node, tensor
from onnx.reference import ReferenceEvaluator

from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.errors import UsageError
from graphparity.graph.onnx import read_model, to_onnx
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def test_generated_cases_pass_the_checker_with_their_shapes():
    generator = Generator(Space(max_elements=128))
    for index in range(500):
        onnx.checker.check_model(to_onnx(generator.case(0, index)), full_check=True)


def test_awkward_names_and_outputs():
    inputs = {"": Tensor.of([1]), "y/Add": Tensor.of([2])}
    nodes = [
        ops.Arithmetic(name="y", op="add", inputs=tuple(inputs)),
        ops.Constant(name="c", value=Tensor.of(3)),
    ]
    model = to_onnx(Case.of(inputs, nodes, ["y", "y", "", "c"]))
    onnx.checker.check_model(model, full_check=True)
    assert len({output.name for output in model.graph.output}) == 4


def test_a_pool_comes_back_from_its_export_with_the_same_answers():
    generator, compared = (
        Generator(Space(ops=("pool",), dtypes=("float32", "uint8"), max_nodes=1, max_elements=128)),
        0,
    )
    for index in range(200):
        shown = generator.case(0, index)
        model = read_model(to_onnx(shown), inputs=shown.values)
        if model.case_count == 1 and not model.skipped:
            ((_, back),), name = model.cases, shown.graph.nodes[0].name
            assert evaluate(back)[name].overlaps(evaluate(shown)[name]).all(), repr(shown)
            compared += 1
    assert compared > 150


def test_direct_forms_and_formulas_go_out_and_come_back():
    values = np.random.default_rng(0).normal(size=(2, 3, 4))
    with scratch_registry():
        ops.op("gate", "T[*s] -> T[*s]")(lambda f, x: x * f.clamp(x + 1, min=0))
        shown = case(
            node("concat", "x", "x", axis=1, name="t"),
            node("matmul", "t", "w", "b", name="u"),
            node("softmax", "u", axis=1, name="v"),
            node("gate", "v"),
            **{"x": tensor(values), "w": tensor(values[0].T), "b": tensor([1, 2, 3])},
        )
        model = to_onnx(shown)
        onnx.checker.check_model(model, full_check=True)
        (theirs,) = ReferenceEvaluator(model).run(None, dict(shown.values))
        ((_, back),) = read_model(model, inputs=shown.values).cases
        for each in (shown, back):
            assert evaluate(each)["y"].accepts(theirs).all()
            assert not evaluate(each)["y"].accepts(theirs + 1e-3).any()


@pytest.mark.parametrize(("opset", "axes"), [(11, (1, 2)), (13, 2)])
def test_softmax_takes_its_axes_from_the_opset(opset, axes):
    x = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
    text = f'<ir_version: 7, opset_import: ["": {opset}]> g (float[2,3,4] x) => (float[2,3,4] y)'
    with scratch_registry():
        ((_, read),) = read_model(onnx.parser.parse_model(text + "{y = Softmax(x)}"), inputs={"x": x}).cases
        assert evaluate(read)["y"].accepts(np.exp(x) / np.exp(x).sum(axes, keepdims=True)).all()


def test_an_op_with_no_onnx_form_says_so():
    with scratch_registry():

        @ops.op("copy")
        class Copy(ops.Node):
            signature = ops.Signature("T[*s] -> T[*s]", T=["float32"])

            def reference(self, m, x):
                return x

        with pytest.raises(UsageError, match="'copy' has no ONNX form"):
            to_onnx(case(node("copy", "x"), x=tensor(1)))
