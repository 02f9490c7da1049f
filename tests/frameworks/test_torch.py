import math

import numpy as np
import pytest
from frameworks.conformance import (
    CELLS,
    alone,
    generated,
    one_node,
    plain_cases,
    pooling_cases,
    running,
    sample,
)

from graphparity.backends import registry
from graphparity.backends.protocol import ADAPTER_ERROR
from graphparity.backends.torch.lowering import Torch
from graphparity.graph import ops
from graphparity.graph.case import MEMORIES, Case
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import DTYPES, NUMPY_DTYPE, Quant, Tensor
from graphparity.harness.cli.backends import support


@pytest.fixture(scope="module")
def torch():
    with running("torch") as runner:
        yield runner


def source(case):
    return "\n".join(Torch(case, literal=True).statements())


def test_only_a_bfloat16_sum_of_products_may_flush_a_subnormal(torch):
    def accepts_zero(op, dtype, **attributes):
        case = one_node(op, Tensor.of([[[[1]]]], dtype), Tensor.of([[[[2.0**-127]]]], dtype), **attributes)
        return evaluate(case, torch.traits)["y"].accepts(np.zeros((1, 1, 1, 1), NUMPY_DTYPE[dtype])).all()

    assert accepts_zero("conv2d", "bfloat16", layout="NCHW") and accepts_zero("matmul", "bfloat16")
    assert not accepts_zero("conv2d", "float32", layout="NCHW") and not accepts_zero("mul", "bfloat16")


def test_without_quantized_tensors_the_rest_is_still_claimed():
    with running("torch", before="import torch; del torch.quantize_per_tensor") as runner:
        assert set(runner.greeting["dtypes"]) == set(DTYPES) - {"uint8", "int8"}
        assert runner.reply(plain_cases("add", "int8")[0]).unsupported.startswith("this PyTorch has no quant")
        assert not runner.fault(plain_cases("add", "float32")[0])


def test_support_covers_exactly_the_valid_cells():
    claimed = [(op, d) for op in ops.OPS for d in DTYPES if support("torch", op, d) in ("native", "composed")]
    assert sorted(claimed) == sorted(CELLS)
    assert support("torch", "add", "uint8") == "native"
    assert support("torch", "sub", "uint8") == "composed"


@pytest.mark.parametrize("layout", ["NCW", "NHWC", "NCDHW"])
def test_every_small_window_is_lowered_right(torch, layout):
    assert not torch.faults(pooling_cases(layout))


def is_quantized_prelu_of_odd_rank(case):
    """PyTorch refuses it in both dtypes, on every CPU."""
    result = case.graph.types["y"]
    return case.graph.nodes[0].op == "prelu" and result.quant and result.rank in (0, 6)


def test_generated_nodes_are_lowered_right(torch):
    nodes = [alone(case, node, {}) for case in generated(300) for node in case.graph.nodes]
    assert not torch.lowering_faults(case for case in nodes if not is_quantized_prelu_of_odd_rank(case))


def test_a_wrong_lowering_is_told_from_a_bug_of_one_kernel():
    wrong = (
        "import torch; add = torch.add\n"
        "torch.add = lambda a, b: add(a, b) + (a.dtype == torch.float16)\n"
        "from graphparity.backends.torch.lowering import Torch; Torch.functions['sub'] = 'torch.mul'"
    )
    add, sub = (plain_cases(op, "float16") for op in ("add", "sub"))
    with running("torch", before=wrong) as runner:
        assert runner.faults(add) and not runner.lowering_faults(add)
        assert runner.lowering_faults(sub)


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("dtype", ["bfloat16", "int8", "bool"])
def test_any_storage_is_read_in_place(torch, dtype, memory):
    assert not torch.fault(one_node("reshape", sample((2, 3, 2, 2), dtype), shape=(24,), memory=memory))


def test_padding_never_wins_an_index(torch):
    x = Tensor.of(np.full((1, 2, 3), -math.inf))
    assert not torch.fault(one_node("max_pool_indices", x, layout="NCW", size=(3,), padding=((2, 0),)))


