"""The reference against the node tests that the onnx package ships, whose answers are not our own."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case import node as node_tests

from graphparity.graph.onnx import read_model
from graphparity.graph.onnx.rules import RULES
from graphparity.graph.reference import evaluate

DOCS = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
MODULES = {
    "And": "and_",
    "Or": "or_",
    "Not": "not_",
    "LessOrEqual": "less_or_equal",
    "GreaterOrEqual": "greater_or_equal",
}
# Its expected values are written out to four digits, so it is held to its own tolerance.
ROUNDED = "averagepool_2d_ceil_last_window_starts_on_pad"


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


@cache
def shipped():
    """Each test, read as a model, with its expected outputs. Importing a module registers its tests."""
    for op in RULES:
        import_module(f"{node_tests.__name__}.{MODULES.get(op, op.lower())}")
    tests = {}
    for test in node_tests._NodeTestCases:
        graph, ((inputs, outputs),) = test.model.graph, test.data_sets
        if "_expanded" not in test.name and graph.node[0].op_type in RULES:
            pairs = zip(graph.input, inputs, strict=True)
            given = {x.name: as_array(value) for x, value in pairs if x.type.HasField("tensor_type")}
            expected = dict(zip([y.name for y in graph.output], outputs, strict=True))
            tests[test.name.removeprefix("test_")] = read_model(test.model, inputs=given), expected, test
    return tests


def test_the_reference_accepts_every_expressible_node_test():
    wrong, ops = [], []
    for name, (model, expected, test) in shipped().items():
        if model.skipped:
            continue
        ranges = {x: accepted for _, case in model.cases for x, accepted in evaluate(case).items()}
        for output, value in expected.items():
            array, accepted = as_array(value), ranges[output]
            assert array.shape == accepted.low.shape, name
            # Acceptance means little unless the range is narrow.
            np.testing.assert_allclose(
                accepted.high, accepted.low, rtol=1e-4, atol=1e-5 + is_tie(test), err_msg=name
            )
            if name == ROUNDED:
                np.testing.assert_allclose(accepted.low, array, rtol=test.rtol, atol=test.atol)
            elif not accepted.accepts(array).all():
                wrong.append(name)
        ops.append(test.model.graph.node[0].op_type)
    assert not wrong
    assert set(ops) == set(RULES)
    assert f"passes the {len(ops)} that can be expressed" in DOCS


def is_tie(test):
    """QuantizeLinear's test holds halves, where either code is right."""
    return test.model.graph.node[0].op_type == "QuantizeLinear"


def test_the_docs_list_what_cannot_be_expressed():
    rows = re.findall(r"^\| (.+) \| (`.+`) \|$", DOCS.partition("## ONNX's node tests")[2], re.MULTILINE)
    listed = {name: reason for reason, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert listed == {
        name: model.skipped[0].reason for name, (model, _, _) in shipped().items() if model.skipped
    }
