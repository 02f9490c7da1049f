import pytest
from frameworks.conformance import (
    CELLS,
    alone,
    generated,
    one_node,
    pooling_cases,
    running,
    sample,
)
from frameworks.scripts import outcome

from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.tensor import Quant, Tensor


@pytest.fixture(scope="module")
def runtime():
    with running("onnxruntime") as runner:
        yield runner


def test_it_claims_every_dtype_but_bfloat16(runtime):
    assert set(runtime.greeting["dtypes"]) == {dtype for _, dtype in CELLS} - {"bfloat16"}


def meets_known_limit(case):
    """No bfloat16; no indices with much padding; and a quantized average counts a ceil overhang."""
    (node,), x = case.graph.nodes, case.graph.inputs.get("a")
    if not isinstance(node, ops.Pooling):
        return False
    axes = node.axes(x)
    if node.op == "max_pool_indices":
        return any(max(axis.before, axis.after) >= axis.size for axis in axes)
    return x.dtype == "bfloat16" or (x.quant and node.kind == "avg" and any(axis.overhang for axis in axes))


@pytest.mark.parametrize("layout", ["NWC", "NCHW", "NDHWC"])
def test_every_small_window_is_exported_right(runtime, layout):
    assert not runtime.faults(case for case in pooling_cases(layout)[::3] if not meets_known_limit(case))


def test_generated_nodes_are_exported_right(runtime):
    cases = generated(200, declared_dtypes=tuple(runtime.greeting["dtypes"]))
    nodes = [alone(case, node, {}) for case in cases for node in case.graph.nodes]
    assert not runtime.lowering_faults(case for case in nodes if not meets_known_limit(case))


def test_prelu_stretches_both_operands(runtime):
    assert not runtime.fault(one_node("prelu", sample((3, 1), "float32"), sample((4,), "float32")))


def test_an_open_clamp_keeps_infinity(runtime):
    assert not runtime.fault(one_node("clamp", Tensor.of([float("inf"), -2]), min=-1))


def test_where_the_fused_quantized_average_is_wrong_its_reproducer_agrees(runtime, tmp_path):
    codes = Tensor.of([[[[10, 30, 80]]]], "uint8", Quant(1, 0))
    case = one_node("pool", codes, kind="avg", layout="NCHW", size=(1, 2), stride=(1, 2), rounding="ceil")
    assert outcome("onnxruntime", case, tmp_path) == ((1, "WRONG") if runtime.fault(case) else (0, "right"))


def test_a_name_stays_text_in_a_reproducer(tmp_path):
    name = 'x"\nraise SystemExit(7)\r#'
    case = Case.of(
        {name: Tensor.of([1, -2])}, [ops.Clamp(name="model", inputs=(name,), min=0)], ["model", name]
    )
    assert outcome("onnxruntime", case, tmp_path) == (0, "right")
