"""Pairs of faults in pooling and convolution."""

import math

import numpy as np
from faults.plain import PADDING, Step

from graphparity.graph.tensor import FLOATS, Array

from .nesting import RIGHT, Faulty, pair


class AverageCountsPadding(Faulty):
    """An average divides by the padded window, though told to exclude padding."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "pool" and step.node.kind == "avg" and step.node.exclude_padding

    def first(self, step: Step) -> Array:
        return RIGHT.pool(step.with_attributes(exclude_padding=False))


@pair("pool")
class AverageCountsOneMore(AverageCountsPadding):
    """With channels last, a window that touches padding counts one tap more again."""

    def regresses(self, step: Step) -> bool:
        return step.node.channels_last

    def second(self, step: Step, out: Array) -> Array:
        padded = (self.offsets(step) == PADDING).any(-1)
        divisor = self.divisor(step.with_attributes(exclude_padding=False)) + padded
        return self.store(step, self.from_planes(step, self.taps(step, 0).sum(-1) / divisor))


class MaximumStartsAtZero(Faulty):
    """A float max pool starts from zero."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "pool" and step.node.kind == "max" and step.dtype in FLOATS

    def first(self, step: Step) -> Array:
        return self.store(step, self.from_planes(step, np.maximum(self.maximum(step), 0)))


@pair("pool")
class MaximumSkipsLastTap(MaximumStartsAtZero):
    """It also skips the last tap of a window of four or more."""

    def regresses(self, step: Step) -> bool:
        return math.prod(step.node.size) >= 4

    def second(self, step: Step, out: Array) -> Array:
        return self.store(step, self.from_planes(step, self.taps(step, 0)[..., :-1].max(-1, initial=0)))


class CeilLeavesLastWindow(Faulty):
    """Under ceil, the last window is never written, and holds whatever was in memory."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "pool" and step.node.rounding == "ceil"

    def first(self, step: Step) -> Array:
        out = np.array(RIGHT.pool(step), order="C")
        out.flat[-1] = np.random.default_rng().integers(1, 100)
        return out


@pair("pool")
class CeilZeroesFirstWindow(CeilLeavesLastWindow):
    """With several windows, the first is cleared too."""

    def regresses(self, step: Step) -> bool:
        return len(self.offsets(step)) > 1

    def second(self, step: Step, out: Array) -> Array:
        out.flat[0] = 0
        return out


class L2ForgetsRoot(Faulty):
    """A strided L2 pool returns the mean of squares."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "pool" and step.node.kind == "l2" and max(step.node.stride) > 1

    def first(self, step: Step) -> Array:
        return self.store(step, self.from_planes(step, self.average(step) ** 2))


@pair("pool")
class L2ForgetsDivisor(L2ForgetsRoot):
    """In float32 it returns their sum."""

    def regresses(self, step: Step) -> bool:
        return step.dtype == "float32"

    def second(self, step: Step, out: Array) -> Array:
        return self.store(step, self.from_planes(step, (self.taps(step, 0) ** 2).sum(-1)))


class IndicesIgnoreChannel(Faulty):
    """With channels first, an index is into the plane and not the batch item."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "max_pool_indices" and not step.node.channels_last

    def first(self, step: Step) -> Array:
        return RIGHT.max_pool_indices(step) % math.prod(step.x.shape[2:])


@pair("max_pool_indices")
class IndicesAreColumnMajor(IndicesIgnoreChannel):
    """In two dimensions, that index is also column-major."""

    def regresses(self, step: Step) -> bool:
        return step.node.layout == "NCHW"

    def second(self, step: Step, out: Array) -> Array:
        height, width = step.x.shape[2:]
        return out % width * height + out // width


class GroupsDropBias(Faulty):
    """A grouped convolution drops its bias."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "conv2d" and step.node.groups > 1 and len(step.operands) == 3

    def first(self, step: Step) -> Array:
        return RIGHT.conv2d(step.with_operands(*step.operands[:2], np.zeros_like(step.operands[2])))


@pair("conv2d")
class GroupsShareFirstBias(GroupsDropBias):
    """In NHWC, every filter gets the first one's bias."""

    def regresses(self, step: Step) -> bool:
        return step.node.channels_last

    def second(self, step: Step, out: Array) -> Array:
        x, weights, bias = step.operands
        return RIGHT.conv2d(step.with_operands(x, weights, np.full_like(bias, bias[0])))


class DilationFlipsKernel(Faulty):
    """A dilated convolution reads its taps backwards."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "conv2d" and max(step.node.dilation) > 1

    def first(self, step: Step) -> Array:
        x, weights, *bias = step.operands
        flipped = np.flip(weights, (1, 2) if step.node.channels_last else (2, 3))
        return RIGHT.conv2d(step.with_operands(x, flipped, *bias))


@pair("conv2d")
class DilationStoresHalves(DilationFlipsKernel):
    """In float32, its result also passes through float16."""

    def regresses(self, step: Step) -> bool:
        return step.dtype == "float32"

    def second(self, step: Step, out: Array) -> Array:
        return out.astype(np.float16).astype(np.float32)


class FusedPadLosesValue(Faulty):
    """A pad that is fused into a convolution pads with zero."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "conv2d" and step.producer("pad") is not None

    def first(self, step: Step) -> Array:
        inside = self.interior(step.producer("pad"))
        x = np.zeros_like(step.x)
        x[inside] = step.x[inside]
        return RIGHT.conv2d(step.with_operands(x, *step.operands[1:]))


@pair("pad", "conv2d")
class FusedPadAddsBiasTwice(FusedPadLosesValue):
    """The fused kernel also adds its bias twice."""

    def regresses(self, step: Step) -> bool:
        return len(step.operands) == 3

    def second(self, step: Step, out: Array) -> Array:
        x, weights, bias = step.operands
        return self.first(step.with_operands(x, weights, bias + bias))


class SplitWindowLeaks(Faulty):
    """Where the work is split, the second half's first result overwrites its neighbour."""

    def meets(self, step: Step) -> bool:
        return (
            step.node.op == "pool" and step.case.hints.window_parts > 1 and math.prod(step.result.shape) > 1
        )

    def first(self, step: Step) -> Array:
        out = np.array(RIGHT.pool(step), order="C")
        out.flat[out.size // 2 - 1] = out.flat[out.size // 2]
        return out


@pair("pool")
class SplitWindowRaises(SplitWindowLeaks):
    """A split pool of three dimensions raises."""

    def regresses(self, step: Step) -> bool:
        return len(step.node.size) == 3

    def second(self, step: Step, out: Array) -> Array:
        raise RuntimeError("window of 3 dimensions cannot be split")
