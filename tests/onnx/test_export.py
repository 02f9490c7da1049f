"""Exported models are valid ONNX. That they mean the right thing is shown by running them on ONNX Runtime."""

import onnx

from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.onnx import read_model, to_onnx
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def test_generated_cases_pass_the_checker_with_their_shapes():
    generator = Generator(Space(max_elements=128))
    for index in range(1000):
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
        case = generator.case(0, index)
        model = read_model(to_onnx(case), inputs=case.values)
        if model.case_count == 1 and not model.skipped:
            ((_, back),), name = model.cases, case.graph.nodes[0].name
            assert evaluate(back)[name].overlaps(evaluate(case)[name]).all(), repr(case)
            compared += 1
    assert compared > 150
