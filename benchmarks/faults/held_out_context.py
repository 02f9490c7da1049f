"""Held-out faults that depend on a node's neighbours, on shared storage or on the hints."""

from collections.abc import Sequence

import numpy as np

from graphparity.backends.storage import ROW_PADDING, poisoned
from graphparity.graph.case import Case, Hints
from graphparity.graph.ops.sliding import split_shape
from graphparity.graph.tensor import Array, Quant

from .cases import case, full, node, pool, ramp
from .catalogue import held_out
from .effects import reread
from .plain import PlainBackend, Step
from .rewriting import is_shared


@held_out(
    "chain",
    case(
        node("broadcast_to", "x", name="b", shape=(1, 1, 2)),
        pool("avg", "NCW", (2,), of="b", padding=((1, 0),)),
        x=ramp(),
    ),
)
class UniformPlaneSkipsPadding(PlainBackend):
    """An average over planes that a broadcast_to made uniform returns their value, though padding counts."""

    def average(self, step: Step) -> Array:
        if broadcast := step.producer("broadcast_to"):
            source = (1,) * (step.x.ndim - broadcast.types[0].rank) + broadcast.types[0].shape
            if max(split_shape(step.node.layout, source)[2]) == 1:
                step = step.with_attributes(exclude_padding=True)
        return super().average(step)


@held_out(
    "chain",
    case(
        node("pad", "x", name="p", padding=((0, 0), (0, 0), (1, 0))),
        node("max_pool_indices", "p", layout="NCW", size=(2,)),
        x=ramp(1, 1, 1),
    ),
)
class FusedPadLeavesIndicesUnpadded(PlainBackend):
    """A spatial pad is fused into max_pool_indices, which then numbers the elements of the pad's operand."""

    def max_pool_indices(self, step: Step) -> Array:
        indices, pad = super().max_pool_indices(step), step.producer("pad")
        layout = step.node.layout
        if not pad or split_shape(layout, pad.types[0].shape)[:2] != split_shape(layout, step.x.shape)[:2]:
            return indices
        indices = indices.clip(0, step.x[0].size - 1)  # another fault may have led them out of range
        padded = zip(np.unravel_index(indices, step.x.shape[1:]), pad.node.padding[1:], strict=True)
        coordinates = [coordinate - before for coordinate, (before, _) in padded]
        return np.asarray(np.ravel_multi_index(coordinates, pad.types[0].shape[1:], mode="clip"), np.int32)


@held_out(
    "chain",
    case(
        node("add", "x", "x", name="a", out_quant=Quant(2.0, 0)),
        node("reshape", "a", name="r", shape=(1,)),
        node("dequantize", "r"),
        x=full(10, dtype="uint8"),
    ),
)
class ViewKeepsQuantOfReusedBuffer(PlainBackend):
    """A pool or add reuses its operand's descriptor, and a dequantize behind a reshape sees the old quant."""

    def dequantize(self, step: Step) -> Array:
        view = step.producer("reshape")
        if view and (source := view.producer("pool") or view.producer("add")):
            step = step._replace(types=[source.types[0].with_shape(step.x.shape)])
        return super().dequantize(step)


@held_out(
    "chain", case(node("greater", "x", "z", name="c"), node("select", "c", "z", "x"), x=full(1), z=full(2))
)
class SelectFusedToWrongExtreme(PlainBackend):
    """A select between the operands of its comparison becomes a max or min, whichever way round they are."""

    def select(self, step: Step) -> Array:
        for op in ("less", "less_equal", "greater", "greater_equal"):
            if (test := step.producer(op)) and test.node.inputs == step.node.inputs[:0:-1]:
                condition, a, b = step.operands
                return super().select(step.with_operands(condition, b, a))
        return super().select(step)


@held_out(
    "chain",
    case(
        node("transpose", "x", name="t", perm=(0, 3, 2, 1)),
        pool("max", "NCHW", (1, 1), of="t"),
        x=ramp(1, 2, 2, 1),
    ),
)
class AbsorbedTransposeKeepsSpatialOrder(PlainBackend):
    """A pool takes a transpose that moves the channels for a change of layout, though it also reorders."""

    def pool(self, step: Step) -> Array:
        if transpose := step.producer("transpose"):
            x, perm = step.x, transpose.node.perm
            batch, channels, _ = split_shape(step.node.layout, perm)
            if batch == 0 and channels == (1 if step.node.channels_last else x.ndim - 1):
                spatial = np.s_[1:-1] if step.node.channels_last else np.s_[2:]
                assumed = list(perm)
                assumed[spatial] = sorted(perm[spatial])
                step = step.with_operands(x.transpose(np.argsort(perm)).transpose(assumed).reshape(x.shape))
        return super().pool(step)


