"""Pairs of faults in elementwise ops and quantization."""

import math

import numpy as np
from faults.plain import Step

from graphparity.graph.tensor import FLOATS, Array

from .nesting import RIGHT, Faulty, pair


class MaximumDropsNan(Faulty):
    """A float maximum returns the number beside a NaN."""

    def meets(self, step: Step) -> bool:
        return (
            step.node.op == "maximum"
            and step.dtype in FLOATS
            and any(np.isnan(self.load(step, i)).any() for i in (0, 1))
        )

    def first(self, step: Step) -> Array:
        return self.store(step, np.fmax(self.load(step, 0), self.load(step, 1)))


@pair("maximum")
class MaximumTurnsNanToInfinity(MaximumDropsNan):
    """In float32 it returns infinity there."""

    def regresses(self, step: Step) -> bool:
        return step.dtype == "float32"

    def second(self, step: Step, out: Array) -> Array:
        return np.where(np.isnan(RIGHT.binary(step)), np.float32(np.inf), out)


class AddSkipsTail(Faulty):
    """A float add of more than 8 elements copies its first operand after the last whole vector."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "add" and step.dtype in FLOATS and math.prod(step.result.shape) > 8

    def first(self, step: Step) -> Array:
        out = np.array(RIGHT.binary(step), order="C")
        tail = out.size // 8 * 8
        out.flat[tail:] = np.broadcast_to(step.x, out.shape).flat[tail:]
        return out


@pair("add")
class AddRepeatsVector(AddSkipsTail):
    """From 32 elements on, the second vector is also a copy of the first."""

    def regresses(self, step: Step) -> bool:
        return math.prod(step.result.shape) >= 32

    def second(self, step: Step, out: Array) -> Array:
        out.flat[8:16] = out.flat[:8]
        return out


class BroadcastSwapsSub(Faulty):
    """A sub whose first operand is broadcast swaps its operands."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "sub" and step.x.shape != step.result.shape

    def first(self, step: Step) -> Array:
        return self.store(step, self.load(step, 1) - self.load(step, 0))


@pair("sub")
class BroadcastSubAdds(BroadcastSwapsSub):
    """If that operand is one element, it adds them."""

    def regresses(self, step: Step) -> bool:
        return step.x.size == 1

    def second(self, step: Step, out: Array) -> Array:
        return self.store(step, self.load(step, 1) + self.load(step, 0))


class MulWrapsAtSixteenBits(Faulty):
    """An int32 product is kept in 16 bits."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "mul" and step.dtype == "int32"

    def first(self, step: Step) -> Array:
        return RIGHT.binary(step).astype(np.int16).astype(np.int32)


@pair("mul")
class MulSaturatesAtSixteenBits(MulWrapsAtSixteenBits):
    """A product that is too large and positive saturates instead."""

    def regresses(self, step: Step) -> bool:
        return True

    def second(self, step: Step, out: Array) -> Array:
        return np.where(RIGHT.binary(step) > 32767, np.int32(32767), out)


class DivByZeroIsZero(Faulty):
    """A float division by zero gives zero."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "div" and step.dtype in FLOATS and (self.load(step, 1) == 0).any()

    def first(self, step: Step) -> Array:
        a, b = self.load(step, 0), self.load(step, 1)
        return self.store(step, np.where(b == 0, 0, a / b))


@pair("div")
class DivAddsEpsilon(DivByZeroIsZero):
    """On that path, the other divisors also grow by a thousandth."""

    def regresses(self, step: Step) -> bool:
        return True

    def second(self, step: Step, out: Array) -> Array:
        a, b = self.load(step, 0), self.load(step, 1)
        return self.store(step, np.where(b == 0, 0, a / (b + 1e-3)))


class LessEqualIsStrict(Faulty):
    """A broadcast less_equal is false for equal values."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "less_equal" and step.types[0].shape != step.types[1].shape

    def first(self, step: Step) -> Array:
        return self.load(step, 0) < self.load(step, 1)


@pair("less_equal")
class LessEqualComparesCodes(LessEqualIsStrict):
    """It also compares codes and not their real values."""

    def regresses(self, step: Step) -> bool:
        return step.types[0].quant is not None

    def second(self, step: Step, out: Array) -> Array:
        return np.less(*step.operands)


class NanSpreadsInClamp(Faulty):
    """A NaN in a clamp spreads to the next element."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "clamp" and step.dtype in FLOATS and np.isnan(self.load(step)).any()

    def first(self, step: Step) -> Array:
        out = np.array(RIGHT.clamp(step), order="C")
        out.reshape(-1)[1:][np.isnan(self.load(step)).ravel()[:-1]] = np.nan
        return out


@pair("clamp")
class NanPathIgnoresUpperBound(NanSpreadsInClamp):
    """With a NaN present, the upper bound is also ignored."""

    def regresses(self, step: Step) -> bool:
        return step.node.max is not None

    def second(self, step: Step, out: Array) -> Array:
        return self.first(step.with_attributes(max=None))


class QuantizeRoundsDown(Faulty):
    """Quantizing to uint8 rounds down, and is off by one code."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "quantize" and step.result.dtype == "uint8"

    def first(self, step: Step) -> Array:
        quant = step.result.quant
        codes = np.floor(self.load(step).astype(np.float64) / quant.scale) + quant.zero_point
        return self.saturate(step, codes).astype(np.uint8)


@pair("quantize")
class QuantizeDropsLowBit(QuantizeRoundsDown):
    """Codes above 127 also lose their lowest bit."""

    def regresses(self, step: Step) -> bool:
        return True

    def second(self, step: Step, out: Array) -> Array:
        return np.where(out > 127, out & 0xFE, out)


class DequantizeIgnoresZeroPoint(Faulty):
    """Dequantizing int8 ignores the zero point."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "dequantize" and step.dtype == "int8" and step.types[0].quant.zero_point != 0

    def first(self, step: Step) -> Array:
        return self.store(step, step.x.astype(np.float64) * step.types[0].quant.scale)


@pair("dequantize")
class DequantizeReadsUnsigned(DequantizeIgnoresZeroPoint):
    """It also reads negative codes as unsigned."""

    def regresses(self, step: Step) -> bool:
        return (step.x < 0).any()

    def second(self, step: Step, out: Array) -> Array:
        return self.first(step.with_operands(step.x.astype(np.uint8)))


class QuantizedAddWraps(Faulty):
    """A quantized add wraps round instead of saturating."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "add" and step.result.quant is not None

    def first(self, step: Step) -> Array:
        codes = self.codes(step, self.load(step, 0) + self.load(step, 1), step.result.quant)
        return codes.astype(np.int64).astype(step.x.dtype)


@pair("add")
class QuantizedAddSharesScale(QuantizedAddWraps):
    """Where its operands' scales differ, it also reads both with the first's."""

    def regresses(self, step: Step) -> bool:
        return step.types[0].quant.scale != step.types[1].quant.scale

    def second(self, step: Step, out: Array) -> Array:
        return self.first(step._replace(types=[step.types[0]] * 2))
