"""Invented faults of the less usual ops and dtypes, each shown by one node."""

import math
import signal

import numpy as np

from graphparity.graph.tensor import FLOATS, Array, Quant

from .cases import case, full, node, pool, ramp, tensor
from .catalogue import synthetic
from .effects import crash
from .plain import PlainBackend, Step


@synthetic("size", case(node("logical_or", "x", "z"), x=full(0, 17, dtype="bool"), z=full(1, dtype="bool")))
class OrTailCopiedFromAnd(PlainBackend):
    """After its vectors of 16, logical_or finishes a row with a scalar loop pasted from logical_and."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        result = super().combine(step, a, b)
        if step.node.op == "logical_or" and result.ndim and (vectored := result.shape[-1] // 16 * 16):
            result[..., vectored:] = (a & b)[..., vectored:]
        return result


@synthetic("size", case(node("dequantize", "x"), x=full(5, 32, dtype="uint8", quant=Quant(1.0, 3))))
class UnrolledDequantizeDropsOffset(PlainBackend):
    """Dequantize unrolls four vectors of 8, and the fourth does not subtract the zero point."""

    def dequantize(self, step: Step) -> Array:
        result = super().dequantize(step)
        index = np.arange(result.size).reshape(result.shape)
        fourth = (index % 32 >= 24) & (index < result.size // 32 * 32)
        quant = step.types[0].quant
        return np.where(fourth, step.x * np.float32(quant.scale), result) if quant else result


@synthetic("size", case(node("conv2d", "x", "x", layout="NCHW"), x=full(1, 1, 65, 1, 1)))
class DepthBlocksOverwrite(PlainBackend):
    """The matrix product takes its depth in blocks of 64, and each overwrites the sums of the one before."""

    def multiply(self, step: Step, filters: Array, columns: Array) -> Array:
        last = (filters.shape[-1] - 1) // 64 * 64
        return super().multiply(step, filters[..., last:], columns[..., last:, :])


@synthetic("size", case(node("clamp", "x", max=0), x=full(1, 1025)))
class ClampGridRoundsDown(PlainBackend):
    """Clamp works on a copy in blocks of 1024, and rounds their number down, though never to none."""

    def clamp(self, step: Step) -> Array:
        result = super().clamp(step)
        covered = max(result.size // 1024, 1) * 1024
        return np.where(np.arange(result.size).reshape(result.shape) < covered, result, step.x)


@synthetic(
    "attributes",
    case(
        node("conv2d", "x", "x", layout="NCHW", dilation=(1, 2), padding=((0, 0), (0, 2))), x=ramp(1, 1, 3, 3)
    ),
)
class WinogradIgnoresDilation(PlainBackend):
    """An ungrouped 3×3 convolution of stride 1 goes to the Winograd kernel, even when it is dilated."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        chosen = step.node.op == "conv2d" and step.node.groups == 1
        if chosen and all((axis.size, axis.stride) == (3, 1) for axis in self.axes(step)):
            return [taps[:, :1] + np.arange(3) for taps in positions]
        return positions


@synthetic("attributes", case(node("pad", "x", padding=((1, 0), *[(0, 0)] * 4)), x=ramp(1, 1, 1, 1, 1)))
class PadOuterAxesStartAtZero(PlainBackend):
    """Pad loops over a 4-D kernel, and the loop does not skip the leading padding of the outer axes."""

    def pad(self, step: Step) -> Array:
        padding = step.node.padding
        outer = tuple((0, before + after) for before, after in padding[:-4])
        return super().pad(step.with_attributes(padding=(*outer, *padding[-4:])))


@synthetic(
    "attributes", case(pool("max", "NCW", (1,), out_quant=Quant(1.0, 5)), x=ramp(1, 1, 1, dtype="int8"))
)
class MaxRequantizesOnScaleOnly(PlainBackend):
    """A quantized max pool copies codes when the two scales are equal, whatever the zero points."""

    def codes(self, step: Step, real: Array, quant: Quant) -> Array:
        source = step.types[0].quant
        if step.node.op == "pool" and step.node.kind == "max" and source and source.scale == quant.scale:
            quant = source
        return super().codes(step, real, quant)


@synthetic("indexing", case(node("weights_reshape", "w"), w=ramp(1, 1, 2, 1)))
class WeightsPitchIsHeight(PlainBackend):
    """weights_reshape steps from row to row by the kernel's height, which only a square kernel forgives."""

    def weights_reshape(self, step: Step) -> Array:
        weights, *bias = step.operands
        filters, channels, height, width = weights.shape
        cells = np.add.outer(np.arange(height) * height, np.arange(width))
        misread = weights.reshape(filters, channels, -1).take(cells, axis=2, mode="wrap")
        return super().weights_reshape(step.with_operands(misread, *bias))


