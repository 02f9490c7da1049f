"""Upstream bugs in convolution."""

import math

import numpy as np

from graphparity.backends.storage import poisoned
from graphparity.graph.case import Hints
from graphparity.graph.tensor import Array

from .cases import case, full, node, ramp
from .catalogue import upstream
from .effects import restrided
from .plain import PADDING, PlainBackend, Step

PADDED = Hints(memory={"x": "padded"})


def is_nhwc_convolution(step: Step) -> bool:
    return step.node.op == "conv2d" and step.node.channels_last


@upstream(
    "hint",
    "ACL linearize_volume_nhwc, early form against CpuIm2ColKernel.cpp at 066607f1",
    case(node("conv2d", "x", "x", layout="NHWC"), x=ramp(1, 1, 2, 1), hints=PADDED),
)
class Im2colCopiesRowPadding(PlainBackend):
    """The NHWC im2col copies a kernel row as one block, with the memory padding between its pixels."""

    def taps(self, step: Step, fill: float) -> Array:
        taps = super().taps(step, fill)
        if not (is_nhwc_convolution(step) and step.memory() == "padded" and step.node.dilation[1] == 1):
            return taps
        x, offsets, kernel_width = step.x, self.offsets(step), step.types[1].shape[2]
        batch, height, width, channels = x.shape
        inside = (offsets != PADDING).all(-1)  # windows at the border take the slow path
        if inside.any():
            shape = (batch, height, width - kernel_width + 1, kernel_width, channels)
            blocks = restrided(x, shape, (*x.strides[:3], channels * x.itemsize, x.itemsize))
            row, column = np.divmod(offsets[inside], width)
            tap = np.arange(offsets.shape[1]) % kernel_width
            taps[:, :, inside] = np.moveaxis(blocks[:, row, column - tap, tap], -1, 1)
        return taps


@upstream(
    "values",
    "ACL v52.0.1 release notes",
    case(node("conv2d", "x", "x", layout="NHWC"), x=full(math.inf, 1, 1, 1, 1)),
)
class Im2colLeavesStaleLanes(PlainBackend):
    """The NHWC im2col rounds channels up to 4 and leaves the spare lanes stale, where 0 × inf makes NaN.

    The mechanism is a guess. Here the stale values are the first of the input.
    """

    def multiply(self, step: Step, filters: Array, columns: Array) -> Array:
        sums = super().multiply(step, filters, columns)
        if is_nhwc_convolution(step):
            spare = -step.types[1].shape[-1] % 4
            return sums + (self.load(step).reshape(-1)[:spare] * 0).sum()
        return sums


@upstream(
    "hint",
    "ACL commit 2ee9801b",
    case(node("conv2d", "x", "x", layout="NHWC", padding=((0, 1), (0, 0))), x=ramp(1, 1, 1, 1), hints=PADDED),
)
class ConvolutionWritesDense(PlainBackend):
    """An NHWC 1×1 convolution writes as dense an output that has memory padding, here like its input's."""

    def conv2d(self, step: Step) -> Array:
        result = super().conv2d(step)
        if is_nhwc_convolution(step) and step.memory() == "padded" and step.types[1].shape[1:3] == (1, 1):
            batch, height, width, channels = result.shape
            buffer = poisoned((batch, height, width + 1, channels), step.dtype)
            buffer.reshape(-1)[: result.size] = result.reshape(-1)
            return buffer[:, :, :width]
        return result


@upstream("attributes", "ACL issue 78", case(node("conv2d", "x", "x", layout="NCHW"), x=ramp(1, 1, 1, 2)))
class EvenKernelLosesLastColumn(PlainBackend):
    """With an even kernel width, the last output column misses its last taps. The mechanism is a guess."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.node.op == "conv2d" and positions[1].shape[1] % 2 == 0:
            positions[1][-1, -1] = PADDING
        return positions


@upstream(
    "attributes",
    "Arm NN commit 747ef82c",
    case(node("conv2d", "x", "w", layout="NCHW", groups=2), x=ramp(1, 2, 1, 1), w=ramp(4, 1, 1, 1)),
)
class DepthwiseMultiplierSwapped(PlainBackend):
    """Depthwise weights are read with the channel and the multiplier swapped. The mechanism is a guess."""

    def filters(self, step: Step) -> Array:
        filters = super().filters(step)
        groups, multiplier, _ = filters.shape
        if self.planes(step, step.x).shape[1] == groups:
            return filters.reshape(multiplier, groups, -1).swapaxes(0, 1)
        return filters