def test_indices_of_a_plane_too_large_for_a_byte(torch):
    x = sample((1, 12, 12, 2), "int8")
    assert not torch.fault(one_node("max_pool_indices", x, layout="NHWC", size=(2, 2)))


def test_half_l2_pooling_does_not_overflow_in_the_square(torch):
    x = Tensor.of([[[300, 400]]], "float16")
    assert not torch.fault(one_node("pool", x, kind="l2", layout="NCW", size=(2,)))


def test_native_parameters_are_passed_on():
    window = {"size": (3, 3), "stride": (2, 2), "padding": ((1, 1), (1, 1)), "rounding": "ceil"}
    x = sample((1, 1, 6, 6), "uint8")
    assert source(one_node("pool", x, kind="avg", layout="NCHW", exclude_padding=True, **window)) == (
        "y = F.avg_pool2d(a, kernel_size=(3, 3), stride=(2, 2), padding=(1, 1), ceil_mode=True, "
        "count_include_pad=False)"
    )


@pytest.mark.parametrize(("weights", "call"), [((3, 4), "F.linear("), ((2, 3, 4), "torch.matmul(")])
def test_a_matmul_with_a_bias_is_a_linear_layer_where_it_can_be(torch, weights, call):
    case = one_node("matmul", *[sample(shape, "float32") for shape in ((2, 1, 5, 3), weights, (4,))])
    assert call in source(case)
    assert not torch.fault(case)


@pytest.mark.parametrize(("layout", "spelling"), [("NHWC", 'padding="same"'), ("NCHW", "padding=(1, 1)")])
def test_convolution_spells_its_padding_both_ways(torch, layout, spelling):
    x = sample((1, 3, 3, 3), "float32")
    case = one_node("conv2d", x, x, layout=layout, padding=((1, 1), (1, 1)))
    assert spelling in source(case)
    assert not torch.fault(case)


@pytest.mark.parametrize("dtype", ["float16", "uint8"])
def test_global_pooling_has_its_own_kernel(torch, dtype):
    x = sample((2, 3, 4, 2), dtype)
    case = one_node("pool", x, kind="avg", layout="NHWC", size=(3, 4), exclude_padding=True)
    assert "F.adaptive_avg_pool2d" in source(case)
    assert not torch.fault(case)


def test_mkldnn_runs_its_own_kernels():
    with running("torch-mkldnn") as mkldnn:
        assert not mkldnn.fault(one_node("add", *[sample((1,) * 6, "float32")] * 2))
        x, weights = sample((1, 1, 3, 3), "float32"), sample((1, 1, 2, 2), "float32")
        assert not mkldnn.fault(one_node("conv2d", x, weights, layout="NCHW", padding=((0, 1), (0, 1))))
    mode = registry.resolve(registry.BUILT_IN["torch-mkldnn"].source)
    assert "a.to_mkldnn()" in mode(plain_cases("pool", "float32")[0]).statements()[0]


def test_qnnpack_pools_in_three_dimensions():
    x = sample((1, 2, 2, 2, 3), "uint8")
    with running("torch-qnnpack") as qnnpack:
        assert not qnnpack.fault(one_node("pool", x, kind="max", layout="NCDHW", size=(2, 2, 2)))


def test_compile_takes_constants_and_codes():
    quant = Quant(0.1, 3)
    nodes = [
        ops.Constant(name="c", value=sample((4,), "int8")),
        ops.Arithmetic(name="s", op="add", inputs=("x", "c"), out_quant=quant),
        ops.Pool(name="y", inputs=("s",), kind="max", layout="NCW", size=(2,), padding=((1, 0),)),
    ]
    case = Case.of({"x": sample((1, 2, 4), "int8")}, nodes, ["y", "x"])
    misspelt = "from graphparity.backends.torch.lowering import Torch; Torch.functions['sub'] = 'torch.sup'"
    with running("torch-compile", before=misspelt) as compiled:
        assert compiled.reply(plain_cases("sub", "float32")[0]).unsupported.startswith(ADAPTER_ERROR)
        assert not compiled.fault(case)
        large = ops.Constant(name="c", value=sample((1025,), "float32"))  # too large to be written out
        assert not compiled.fault(Case.of({}, [large], ["c"]))
