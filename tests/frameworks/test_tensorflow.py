import numpy as np
import pytest
from frameworks.conformance import (
    CELLS,
    generated,
    one_node,
    plain_cases,
    pooling_cases,
    running,
    sample,
    side_by_side,
)

from graphparity.backends.tensorflow.lowering import TensorFlow
from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import DTYPES, Quant, Tensor
from graphparity.harness.cli.backends import support


@pytest.fixture(scope="module")
def tensorflow():
    with running("tensorflow") as runner:
        yield runner


def source(case):
    return "\n".join(TensorFlow(case, literal=True).statements())


def test_support_covers_exactly_the_valid_cells():
    for backend in ("tensorflow", "tensorflow-xla"):
        cells = [
            (op, d) for op in ops.OPS for d in DTYPES if support(backend, op, d) in ("native", "composed")
        ]
        assert sorted(cells) == sorted(CELLS)
    assert support("tensorflow", "pool", "uint8") == "native"
    assert support("tensorflow-xla", "dequantize", "uint8") == "composed"


@pytest.mark.parametrize("layout", ["NWC", "NCHW", "NDHWC"])
def test_every_small_window_is_lowered_right(tensorflow, layout):
    assert not tensorflow.faults(pooling_cases(layout))


def test_generated_nodes_are_lowered_right(tensorflow):
    assert not tensorflow.lowering_faults(generated(300))


def test_eager_calls_reach_onednn_when_it_is_on(tensorflow, capfd):
    assert tensorflow.greeting["cpu"]["limits"]["TF_ENABLE_ONEDNN_OPTS"] == "0"
    with running("tensorflow", TF_ENABLE_ONEDNN_OPTS="true", ONEDNN_VERBOSE="1") as runner:
        if runner.greeting["machine"] != "x86_64":
            pytest.skip("other builds choose oneDNN by the size of the op")
        assert runner.greeting["cpu"]["limits"]["TF_ENABLE_ONEDNN_OPTS"] == "1"
        assert runner.reply(plain_cases("transpose", "float32")[0]).outputs
    assert "exec,cpu,reorder" in capfd.readouterr().err


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
def test_broadcasting_past_five_axes(tensorflow, dtype):
    a, b = sample((2, 1, 2, 1, 2, 1), dtype), sample((2, 1, 2, 1, 2), dtype, 1)
    assert not tensorflow.faults([one_node("prelu", a, b), one_node("broadcast_to", b, shape=(2,) * 6)])


def test_a_composed_result_saturates(tensorflow):
    codes = [Tensor.of([9, 0], "uint8", Quant(1.0, 5)), Tensor.of([5, 5], "uint8", Quant(1.0, 5))]
    assert not tensorflow.fault(one_node("div", *codes))


@pytest.mark.parametrize(
    ("same", "spelling"), [(True, '"SAME"'), (False, "[[0, 0], [1, 1], [1, 1], [0, 0]]")]
)
def test_padding_is_spelled_both_ways(tensorflow, same, spelling):
    x, padding = sample((1, 3, 3, 3), "float32"), ((1, 1), (1, 1))
    for case in (
        one_node("pool", x, kind="max", layout="NHWC", size=(3, 3), padding=padding, exclude_padding=same),
        one_node("conv2d", x, x, layout="NHWC" if same else "NCHW", padding=padding),
    ):
        assert spelling in source(case)
        assert not tensorflow.fault(case)


def test_a_flushed_subnormal_may_win_a_comparison_as_it_is():
    x = Tensor.of([[[-2e-40, -1e-40]]])
    for case in (
        one_node("pool", x, kind="max", layout="NCW", size=(2,)),
        one_node("prelu", x, Tensor.of(-3.0)),
    ):
        picked = np.full(case.graph.types["y"].shape, x.array.min())
        assert evaluate(case, frozenset({"flush_subnormals"}))["y"].accepts(picked).all()
        assert not evaluate(case)["y"].accepts(picked).any()


def test_pooling_with_too_many_taps_is_declined(tensorflow):
    x = Tensor(np.zeros((1, 2**15, 1), np.float32))
    case = one_node("max_pool_indices", x, layout="NWC", size=(2**14,), padding=((1, 0),))
    assert "taps are too many" in tensorflow.reply(case).unsupported


@pytest.mark.parametrize("mode", ["tensorflow-graph", "tensorflow-xla"])
def test_a_mode_compiles_windows(mode):
    with running(mode) as runner:
        assert not runner.fault(side_by_side(pooling_cases("NCHW")[::37]))


def test_xla_cannot_merge_a_zero_point_with_a_constant():
    nodes = [
        ops.Constant(name="c", inputs=(), value=Tensor.of(0.8)),
        ops.Dequantize(name="t", inputs=("x",)),
        ops.Arithmetic(name="y", op="add", inputs=("t", "c")),
    ]
    with running("tensorflow-xla") as runner:
        assert not runner.fault(Case.of({"x": Tensor.of(range(256), "uint8", Quant(1, 200))}, nodes, ["y"]))


def test_an_error_in_a_compiled_function_opens_with_its_diagnosis():
    nodes = [
        ops.Constant(name="c", inputs=(), value=sample((1, 1, 1, 1), "float32")),
        ops.Conv2d(name="t", inputs=("x", "x", "bias"), layout="NCHW"),
        ops.Arithmetic(name="y", op="add", inputs=("t", "c")),
    ]
    inputs = {"x": sample((2, 1, 1, 1), "float32"), "bias": sample((2,), "float32")}
    with running("tensorflow-graph") as runner:
        error = runner.reply(Case.of(inputs, nodes, ["y"])).error
    if error is None:
        pytest.skip("this Grappler rewrites the graph soundly")
    assert error.startswith("InvalidArgumentError: Must provide as many biases")


def test_a_reply_names_the_nodes_that_reached_no_kernel_of_their_own(tensorflow):
    window = {"layout": "NWC", "size": (2,), "inputs": ("x",)}
    nodes = [
        ops.Pool(name="plain", kind="max", **window),
        ops.Pool(name="gathered", kind="max", stride=(2,), dilation=(2,), **window),
        ops.Pool(name="root", kind="l2", **window),
    ]
    case = Case.of({"x": sample((1, 5, 1), "float32")}, nodes, [node.name for node in nodes])
    assert tensorflow.reply(case).composed == ("gathered", "root")
    assert tensorflow.reply(plain_cases("add", "float32")[0]).composed == ()
