"""The reducer leaves local minima, does not slide into another fault, and copes with a small budget."""

import numpy as np
import pytest
from faults import FAULTS
from faults.cases import case, constant, full, node, pool, ramp, tensor
from faults.plain import PlainBackend
from support import checker_of, findings_of

from graphparity.graph.tensor import Quant
from graphparity.harness.runs.records import Condition
from graphparity.harness.shrinking import probe
from graphparity.harness.shrinking.cost import input_elements


def findings(names, cases):
    spec = f"faults.planted:{names}"
    is_pass = names in FAULTS and FAULTS[names].is_pass
    return findings_of(
        checker_of("faults.plain:PlainBackend", passes=[spec]) if is_pass else checker_of(spec), cases
    )


STUCK = {
    # The weights become the input, and padding makes up for the rest.
    "WinogradIgnoresDilation": case(
        node("conv2d", "x", "w", layout="NCHW", dilation=(1, 4)), x=ramp(1, 1, 3, 9), w=ramp(1, 1, 3, 3)
    ),
    # Another dtype, and fewer elements.
    "IndicesInDataLanes": case(
        node("max_pool_indices", "x", layout="NCW", size=(1,)), x=full(1, 1, 1, 2050, dtype="float16")
    ),
    # One operand fewer, and values that still cancel.
    "SumsNarrowedBeforeBias": case(
        node("conv2d", "x", "w", "b", layout="NCHW"),
        x=full(9, 1, 1, 1, 1, dtype="bfloat16"),
        w=full(-3.453125, 1, 1, 1, 1, dtype="bfloat16"),
        b=full(32, 1, dtype="bfloat16"),
    ),
    # One constant fewer, and another rank.
    "clamp_first_operand": case(
        constant("low", full(0)),
        constant("high", full(3)),
        node("maximum", "low", "x", name="m"),
        node("minimum", "m", "high"),
        x=ramp(),
    ),
}


@pytest.mark.parametrize("name", STUCK)
def test_two_things_change_together(name):
    (finding,) = findings(name, [STUCK[name]])
    minimal = FAULTS[name].minimal
    assert len(finding.case.graph.nodes) == len(minimal.graph.nodes)
    assert input_elements(finding.case) == input_elements(minimal)
    assert finding.shrinkage.complete


def test_the_search_is_the_same_every_time():
    first, second = (findings("clamp_first_operand", [STUCK["clamp_first_operand"]])[0] for _ in range(2))
    assert (first.id, first.case) == (second.id, second.case)


def test_the_search_does_not_trade_one_fault_for_a_smaller_one():
    deep = case(node("conv2d", "x", "w", layout="NHWC"), x=ramp(1, 1, 1, 70), w=ramp(1, 1, 1, 70))
    (finding,) = findings("DepthBlocksOverwrite__Im2colLeavesStaleLanes", [deep])
    assert input_elements(finding.case) == 65


def padded_averages(dtype="float32"):
    rng = np.random.default_rng(0)
    for size, stride, extent in ((3, 2, 6), (4, 3, 9), (5, 2, 8), (3, 3, 7), (5, 4, 11)):
        window = pool("avg", "NCHW", (size, size), stride=(stride, stride), rounding="ceil")
        yield case(window, x=tensor(rng.uniform(1, 9, (2, 3, extent, extent + stride)), dtype))


def test_a_few_attempts_go_a_long_way_and_make_one_finding(monkeypatch):
    monkeypatch.setattr(probe, "ATTEMPTS", 30)
    (finding,) = findings("AverageCountsOverhang", list(padded_averages()))
    assert not finding.shrinkage.complete
    assert input_elements(finding.case) <= 12
    # No other layout was tried, so the trigger excuses none.
    assert finding.trigger["pool.layout"] == Condition(among=("NCHW",))
    assert "pool.overhang" in finding.trigger


def test_shrinks_that_are_cut_short_keep_two_faults_apart(monkeypatch):
    monkeypatch.setattr(probe, "ATTEMPTS", 30)
    channels_last = case(pool("avg", "NHWC", (2, 2)), x=ramp(2, 4, 4, 3))
    found = findings("AverageCountsOverhang__PoolReadsNhwcAsNchw", [*padded_averages(), channels_last])
    assert [finding.case.graph.nodes[0].layout for finding in found] == ["NCHW", "NHWC"]


def test_a_fault_of_one_element_windows_hides_none_of_wider_ones():
    shown = [FAULTS[name].minimal for name in ("ConvolutionWritesDense", "Im2colCopiesRowPadding")]
    assert len(findings("ConvolutionWritesDense__Im2colCopiesRowPadding", shown)) == 2


class OverflowsThenWraps(PlainBackend):
    """Its half-precision sums may overflow, as it declares. Its one fault is to quantize infinity to 0."""

    allow, dtypes = ("half_accumulate",), ("float16", "float32", "uint8")

    def total(self, step, terms):
        return super().total(step, terms).astype(step.x.dtype).astype(np.float32)

    def quantize(self, step):
        return np.where(np.isinf(step.x), 0, super().quantize(step)).astype(step.node.dtype)


def test_a_fault_that_an_unusual_right_result_brings_out_is_blamed_on_its_own_node():
    mean = pool("avg", "NCW", (2,), name="mean")
    codes = node("quantize", "mean", dtype="uint8", quant=Quant(1.0, 0))
    checker = checker_of("harness.test_shrinking:OverflowsThenWraps")
    (finding,) = findings_of(checker, [case(mean, codes, x=full(40_000, 1, 1, 2, dtype="float16"))])
    assert [each.op for each in finding.case.graph.nodes] == ["quantize"]


def test_it_is_a_repeat_even_if_only_some_of_the_results_are_unusual():
    mean = pool("avg", "NCW", (2,), name="mean")
    codes = node("quantize", "mean", dtype="uint8", quant=Quant(1.0, 0))
    alone = case(codes.replace(inputs=("x",)), x=tensor([np.inf], "float16"))
    # The second sum may overflow, as far as the reference knows, but does not.
    partly = case(mean, codes, x=tensor([[[40_000, 40_000], [32_752, 32_752]]], "float16"))
    assert len(findings_of(checker_of("harness.test_shrinking:OverflowsThenWraps"), [alone, partly])) == 1


def test_a_fault_in_what_all_ops_share_is_one_finding():
    nodes = [node("add", "x", "x"), pool("max", "NCW", (2,)), node("clamp", "x", min=0)]
    found = findings("RepeatedOutputBoundOnce", [case(n, outputs=("y", "y"), x=ramp(1, 1, 2)) for n in nodes])
    assert [[each.op for each in finding.case.graph.nodes] for finding in found] == [["reshape"]]