@held_out(
    "aliasing",
    case(
        node("weights_reshape", "w", name="p"),
        node("weights_reshape", "w", "b"),
        outputs=("p", "y"),
        w=ramp(1, 1, 1, 1),
        b=ramp(1),
    ),
)
class PackedWeightsCachedByAddress(PlainBackend):
    """Reshaped weights are cached by the weights' address alone, whatever the bias and the groups."""

    def run(self, case: Case) -> Sequence[Array]:
        self.packed: dict[str, Array] = {}
        return super().run(case)

    def weights_reshape(self, step: Step) -> Array:
        result = super().weights_reshape(step)
        return reread(self.packed.setdefault(step.node.inputs[0], result), result.shape)


@held_out(
    "aliasing",
    case(
        node("pad", "x", name="p", padding=((1, 0), (0, 1))),
        node("transpose", "p", perm=(1, 0)),
        x=ramp(1, 1),
    ),
)
class SquareTransposeRunsInPlace(PlainBackend):
    """A swap of two equal axes writes over a temporary that nothing else reads, and reads what it wrote."""

    def transpose(self, step: Step) -> Array:
        result, x, name = super().transpose(step), step.x, step.node.inputs[0]
        graph = step.case.graph
        swaps = sum(axis != source for axis, source in enumerate(step.node.perm)) == 2
        temporary = name not in graph.inputs and not step.producer("constant")
        if swaps and result.shape == x.shape and temporary and not is_shared(graph, name):
            offsets = np.arange(x.size).reshape(x.shape)
            return np.where(offsets.transpose(step.node.perm) < offsets, x, result)
        return result


@held_out("aliasing", case(node("reshape", "x", shape=(1,)), outputs=("y", "y"), x=ramp()))
class RepeatedOutputBoundOnce(PlainBackend):
    """A node writes straight into the caller's buffer, so of an output listed twice only one is filled."""

    def run(self, case: Case) -> Sequence[Array]:
        names = case.graph.outputs
        return [
            np.zeros_like(output) if name in names[slot + 1 :] and name not in case.values else output
            for slot, (name, output) in enumerate(zip(names, super().run(case), strict=True))
        ]


@held_out(
    "hint",
    case(pool("max", "NCW", (2,), padding=((1, 0),)), x=ramp(1, 1, 1), hints=Hints(memory={"x": "padded"})),
)
class RowPaddingTakenForBorder(PlainBackend):
    """A channels-first max pool whose padding fits in its rows' spare memory reads that, unfilled."""

    def maximum(self, step: Step) -> Array:
        maxima = super().maximum(step)
        if step.memory() != "padded" or step.node.channels_last:
            return maxima
        axis, taps = self.axes(step)[-1], self.positions(step)[-1]
        if axis.before > ROW_PADDING[0] or axis.after + axis.overhang > ROW_PADDING[1]:
            return maxima
        outside = np.resize(((taps < 0) | (taps >= axis.extent)).any(-1), maxima.shape[-1])
        stale = self.load(step.with_operands(poisoned((), step.dtype)))
        return np.where(outside, np.maximum(maxima, stale), maxima)


@held_out(
    "hint",
    case(
        node("max_pool_indices", "x", layout="NCW", size=(1,)), x=ramp(1, 2, 1), hints=Hints(window_parts=2)
    ),
)
class IndicesCountFromTheirPart(PlainBackend):
    """Channels-first max_pool_indices shares out the channels, and each part counts from its own first."""

    def item_offsets(self, step: Step, cells: Array) -> Array:
        offsets, channels = super().item_offsets(step, cells), cells.shape[1]
        if step.node.channels_last or step.case.hints.window_parts == 1:
            return offsets
        share = -(-channels // step.case.hints.window_parts)
        return offsets - (np.arange(channels) // share * share * step.x[0, 0].size)[:, None]


@held_out(
    "hint",
    case(node("add", "x", "z"), x=ramp(1, 2, 2), z=ramp(1, 2, 2), hints=Hints(memory={"z": "channels_last"})),
)
class DenseOperandsShareOneLoop(PlainBackend):
    """Two dense operands of one shape take a flat loop, though only the second is stored channels last."""

    def binary(self, step: Step) -> Array:
        a, b = step.operands
        mixed = (step.memory(0), step.memory(1)) == ("contiguous", "channels_last")
        if mixed and a.shape == b.shape and b.ndim > 2:
            step = step.with_operands(a, np.moveaxis(b, 1, -1).reshape(b.shape))
        return super().binary(step)


@held_out(
    "hint",
    case(node("reshape", "x", shape=(2, 1)), x=ramp(2), hints=Hints(window_parts=2, memory={"x": "padded"})),
)
class PartResumesAtRowStart(PlainBackend):
    """A reshape copies padded storage row by row, and a part that begins within a row reads its start."""

    def reshape(self, step: Step) -> Array:
        x, parts = step.x, step.case.hints.window_parts
        if step.memory() == "padded" and parts > 1 and x.ndim:
            offsets, share, width = np.arange(x.size), -(-x.size // parts), x.shape[-1]
            starts = offsets // share * share
            skipped = np.where(offsets // width == starts // width, starts % width, 0)
            step = step.with_operands(x.ravel()[offsets - skipped].reshape(x.shape))
        return super().reshape(step)
