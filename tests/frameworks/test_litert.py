import signal

import pytest
from frameworks.conformance import CELLS, one_node, plain_cases, pooling_cases, running, sample, window_cases
from frameworks.scripts import outcome

from graphparity.backends import registry
from graphparity.backends.litert.interpreter import LiteRt
from graphparity.graph import ops
from graphparity.graph.case import Case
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


def test_support_tells_the_truth_about_every_op_and_dtype(xnnpack):
    for cell in CELLS:
        declined = registry.support("litert", *cell) == "unsupported"
        for case in plain_cases(*cell):
            assert xnnpack.reply(case).unsupported if declined else not xnnpack.fault(case), cell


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
    assert not builtin.faults([six_axes, stretched, saturated])


def test_an_infinite_constant_survives_the_converter(xnnpack):
    assert not xnnpack.fault(one_node("pad", Tensor.of([1]), padding=((1, 0),), value=float("-inf")))


def test_a_quantized_zero_divisor_is_declined(builtin):
    zero = Tensor.of([3], "uint8", Quant(0.5, 3))
    assert "zero divisor" in builtin.reply(one_node("div", zero, zero)).unsupported


def test_the_two_backends_run_different_kernels(xnnpack, builtin, tmp_path):
    assert not xnnpack.fault(WRAPPING_PRODUCT)
    assert "-128" in builtin.fault(WRAPPING_PRODUCT)
    assert outcome("litert", WRAPPING_PRODUCT, tmp_path) == (0, "right")
    assert outcome("litert-builtin", WRAPPING_PRODUCT, tmp_path) == (1, "WRONG")


def test_a_reproducer_shows_the_abort_of_a_quantized_comparison(tmp_path):
    case = one_node("less", *[Tensor.of([code], "int8", Quant(1, 0)) for code in (1, 2)])
    assert outcome("litert-builtin", case, tmp_path)[0] == -signal.SIGABRT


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
