"""Invented faults that one node shows: sizes, attributes, values, accumulators, a crash and an exception."""

import math
import signal

import numpy as np

from graphparity.graph.ops import Comparison
from graphparity.graph.tensor import Array

from .cases import case, full, node, pool, ramp, tensor
from .catalogue import synthetic
from .effects import crash, unwritten
from .plain import PADDING, PlainBackend, Step


@synthetic("size", case(node("prelu", "x", "x"), x=tensor([1] * 8 + [-1])))
class PreluTailRestartsSlopes(PlainBackend):
    """After its vectors of 8, the float32 prelu's scalar tail reads slopes from the start of the row."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "prelu" and step.dtype == "float32" and b.ndim and (tail := b.shape[-1] % 8):
            b = np.concatenate([b[..., :-tail], b[..., :tail]], axis=-1)
        return super().combine(step, a, b)


@synthetic("size", case(node("transpose", "x", perm=(1, 0)), x=ramp(9, 9)))
class TransposeSkipsCorner(PlainBackend):
    """Swapping the last two axes in 8×8 tiles handles both leftover edges, but not their corner."""

    def transpose(self, step: Step) -> Array:
        result = super().transpose(step)
        if step.node.perm[-2:] == (result.ndim - 1, result.ndim - 2) and min(result.shape[-2:]) >= 8:
            rows, columns = result.shape[-2:]
            return unwritten(result, np.s_[..., rows // 8 * 8 :, columns // 8 * 8 :])
        return result


@synthetic("size", case(node("broadcast_to", "x", shape=(17,)), x=ramp()))
class BroadcastDoublesShort(PlainBackend):
    """Past 16 copies, broadcast_to fills a row by doubling, and stops at the last power of two."""

    def broadcast_to(self, step: Step) -> Array:
        result = super().broadcast_to(step)
        if step.x.shape[-1:] in ((), (1,)) and result.ndim and result.shape[-1] > 16:
            return unwritten(result, np.s_[..., 2 ** int(math.log2(result.shape[-1])) :])
        return result


@synthetic("size", case(node("weights_reshape", "w", "b"), w=ramp(5, 1, 1, 1), b=ramp(5)))
class WeightsTailLosesBias(PlainBackend):
    """weights_reshape takes filters four at a time, and those left over after a block get no bias."""

    def weights_reshape(self, step: Step) -> Array:
        result = super().weights_reshape(step)
        if len(step.operands) == 2 and (blocked := result.shape[-1] // 4 * 4):
            return unwritten(result, np.s_[:, -1, blocked:])
        return result


@synthetic("attributes", case(node("weights_reshape", "w", "b", groups=2), w=ramp(2, 1, 1, 1), b=ramp(2)))
class WeightsBiasIgnoresGroup(PlainBackend):
    """weights_reshape gives every group the first group's bias."""

    def weights_reshape(self, step: Step) -> Array:
        weights, *bias = step.operands
        first = [np.resize(b[: step.result.shape[-1]], b.shape) for b in bias]
        return super().weights_reshape(step.with_operands(weights, *first))


