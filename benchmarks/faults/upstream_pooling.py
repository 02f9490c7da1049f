"""Upstream bugs in pooling, and two suspected ones."""

import numpy as np

from graphparity.graph.case import Hints
from graphparity.graph.tensor import Array, Quant

from .cases import UNOPTIMIZED, case, full, node, pool, ramp, tensor
from .catalogue import suspected, upstream
from .effects import crash
from .plain import PlainBackend, Step


@upstream(
    "exception",
    "Arm NN issue 667; commit b7e5f536",
    case(
        node("pad", "x", name="p", padding=((0, 0), (0, 0), (1, 0), (0, 0))),
        pool("avg", "NHWC", (1, 2), of="p"),
        x=ramp(1, 1, 1, 1, dtype="uint8"),
        hints=UNOPTIMIZED,
    ),
)
class FoldedPoolRefused(PlainBackend):
    """A pad is folded into a quantized NHWC average pool, which the kernel then refuses."""

    def average(self, step: Step) -> Array:
        quant = step.types[0].quant
        if quant and step.pools("NHWC") and step.node.kind == "avg" and (pad := step.producer("pad")):
            batch, height, width, channels = map(any, pad.node.padding)
            if pad.node.value == quant.zero_point and (height or width) and not (batch or channels):
                raise RuntimeError("quantized NHWC average pooling cannot count padding")
        return super().average(step)


@upstream("indexing", "Arm NN commit 45a9b775", case(pool("max", "NHWC", (1, 2)), x=ramp(1, 1, 2, 2)))
class PoolReadsNhwcAsNchw(PlainBackend):
    """An NHWC pool finds its input with NCHW offsets, which one channel cannot reveal."""

    def planes(self, step: Step, x: Array) -> Array:
        planes = super().planes(step, x)
        return x.reshape(planes.shape) if step.pools("NHWC") else planes


@upstream(
    "attributes",
    "android-nn-driver v18.05 release notes",
    case(pool("avg", "NHWC", (2, 1), padding=((0, 1), (0, 0))), x=ramp(1, 1, 1, 1)),
)
class PoolAssumesSquare(PlainBackend):
    """A 2-D pool uses its width as its height too. The mechanism is a guess."""

    def positions(self, step: Step) -> list[Array]:
        positions = super().positions(step)
        if step.pools("NCHW", "NHWC"):
            positions[0] = positions[0][:, :1] + np.arange(step.node.size[1]) * step.node.dilation[0]
        return positions


@upstream(
    "values",
    "Arm NN Pooling2d.cpp, OnPaddingOnly before 171214c8",
    case(pool("max", "NCHW", (1, 3), padding=((0, 0), (0, 2))), x=full(-1, 1, 1, 1, 1)),
)
class MaxStartsAtZeroNearPadding(PlainBackend):
    """The test for a window of only padding subtracts the trailing pad, so some maxima of data start at 0."""

    def maximum(self, step: Step) -> Array:
        maxima = super().maximum(step)
        if not step.pools("NCHW", "NHWC"):
            return maxima
        axes = zip(self.axes(step), self.positions(step), strict=True)
        empty = np.logical_or.outer(*[taps[:, 0] > axis.extent - axis.after for axis, taps in axes])
        return np.where(empty.ravel(), np.maximum(maxima, 0), maxima)


@upstream(
    "values",
    "ACL pool2d/neon/nchw/all.cpp at 40a245f9 against fp16.cpp at 1864e912",
    case(pool("max", "NCHW", (1, 1)), x=full(-200, 1, 1, 1, 1, dtype="float16")),
)
class HalfMaxStartsAtMinus100(PlainBackend):
    """The general float16 NCHW max pool starts at -100. 2×2 and 3×3 have kernels of their own."""

    def maximum(self, step: Step) -> Array:
        general = step.pools("NCHW") and step.dtype == "float16" and step.node.size not in ((2, 2), (3, 3))
        return np.maximum(super().maximum(step), -100) if general else super().maximum(step)


@upstream(
    "values",
    "ACL pool2d/neon/quantized.h before 0d8dfdff",
    case(pool("avg", "NHWC", (1, 1)), x=full(-10, 1, 1, 1, 1, dtype="int8")),
)
class AverageAddsHalfAndTruncates(PlainBackend):
    """A quantized NHWC average adds 0.5 and truncates, so a negative mean is one code high."""

    def codes(self, step: Step, real: Array, quant: Quant) -> Array:
        if step.pools("NHWC") and step.node.kind == "avg" and quant == step.types[0].quant:
            return np.trunc(real / quant.scale + quant.zero_point + 0.5)
        return super().codes(step, real, quant)


