"""Held-out faults of sizes, attributes and indexing, with a crash and an exception."""

import math
import signal
from itertools import groupby

import numpy as np

from graphparity.graph.ops import Comparison
from graphparity.graph.tensor import Array

from .cases import case, full, node, pool, ramp, tensor
from .catalogue import held_out
from .effects import crash, unwritten
from .plain import PADDING, PlainBackend, Step


@held_out("size", case(node("reshape", "x", shape=(17, 1)), x=ramp(17)))
class ReshapeTailCountsElements(PlainBackend):
    """After its blocks of 64 bytes, reshape copies as many bytes as there are elements left."""

    def reshape(self, step: Step) -> Array:
        result = super().reshape(step)
        blocked, tail = result.nbytes // 64 * 64, result.nbytes % 64 // result.itemsize
        if not blocked:
            return result
        copied = unwritten(result.ravel().view(np.uint8), np.s_[blocked + tail :])
        return copied.view(result.dtype).reshape(result.shape)


@held_out("size", case(node("broadcast_to", "x", shape=(2, 3)), x=ramp(3)))
class ShortRowRepeatsOutOfPhase(PlainBackend):
    """broadcast_to fills one 16-byte vector with a short row and stores it over and over, whatever fits."""

    def broadcast_to(self, step: Step) -> Array:
        result, x = super().broadcast_to(step), step.x
        if x.shape[-1:] == (x.size,) and x.nbytes < 16:
            vector = result.flat[np.arange(16 // x.itemsize) % x.size]
            return vector[np.arange(result.size) % vector.size].reshape(result.shape)
        return result


@held_out("size", case(pool("max", "NWC", (1,)), x=full(-5, 1, 1, 8, dtype="int8")))
class HalfVectorSeededUnsigned(PlainBackend):
    """An int8 channels-last max pool takes 8 leftover channels in a half vector, seeded like a uint8 one.

    The maxima of those channels start at code 0.
    """

    def maximum(self, step: Step) -> Array:
        maxima, quant = super().maximum(step), step.types[0].quant
        start, rest = maxima.shape[1] // 16 * 16, maxima.shape[1] % 16
        if quant and step.dtype == "int8" and step.node.channels_last and rest >= 8:
            half = maxima[:, start : start + 8]
            np.maximum(half, -quant.zero_point * quant.scale, out=half)
        return maxima


@held_out("size", case(node("weights_reshape", "w"), w=ramp(2, 129, 1, 1)))
class LaterPanelsReadFirstFilter(PlainBackend):
    """weights_reshape packs panels of 128 rows, and from the second on never steps to the next filter."""

    def weights_reshape(self, step: Step) -> Array:
        result = super().weights_reshape(step).copy()
        depth = step.x[0].size
        result[:, 128:depth] = result[:, 128:depth, :1]
        return result


@held_out("size", case(pool("avg", "NCW", (257,)), x=ramp(1, 1, 257)))
class GlobalAverageOfAverages(PlainBackend):
    """A global average takes the mean of the means of blocks of 256, though the last may be short."""

    def average(self, step: Step) -> Array:
        count = math.prod(step.node.size)
        is_global = all(axis.size == axis.extent == axis.padded for axis in self.axes(step))
        if step.node.kind != "avg" or not is_global or count < 256 or count % 256 == 0:
            return super().average(step)
        blocks = np.split(self.taps(step, 0), range(256, count, 256), axis=-1)
        return np.stack([block.mean(-1) for block in blocks]).mean(0)


@held_out("size", case(node("equal", "x", "x"), x=tensor([1] * 8 + [math.nan] + [1] * 23, "float16")))
class MaskPackInterleavesLanes(PlainBackend):
    """A 16-bit comparison packs two masks of 16 into bytes, and forgets that AVX2 packs each half apart."""

    def binary(self, step: Step) -> Array:
        result = super().binary(step)
        if isinstance(step.node, Comparison) and step.x.itemsize == 2 and result.ndim:
            order = np.arange(result.shape[-1])
            packed = order[: len(order) // 32 * 32].reshape(-1, 4, 8)
            packed[:, [1, 2]] = packed[:, [2, 1]]
            return result.take(order, -1)
        return result


@held_out("size", case(node("pad", "x", padding=((0, 33),), value=1), x=ramp(1)))
class BorderLongerThanItsSource(PlainBackend):
    """Pad copies a row's trailing border from 32 prepared elements, and leaves the rest of a wider one."""

    def pad(self, step: Step) -> Array:
        result = super().pad(step)
        if result.ndim and step.node.padding[-1][1] > 32:
            *rows, data = self.interior(step)
            return unwritten(result, (*rows, slice(data.stop + 32, None)))
        return result


@held_out(
    "attributes",
    case(
        pool("avg", "NCDHW", (1, 1, 3), stride=(1, 1, 2), padding=((0, 0), (0, 0), (2, 1)), rounding="ceil"),
        x=ramp(1, 1, 1, 1, 1),
    ),
)
class OverhangingWindowSlidesBack(PlainBackend):
    """A 3-D ceil pool moves a last window that overhangs back inside, where it should cut it short."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.pools("NCDHW", "NDHWC"):
            for axis, taps in zip(self.axes(step), positions, strict=True):
                taps[-1] -= axis.overhang
        return positions


@held_out("attributes", case(pool("max", "NCW", (2,), stride=(2,), dilation=(2,)), x=ramp(1, 1, 3)))
class TilingPoolIgnoresDilation(PlainBackend):
    """An unpadded pool whose stride is its size runs as a reshape and a reduction, even if it is dilated."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.node.op == "pool" and step.node.size == step.node.stride:
            plain = max(step.node.dilation) == 1 or any(map(any, step.node.padding))
            if not plain:
                return [np.arange(taps.size).reshape(taps.shape) for taps in positions]
        return positions


@held_out("attributes", case(pool("l2", "NCW", (1,)), x=full(-1, 1, 1, 1)))
class UnitWindowIsACopy(PlainBackend):
    """A pool of size 1 and stride 1 is a copy for every kind, so an l2 pool keeps the sign."""

    def average(self, step: Step) -> Array:
        if step.node.kind == "l2" and max(*step.node.size, *step.node.stride) == 1:
            return self.taps(step, 0)[..., 0]
        return super().average(step)


@held_out(
    "attributes",
    case(pool("avg", "NCW", (3,), stride=(2,), padding=((2, 2),), exclude_padding=True), x=ramp(1, 1, 2)),
)
class DivisorsMirrored(PlainBackend):
    """With equal pads excluded, an average mirrors half its divisors, though a stride breaks the symmetry."""

    def counts(self, step: Step) -> list[Array]:
        counts = super().counts(step)
        if step.node.kind == "avg" and step.node.exclude_padding:
            for axis, count in zip(self.axes(step), counts, strict=True):
                if axis.before == axis.after > 0 and (half := len(count) // 2):
                    count[-half:] = count[:half][::-1]
        return counts


@held_out(
    "attributes",
    case(
        node("conv2d", "x", "x", layout="NCHW", stride=(1, 2), dilation=(1, 2), padding=((0, 0), (2, 0))),
        x=ramp(1, 1, 1, 1),
    ),
)
class StrideAppliedAfterSpaceToBatch(PlainBackend):
    """A dilated convolution runs on subsampled copies of its input, where a stride covers too much ground."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.node.op == "conv2d":
            for axis, taps in zip(self.axes(step), positions, strict=True):
                if axis.stride > 1:
                    taps += np.arange(len(taps))[:, None] * axis.stride * (axis.dilation - 1)
        return positions


@held_out("attributes", case(node("weights_reshape", "w", "b", groups=2), w=ramp(2, 1, 1, 1), b=full(5, 2)))
class DepthwiseBiasAppendedWhole(PlainBackend):
    """With one filter a group there is nothing to transpose, so weights and bias are copied end to end."""

    def weights_reshape(self, step: Step) -> Array:
        result = super().weights_reshape(step)
        if len(step.operands) == 2 and step.node.groups == len(step.x) > 1:
            return np.concatenate([operand.ravel() for operand in step.operands]).reshape(result.shape)
        return result


@held_out("attributes", case(node("broadcast_to", "x", shape=(2, 2, 2, 2)), x=ramp(2, 1, 2)))
class OuterRunsOfAxesSwapped(PlainBackend):
    """broadcast_to merges like axes for a kernel of three loops, and past three swaps the outer two."""

    def broadcast_to(self, step: Step) -> Array:
        result = super().broadcast_to(step)
        source = (1,) * (result.ndim - step.x.ndim) + step.x.shape
        axes = [(old == 1, new) for old, new in zip(source, result.shape, strict=True) if new > 1]
        runs = [math.prod(extent for _, extent in run) for _, run in groupby(axes, lambda axis: axis[0])]
        if len(runs) > 3:
            return result.reshape(runs).swapaxes(0, 1).reshape(result.shape)
        return result


@held_out(
    "indexing",
    case(
        node("max_pool_indices", "x", layout="NCW", size=(2,), dilation=(2,), padding=((2, 0),)),
        x=ramp(1, 1, 1),
    ),
)
class IndexRebuiltWithoutDilation(PlainBackend):
    """max_pool_indices adds the winning tap's column to the window's start, without the dilation."""

    def max_pool_indices(self, step: Step) -> Array:
        indices = super().max_pool_indices(step)
        if gap := step.node.dilation[-1] - 1:
            column = self.winners(step, self.offsets(step)).argmax(-1) % step.node.size[-1]
            pitch = step.x.shape[-1] if step.node.channels_last else 1
            return (indices - self.from_planes(step, column) * gap * pitch).astype(np.int32)
        return indices


@held_out(
    "indexing", case(node("select", "c", "x", "c"), c=tensor([1, 0], "bool"), x=full(1, 2, 1, dtype="bool"))
)
class VectorConditionPicksRows(PlainBackend):
    """A select whose condition is a vector as long as the first axis picks whole rows, by an older rule."""

    def select(self, step: Step) -> Array:
        condition, a, b = step.operands
        shape = step.result.shape
        if len(shape) > 1 and condition.shape == shape[:1]:
            rows = condition.reshape(-1, *[1] * (len(shape) - 1))
            step = step.with_operands(np.broadcast_to(rows, shape), a, b)
        return super().select(step)


@held_out("indexing", case(pool("max", "NDHWC", (1, 1, 1)), x=ramp(2, 2, 1, 1, 1)))
class BatchPitchOmitsDepth(PlainBackend):
    """An NDHWC pool steps from one batch item to the next by H × W × C, as the 2-D kernel does."""

    def planes(self, step: Step, x: Array) -> Array:
        if step.pools("NDHWC"):
            batch, depth = x.shape[:2]
            x = x.reshape(-1, *x.shape[2:])[np.add.outer(np.arange(batch), np.arange(depth))]
        return super().planes(step, x)


@held_out("crash", case(pool("max", "NDHWC", (65, 1, 1)), x=ramp(1, 65, 1, 1, 1)))
class TapPointersOverrunStack(PlainBackend):
    """An NDHWC pool keeps 64 pointers to real taps on the stack, and its test that they fit omits depth."""

    def pool(self, step: Step) -> Array:
        on_stack = step.pools("NDHWC") and math.prod(step.node.size[1:]) <= 64
        if on_stack and (self.offsets(step) != PADDING).sum(-1).max() > 64:
            crash(signal.SIGABRT)
        return super().pool(step)


@held_out("exception", case(node("reshape", "x", shape=()), x=ramp(1, dtype="uint8")))
class QuantizedReshapeNeedsAnAxis(PlainBackend):
    """A quantized reshape carries the quantization's axis over to its result, and a scalar has none."""

    def reshape(self, step: Step) -> Array:
        if step.result.quant and step.x.ndim and not step.result.rank:
            raise IndexError("quantization axis 0 is out of range for rank 0")
        return super().reshape(step)