@synthetic("attributes", case(pool("max", "NCW", (2,), dilation=(2,), padding=((1, 0),)), x=ramp(1, 1, 2)))
class DilatedWindowClipsOffGrid(PlainBackend):
    """A dilated pool clips a window's start to the data, and so leaves the dilation's grid."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.node.op != "pool" or step.node.kind != "max":
            return positions
        clipped = [taps - np.minimum(taps[:, :1], 0) for taps in positions]
        return [
            np.where(new <= old[:, -1:], new, PADDING) for new, old in zip(clipped, positions, strict=True)
        ]


@synthetic(
    "attributes",
    case(
        pool("avg", "NDHWC", (2, 1, 1), padding=((0, 1), (0, 0), (0, 0)), exclude_padding=True),
        x=ramp(1, 1, 1, 1, 1),
    ),
)
class DepthPaddingAlwaysCounts(PlainBackend):
    """An NDHWC pool that excludes padding does so for the height and width, but not for the depth."""

    def counts(self, step: Step) -> list[Array]:
        counts = super().counts(step)
        if step.pools("NDHWC"):
            counts[0] = super().counts(step.with_attributes(exclude_padding=False))[0]
        return counts


@synthetic("values", case(node("add", "x", "x"), x=full(-100, dtype="int8")))
class AddWrapsBelow(PlainBackend):
    """The int8 add saturates at the top, but wraps at the bottom."""

    def saturate(self, step: Step, codes: Array) -> Array:
        if step.node.op == "add" and step.dtype == "int8":
            codes = np.where(codes < -128, (codes + 128) % 256 - 128, codes)
        return super().saturate(step, codes)


@synthetic(
    "values", case(node("equal", "x", "z"), x=full(2**24, dtype="int32"), z=full(2**24 + 1, dtype="int32"))
)
class IntegersCompareAsFloats(PlainBackend):
    """int32 comparisons go through float32, where neighbours past 2²⁴ are equal."""

    def load(self, step: Step, slot: int = 0) -> Array:
        x = super().load(step, slot)
        return x.astype(np.float32) if isinstance(step.node, Comparison) and step.dtype == "int32" else x


@synthetic("values", case(node("clamp", "x", min=0), x=full(math.nan)))
class ClampDropsNan(PlainBackend):
    """Clamp turns NaN into its lower bound."""

    def clamp(self, step: Step) -> Array:
        return self.store(step, np.fmax(super().clamp(step).astype(np.float32), step.node.bounds[0]))


@synthetic("accumulator", case(pool("avg", "NCW", (2,)), x=full(40_000, 1, 1, 2, dtype="float16")))
class AverageSumsInHalf(PlainBackend):
    """A float16 average keeps its running sum in float16."""

    def total(self, step: Step, terms: Array) -> Array:
        if step.dtype == "float16" and step.node.kind == "avg":
            return terms.astype(np.float16).cumsum(-1)[..., -1].astype(np.float32)
        return super().total(step, terms)


@synthetic("accumulator", case(pool("avg", "NCW", (129,)), x=full(255, 1, 1, 129, dtype="uint8")))
class AverageSumsIn16Bits(PlainBackend):
    """A quantized average sums its codes, less the zero point, in an int16."""

    def total(self, step: Step, terms: Array) -> Array:
        total, quant = super().total(step, terms), step.types[0].quant
        if quant and step.node.kind == "avg":
            return np.rint(total / quant.scale).astype(np.int64).astype(np.int16) * quant.scale
        return total


@synthetic(
    "accumulator",
    case(node("max_pool_indices", "x", layout="NCW", size=(1,)), x=full(0, 1, 1, 258, dtype="bfloat16")),
)
class IndicesInDataLanes(PlainBackend):
    """A half-precision max pool carries its indices in the data's type, which rounds the large ones."""

    def item_offsets(self, step: Step, cells: Array) -> Array:
        offsets = super().item_offsets(step, cells)
        return offsets.astype(step.x.dtype) if step.dtype in ("float16", "bfloat16") else offsets


@synthetic("crash", case(node("broadcast_to", "x", shape=(2, 1, 1, 1, 1, 1)), x=ramp()))
class BroadcastOverrunsAxisTable(PlainBackend):
    """broadcast_to has room for five stretched axes, counted from the inside, and aborts on the sixth."""

    def broadcast_to(self, step: Step) -> Array:
        result = super().broadcast_to(step)
        if result.ndim == 6 and len(result) > ((1,) * 6 + step.x.shape)[-6]:
            crash(signal.SIGABRT)
        return result


@synthetic(
    "exception", case(node("conv2d", "x", "x", layout="NCHW", padding=((0, 0), (0, 1))), x=ramp(1, 1, 1, 1))
)
class ConvolutionNeedsARealTap(PlainBackend):
    """The convolution looks up each window's first real tap, and raises when a window is all padding."""

    def columns(self, step: Step) -> Array:
        if (self.offsets(step) == PADDING).all(-1).any():
            raise IndexError("the list of real taps is empty")
        return super().columns(step)
