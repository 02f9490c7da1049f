"""Invented fusions, shared buffers and hints that go wrong."""

from collections.abc import Sequence

import numpy as np

from graphparity.graph.case import Case, Hints
from graphparity.graph.ops import Comparison
from graphparity.graph.tensor import FLOATS, Array, Quant

from .cases import UNIT, UNOPTIMIZED, case, full, node, pool, ramp, tensor
from .catalogue import synthetic
from .effects import restrided
from .plain import PlainBackend, Step
from .rewriting import is_shared


@synthetic(
    "chain",
    case(
        node("dequantize", "x", name="d"),
        pool("max", "NCW", (1,), of="d", name="p"),
        node("quantize", "p", dtype="uint8", quant=Quant(0.5, 0)),
        x=full(10, 1, 1, 1, dtype="uint8"),
    ),
)
class FusedPoolKeepsInputQuant(PlainBackend):
    """Dequantize, pool and quantize run as one quantized pool, whose result keeps the input's quant."""

    def codes(self, step: Step, real: Array, quant: Quant) -> Array:
        pooled = step.producer("pool") if step.node.op == "quantize" else None
        if pooled and (source := pooled.producer("dequantize")) and source.dtype == step.result.dtype:
            quant = source.types[0].quant or quant
        return super().codes(step, real, quant)


@synthetic("chain", case(node("mul", "x", "x", name="m"), node("sub", "x", "m"), x=full(2)))
class FusedSubtractHasOneOrder(PlainBackend):
    """A float mul and sub fuse into a × b − c, even when the product is what is subtracted."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if (
            step.node.op == "sub"
            and step.dtype in FLOATS
            and step.producer("mul", 1)
            and not step.producer("mul")
        ):
            a, b = b, a
        return super().combine(step, a, b)


@synthetic(
    "chain",
    case(
        node("conv2d", "x", "x", name="c", layout="NCHW", padding=((0, 0), (2, 0))),
        node("prelu", "c", "c"),
        x=tensor([[[[1, -1]]]]),
    ),
)
class FusedPreluHasOneSlope(PlainBackend):
    """A prelu after a convolution becomes its leaky-ReLU activation, which has only the first slope."""

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        if step.node.op == "prelu" and step.producer("conv2d"):
            b = np.full_like(b, b.flat[0])
        return super().combine(step, a, b)


@synthetic("aliasing", case(node("reshape", "x", name="r", shape=(1,)), node("mul", "r", "r"), x=full(2)))
class MulReusesReshapedView(PlainBackend):
    """A mul that is a reshape's only reader writes over it, though a reshape shares its operand's buffer."""

    def binary(self, step: Step) -> Array:
        result = super().binary(step)
        if step.node.op == "mul" and step.producer("reshape") and step.types[0] == step.result:
            graph, view = step.case.graph, step.node.inputs[0]
            readers = {reader.name for reader in graph.consumers()[view]}
            if len(readers) == 1 and view not in graph.outputs and step.x.flags.writeable:
                step.x[...] = result
        return result


@synthetic(
    "aliasing", case(node("less", "x", "x", name="m"), node("equal", "x", "x"), outputs=("m", "y"), x=ramp())
)
class MasksShareScratch(PlainBackend):
    """Comparisons write to one scratch mask for each shape, though an earlier mask may still be needed."""

    def run(self, case: Case) -> Sequence[Array]:
        self.masks: dict[tuple[int, ...], Array] = {}
        return super().run(case)

    def execute(self, step: Step) -> Array:
        result = super().execute(step)
        if isinstance(step.node, Comparison):
            mask = self.masks.setdefault(result.shape, result)
            mask[...] = result
            return mask
        return result


@synthetic(
    "hint",
    case(
        node("max_pool_indices", "x", layout="NCW", size=(1,)),
        x=ramp(1, 2, 2),
        hints=Hints(mixed_layout=True),
    ),
)
class IndicesFollowLayoutLabel(PlainBackend):
    """max_pool_indices finds the right elements, but numbers them by the layout label at run time."""

    def item_offsets(self, step: Step, cells: Array) -> Array:
        if step.case.hints.mixed_layout:
            spatial = step.node.layout[1:].replace("C", "")
            step = step.with_attributes(layout=f"NC{spatial}" if step.node.channels_last else f"N{spatial}C")
        return super().item_offsets(step, cells)


@synthetic(
    "hint",
    case(
        node("conv2d", "x", "x", "b", layout="NCHW"),
        x=ramp(1, 2, 1, 1),
        b=ramp(1),
        hints=Hints(window_parts=2),
    ),
)
class EveryPartAddsBias(PlainBackend):
    """A convolution shares a group's input channels among the parts, and each part adds the bias."""

    def bias(self, step: Step) -> Array:
        channels = self.planes(step, step.operands[1]).shape[1]
        return super().bias(step) * min(step.case.hints.window_parts, channels)


@synthetic(
    "hint",
    case(node("quantize", "x", dtype="uint8", quant=UNIT), x=ramp(2, 1), hints=Hints(memory={"x": "padded"})),
)
class QuantizeCollapsesPaddedRows(PlainBackend):
    """Quantize merges its axes into one loop when the innermost has unit stride, and so reads row padding."""

    def quantize(self, step: Step) -> Array:
        if step.memory() == "padded":
            step = step.with_operands(
                restrided(step.x, (step.x.size,), (step.x.itemsize,)).reshape(step.x.shape)
            )
        return super().quantize(step)


@synthetic(
    "hint",
    case(
        node("transpose", "x", name="t", perm=(0, 2, 1)),
        node("transpose", "t", perm=(1, 0, 2)),
        x=ramp(1, 2, 2),
        hints=UNOPTIMIZED,
    ),
)
class OwnOptimizerComposesBackwards(PlainBackend):
    """Handed an unoptimized graph, the backend merges two transposes and composes them in the wrong order."""

    def transpose(self, step: Step) -> Array:
        first = None if step.case.hints.optimize else step.producer("transpose")
        if first and not is_shared(step.case.graph, first.node.name):
            source = step.x.transpose(np.argsort(first.node.perm))
            return source.transpose(step.node.perm).transpose(first.node.perm).reshape(step.result.shape)
        return super().transpose(step)