@upstream(
    "size",
    "ACL issue 924",
    case(
        pool("max", "NCHW", (2, 2), stride=(2, 2), padding=((0, 1), (0, 0))),
        x=tensor([[[[-1, 1]]]], "int8"),
    ),
)
class NarrowMaxComparesUnsigned(PlainBackend):
    """An int8 NCHW 2×2 max pool of stride 2 compares unsigned below width 7. The mechanism is a guess."""

    def maximum(self, step: Step) -> Array:
        special = step.pools("NCHW") and step.dtype == "int8" and step.node.size == step.node.stride == (2, 2)
        if not special or step.x.shape[-1] >= 7:
            return super().maximum(step)
        unsigned = self.taps(step.with_operands(step.x.view(np.uint8)), -np.inf)
        return np.take_along_axis(self.taps(step, -np.inf), unsigned.argmax(-1, keepdims=True), -1)[..., 0]


@upstream(
    "attributes",
    "ACL issue 1113",
    case(
        pool("avg", "NCHW", (1, 3), stride=(1, 2), padding=((0, 0), (2, 1)), rounding="ceil"),
        x=ramp(1, 1, 1, 1),
    ),
)
class AverageCountsOverhang(PlainBackend):
    """An NCHW average that counts padding also counts a ceil window's overhang. The mechanism is a guess."""

    def divisor(self, step: Step) -> Array:
        divisor = super().divisor(step)
        if step.pools("NCHW") and step.node.kind == "avg" and not step.node.exclude_padding:
            return np.full_like(divisor, np.prod(step.node.size))
        return divisor


@upstream(
    "crash",
    "ACL issue 1037",
    case(pool("max", "NHWC", (1, 3), padding=((0, 0), (2, 2)), exclude_padding=True), x=ramp(1, 1, 1, 1)),
)
class ValidCountWraps(PlainBackend):
    """An NHWC pool that excludes padding crashes when an axis's pads add up to more than the window."""

    def pool(self, step: Step) -> Array:
        valid = [axis.span - axis.before - axis.after for axis in self.axes(step)]
        if step.pools("NHWC") and step.node.exclude_padding and min(valid) < 0:
            crash()
        return super().pool(step)


@upstream(
    "hint",
    "ACL v19.08.1 and v19.11.1 release notes; commit ca62c6f5",
    case(
        pool("max", "NCHW", (1, 2), padding=((0, 0), (1, 1))),
        x=ramp(1, 2, 1, 1),
        hints=Hints(mixed_layout=True),
    ),
)
class LayoutReadAtRunTime(PlainBackend):
    """A 2-D pool addresses its tensors by the layout label they carry at run time, not at configure time."""

    def pool(self, step: Step) -> Array:
        if not (step.case.hints.mixed_layout and step.pools("NCHW", "NHWC")):
            return super().pool(step)
        # Reading and writing in the other layout's order is a transpose on the way in and on the way out.
        perm = (0, 3, 1, 2) if step.node.channels_last else (0, 2, 3, 1)
        misread = step.x.reshape(step.x.transpose(perm).shape).transpose(np.argsort(perm))
        return super().pool(step.with_operands(misread)).transpose(perm).reshape(step.result.shape)


@suspected(
    "values",
    "ACL pool2d/neon/quantized.h",
    case(
        pool("avg", "NCHW", (1, 2), padding=((0, 0), (1, 0))),
        x=full(10, 1, 1, 1, 1, dtype="uint8", quant=Quant(1.0, 10)),
    ),
)
class PaddingIsCodeZero(PlainBackend):
    """A quantized NCHW average counts padding as code 0, not as the zero point."""

    def total(self, step: Step, terms: Array) -> Array:
        total, quant = super().total(step, terms), step.types[0].quant
        if quant and step.pools("NCHW") and step.node.kind == "avg":
            padding = self.divisor(step) - self.divisor(step.with_attributes(exclude_padding=True))
            return total - padding * quant.zero_point * quant.scale
        return total


@suspected(
    "accumulator",
    "ACL pool2d/neon/fp16.cpp",
    case(
        node("max_pool_indices", "x", layout="NHWC", size=(2, 2), padding=((0, 1), (0, 1))),
        x=full(0, 1, 1, 1, 2**16 + 1, dtype="float16"),
    ),
)
class IndicesIn16Bits(PlainBackend):
    """The float16 NHWC 2×2 max pool keeps its indices in 16 bits, from 8 channels up."""

    def item_offsets(self, step: Step, cells: Array) -> Array:
        offsets = super().item_offsets(step, cells)
        special = (step.dtype, step.node.layout, step.node.size) == ("float16", "NHWC", (2, 2))
        return offsets.astype(np.uint16) if special and step.x.shape[-1] >= 8 else offsets