@synthetic("values", case(node("quantize", "x", dtype="int8", quant=Quant(1.0, 0)), x=full(2.0**31)))
class QuantizeConvertsBeforeSaturating(PlainBackend):
    """Quantize converts to int32 and then saturates. As on x86, what does not fit becomes the least int32."""

    def nearest(self, step: Step, value: Array) -> Array:
        nearest = super().nearest(step, value)
        return np.where(nearest >= 2**31, -(2**31), nearest) if step.node.op == "quantize" else nearest


@synthetic("values", case(node("pow", "x", "x"), x=full(-1)))
class PowLosesOddSign(PlainBackend):
    """A float pow works on the base's magnitude, and restores the sign only for positive odd exponents."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        result = super().combine(step, a, b)
        return (
            np.where(b < 0, abs(result), result) if step.node.op == "pow" and step.dtype in FLOATS else result
        )


@synthetic(
    "values", case(node("minimum", "x", "z"), x=full(2**31 - 1, dtype="int32"), z=full(-2, dtype="int32"))
)
class MinimumBySignOfDifference(PlainBackend):
    """The branchless int32 minimum takes the sign of a difference, which wraps for operands far apart."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "minimum" and step.dtype == "int32":
            return np.where(a - b < 0, a, b)
        return super().combine(step, a, b)


@synthetic("values", case(node("prelu", "x", "x"), x=full(2, dtype="int8", quant=Quant(1.0, 4))))
class PreluTestsSignOfCode(PlainBackend):
    """The int8 prelu compares the code with 0, not with the zero point."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "prelu" and step.dtype == "int8":
            return np.where(step.x >= 0, a, a * b)
        return super().combine(step, a, b)


@synthetic(
    "values", case(node("select", "c", "x", "x"), c=full(1, dtype="bool"), x=full(math.inf, dtype="float16"))
)
class SelectBlendsByMultiplying(PlainBackend):
    """The float16 select multiplies each branch by its mask, so an infinity or NaN in the other leaks."""

    def select(self, step: Step) -> Array:
        condition, a, b = step.operands
        return condition * a + ~condition * b if step.dtype == "float16" else super().select(step)


@synthetic(
    "accumulator",
    case(node("squared_difference", "x", "z"), x=full(200, dtype="uint8"), z=full(0, dtype="uint8")),
)
class SquareOfCodesIn16Bits(PlainBackend):
    """With one scale for both operands, squared_difference squares the codes' difference in an int16."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        first, second = (kind.quant for kind in step.types)
        if step.node.op == "squared_difference" and first and second and first.scale == second.scale:
            difference = np.rint((a - b) / first.scale).astype(np.int16)
            return difference * difference * first.scale**2
        return super().combine(step, a, b)


@synthetic(
    "accumulator",
    case(
        node("conv2d", "x", "x", "b", layout="NCHW"),
        x=full(1.0625, 1, 1, 1, 1, dtype="bfloat16"),
        b=full(-1.125, 1, dtype="bfloat16"),
    ),
)
class SumsNarrowedBeforeBias(PlainBackend):
    """A bfloat16 convolution stores its sums and adds the bias in a second pass, which cancellation shows."""

    def multiply(self, step: Step, filters: Array, columns: Array) -> Array:
        sums = super().multiply(step, filters, columns)
        if step.dtype == "bfloat16" and len(step.operands) == 3:
            return self.store(step, sums).astype(np.float32)
        return sums


@synthetic("accumulator", case(pool("avg", "NCW", (1,)), x=tensor([[[1e8, 1]]])))
class AverageFromPrefixSums(PlainBackend):
    """A 1-D float32 average subtracts two prefix sums, so a large value spoils the windows after it."""

    def total(self, step: Step, terms: Array) -> Array:
        if not (step.pools("NCW", "NWC") and step.node.kind == "avg" and step.dtype == "float32"):
            return super().total(step, terms)
        prefix = np.pad(self.planes(step, step.x), ((0, 0), (0, 0), (1, 0))).cumsum(-1)
        (taps,) = self.positions(step)
        return prefix.take(taps[:, -1] + 1, -1, mode="clip") - prefix.take(taps[:, 0], -1, mode="clip")


@synthetic("crash", case(node("div", "x", "x"), x=full(0, dtype="uint8")))
class QuantizedDivisionTraps(PlainBackend):
    """The quantized div divides integers, and traps on a divisor at its zero point."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "div" and step.result.quant and (b == 0).any():
            crash(signal.SIGFPE)
        return super().combine(step, a, b)


@synthetic("exception", case(node("mul", "x", "x", out_quant=Quant(0.5, 0)), x=ramp(dtype="int8")))
class MultiplierMustShiftRight(PlainBackend):
    """The int8 mul turns its scales into a multiplier and a right shift, and raises if they exceed 1."""

    def binary(self, step: Step) -> Array:
        if step.node.op == "mul" and step.dtype == "int8":
            a, b, result = (kind.quant.scale for kind in (*step.types, step.result) if kind.quant)
            if a * b > result:
                raise ValueError("the output multiplier needs a negative shift")
        return super().binary(step)
