from importlib.metadata import version

import pytest
from frameworks.conformance import one_node, plain_cases, pooling_cases, running, sample, window_cases
from frameworks.scripts import outcome

from graphparity.backends.litert.interpreter import LiteRt
from graphparity.backends.protocol import ADAPTER_ERROR
from graphparity.backends.reproducer import reproducer
from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Quant, Tensor

WRAPPING_PRODUCT = one_node(
    "mul", *[Tensor.of([127] * 16, "int8", Quant(1, 0))] * 2, out_quant=Quant(0.25, 1)
)


@pytest.fixture(scope="module")
def xnnpack():
    with running("litert") as runner:
        yield runner


@pytest.fixture(scope="module")
def builtin():
    with running("litert-builtin") as runner:
        yield runner


def source(case):
    return "\n".join(LiteRt(case).statements())


def test_floats_take_the_converter_and_codes_keep_their_scales():
    assert "TFLiteConverter" in source(plain_cases("conv2d", "float32")[0])
    assert 'm.op("MUL", [a, b], "int8", [16], (0.25, 1)' in source(WRAPPING_PRODUCT)


@pytest.mark.parametrize("layout", ["NWC", "NCHW", "NDHWC"])
def test_every_small_window_is_written_right(builtin, layout):
    cases = [
        *(
            case
            for case in pooling_cases(layout)
            if case.graph.inputs["a"].dtype not in ("float32", "bfloat16")
        ),
        *window_cases("pool", "uint8", layout, kind="avg", exclude_padding=True),
        *window_cases("pool", "int8", layout, kind="avg"),
    ]
    assert not builtin.faults(case for case in cases[::2] if case.graph.nodes[0].op == "pool")


def test_windows_convert(xnnpack):
    cases = [case for case in pooling_cases("NCHW") if case.graph.types["y"].dtype == "float32"]
    assert not xnnpack.faults(cases[::13])


def test_what_the_kernels_lack_is_composed(builtin):
    six_axes = one_node(
        "pad", sample((2, 1, 2, 1, 1, 2), "int8"), padding=((1, 0), (0, 0), (0, 2)) * 2, value=3
    )
    stretched = one_node("prelu", sample((3, 1), "float16"), sample((4,), "float16"))
    saturated = one_node("pow", *[Tensor.of([100], "uint8", Quant(0.5, 0))] * 2)
    batched = one_node("matmul", sample((2, 1, 1, 2, 2, 3), "float32"), sample((3, 1, 3, 2), "float32"))
    assert not builtin.faults([six_axes, stretched, saturated, batched])


def test_an_infinite_constant_survives_the_converter(xnnpack):
    assert not xnnpack.fault(one_node("pad", Tensor.of([1]), padding=((1, 0),), value=float("-inf")))


def test_a_quantized_zero_divisor_is_declined(builtin):
    zero = Tensor.of([3], "uint8", Quant(0.5, 3))
    assert "zero divisor" in builtin.reply(one_node("div", zero, zero)).unsupported


@pytest.mark.parametrize("backend", ["litert", "litert-builtin"])
def test_only_one_backend_delegates_and_each_reproducer_agrees(backend, tmp_path, capfd):
    with running(backend, TF_CPP_MIN_LOG_LEVEL="0") as runner:
        wrong = runner.fault(WRAPPING_PRODUCT)
    assert ("XNNPACK" in capfd.readouterr().err) == (backend == "litert")
    assert outcome(backend, WRAPPING_PRODUCT, tmp_path) == ((1, "WRONG") if wrong else (0, "right"))


def test_the_converters_version_is_named_beside_litert(xnnpack):
    assert xnnpack.greeting["version"] == version("ai-edge-litert")
    assert xnnpack.greeting["libraries"]["tensorflow"].startswith("2.")
    for case, converted in ((plain_cases("add", "float32")[0], True), (WRAPPING_PRODUCT, False)):
        script = reproducer("litert", case, [evaluate(case)["y"]], "A title")
        assert ('print("tensorflow", tf.__version__)' in script) == converted


def test_a_schema_that_takes_no_arguments_is_no_bug_of_litert():
    older = "from ai_edge_litert import schema_py_generated as s; s.SubGraphT.__init__ = lambda self: None"
    with running("litert", before=older) as runner:
        assert runner.reply(WRAPPING_PRODUCT).unsupported.startswith(f"{ADAPTER_ERROR}: TypeError")


def test_a_reproducer_runs_the_converter(tmp_path):
    assert outcome("litert", plain_cases("conv2d", "float32")[1], tmp_path) == (0, "right")


def test_a_refusal_opens_with_the_converters_diagnosis_and_no_path(builtin):
    nodes = [
        ops.Constant(name="zero", inputs=(), value=Tensor.of([[0.0]])),
        ops.Arithmetic(name="y", op="maximum", inputs=("x", "zero")),
    ]
    error = builtin.reply(Case.of({"x": Tensor.of([1.0, -1.0])}, nodes, ["y"])).error
    if error is None:
        pytest.skip("this converter takes the graph")
    assert error.startswith("ConversionRefused: tf.Relu op requires the same shape")
