"""Held-out faults of value ranges and of the width that arithmetic is done in."""

import numpy as np

from graphparity.graph.ops import Comparison
from graphparity.graph.tensor import FINITE_RANGE, FLOATS, Array, Quant

from .cases import case, full, node, pool, tensor
from .catalogue import held_out
from .plain import PlainBackend, Step


@held_out("values", case(node("broadcast_to", "x", shape=(2,)), x=full(0.5)))
class FractionFilledAsZero(PlainBackend):
    """Broadcasting one float clears the result if the value is zero, which it tests as an integer."""

    def broadcast_to(self, step: Step) -> Array:
        result = super().broadcast_to(step)
        if step.dtype in FLOATS and step.x.size == 1 < result.size and abs(self.load(step).item()) < 1:
            return np.zeros_like(result)
        return result


@held_out("values", case(pool("max", "NCW", (2,)), x=tensor([[[-1, -2]]], "bfloat16")))
class MaxComparesBitPatterns(PlainBackend):
    """The bfloat16 max pool compares bits as signed integers, which reverses the order of the negatives."""

    def maximum(self, step: Step) -> Array:
        maxima = super().maximum(step)
        if step.dtype == "bfloat16":
            return np.where(maxima < 0, self.taps(step, np.inf).min(-1), maxima)
        return maxima


@held_out("values", case(node("sub", "x", "x"), x=full(-128, dtype="int8")))
class SubNegatesLeastCode(PlainBackend):
    """The int8 sub adds the negated codes of its second operand, and negating −128 saturates at 127."""

    def load(self, step: Step, slot: int = 0) -> Array:
        if step.node.op == "sub" and step.dtype == "int8" and slot == 1:
            step = step.with_operands(step.x, np.maximum(step.operands[1], -127))
        return super().load(step, slot)


@held_out("values", case(pool("l2", "NCW", (1,), stride=(2,)), x=full(0, 1, 1, 1)))
class RootFromReciprocalRoot(PlainBackend):
    """A float32 l2 pool takes its root as s × rsqrt(s), which is NaN for a window of zeros."""

    def pool(self, step: Step) -> Array:
        result = super().pool(step)
        if step.node.kind == "l2" and step.dtype == "float32":
            return np.where(result == 0, np.float32(np.nan), result)
        return result


@held_out(
    "values",
    case(node("less", "x", "z"), x=full(255, dtype="uint8"), z=full(200, dtype="uint8", quant=Quant(2.0, 0))),
)
class ComparisonSaturatesSecondOperand(PlainBackend):
    """A quantized comparison brings its second operand into the range of the first, and saturates it."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if isinstance(step.node, Comparison) and (quant := step.types[0].quant):
            least, greatest = ((code - quant.zero_point) * quant.scale for code in FINITE_RANGE[step.dtype])
            b = np.clip(b, least, greatest)
        return super().combine(step, a, b)


@held_out("values", case(node("div", "x", "x"), x=full(2.0**-20, dtype="float16")))
class ScalarDivisorInverted(PlainBackend):
    """A float16 div by one element multiplies by its reciprocal, which overflows for a tiny divisor."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "div" and step.dtype == "float16" and b.size == 1:
            reciprocal = np.asarray(1 / b).astype(np.float16)
            if np.isinf(reciprocal).all():
                return a * reciprocal
        return super().combine(step, a, b)


@held_out("values", case(node("weights_reshape", "w"), w=full(-128, 1, 1, 1, 1, dtype="int8")))
class WeightsPackedSymmetric(PlainBackend):
    """weights_reshape takes int8 weights of zero point 0 for symmetric, and narrows them to ±127."""

    def weights_reshape(self, step: Step) -> Array:
        result, quant = super().weights_reshape(step), step.result.quant
        symmetric = step.dtype == "int8" and quant and quant.zero_point == 0
        return np.maximum(result, -127) if symmetric else result


@held_out(
    "accumulator",
    case(
        pool("avg", "NCW", (1000,), padding=((999, 0),), out_quant=Quant(2.0**-9, 0)),
        x=full(255, 1, 1, 1, dtype="uint8"),
    ),
)
class ReciprocalHas16Bits(PlainBackend):
    """A uint8 average multiplies by a reciprocal of 16 fractional bits, too few for a large window."""

    def average(self, step: Step) -> Array:
        means = super().average(step)
        if step.dtype == "uint8" and step.node.kind == "avg":
            divisor = self.divisor(step)
            return means * (divisor * (2**16 // np.maximum(divisor, 1)) / 2**16)
        return means


@held_out("accumulator", case(pool("l2", "NCW", (1,), stride=(2,)), x=full(300, 1, 1, 1, dtype="float16")))
class SquaresTakenBeforeWidening(PlainBackend):
    """A float16 l2 pool sums in float32, but squares in float16 first."""

    def total(self, step: Step, terms: Array) -> Array:
        if step.dtype == "float16" and step.node.kind == "l2":
            terms = terms.astype(np.float16).astype(np.float32)
        return super().total(step, terms)


@held_out("accumulator", case(node("mul", "x", "z"), x=full(2**23, dtype="int32"), z=full(1, dtype="int32")))
class MulUses24BitMultiplier(PlainBackend):
    """The int32 mul uses a GPU's fast multiplier, which reads only the low 24 bits of each operand."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "mul" and step.dtype == "int32":
            a, b = a << 8 >> 8, b << 8 >> 8
        return super().combine(step, a, b)
