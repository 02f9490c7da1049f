"""Invented faults that depend on a node's surroundings: its neighbours, shared storage and the hints."""

import numpy as np

from graphparity.graph.case import Hints
from graphparity.graph.tensor import FLOATS, Array

from .cases import UNOPTIMIZED, case, full, node, pool, ramp
from .catalogue import synthetic
from .effects import restrided, unwritten
from .plain import PlainBackend, Step


@synthetic(
    "chain",
    case(node("transpose", "x", name="t", perm=(1, 0)), node("reshape", "t", shape=(4,)), x=ramp(2, 2)),
)
class ReshapeIgnoresLazyTranspose(PlainBackend):
    """A transpose only swaps strides, and a reshape after it reads the buffer in its old order."""

    def reshape(self, step: Step) -> Array:
        if transpose := step.producer("transpose"):
            step = step.with_operands(step.x.transpose(np.argsort(transpose.node.perm)))
        return super().reshape(step)


@synthetic(
    "chain",
    case(
        node("mul", "x", "x", name="m"), node("add", "m", "x", name="a"), node("clamp", "a", max=1), x=ramp()
    ),
)
class FusedClampLosesUpperBound(PlainBackend):
    """mul, add and clamp run as one kernel, whose activation has only a lower bound."""

    def clamp(self, step: Step) -> Array:
        if (add := step.producer("add")) and (add.producer("mul", 0) or add.producer("mul", 1)):
            step = step.with_attributes(max=None)
        return super().clamp(step)


@synthetic(
    "aliasing",
    case(node("add", "x", "x", name="a"), node("clamp", "a", max=1), outputs=("a", "y"), x=ramp()),
)
class ClampOverwritesSum(PlainBackend):
    """A clamp after an add runs in place, though the sum may have other readers."""

    def clamp(self, step: Step) -> Array:
        result = super().clamp(step)
        if step.producer("add"):
            step.x[...] = result
        return result


@synthetic("aliasing", case(node("squared_difference", "x", "x"), x=full(1)))
class DifferenceKeptInInput(PlainBackend):
    """A float squared_difference keeps the difference in its first operand, though that is an input."""

    def binary(self, step: Step) -> Array:
        result = super().binary(step)
        fits = step.node.inputs[0] in step.case.values and step.types[0] == step.result
        if step.node.op == "squared_difference" and step.dtype in FLOATS and fits:
            np.subtract(step.x, step.operands[1], out=step.x)
        return result


@synthetic(
    "hint",
    case(node("reshape", "x", shape=(4,)), x=ramp(1, 2, 2), hints=Hints(memory={"x": "channels_last"})),
)
class ReshapeKeepsStorageOrder(PlainBackend):
    """A reshape of channels_last storage takes the elements in the order they lie in memory."""

    def reshape(self, step: Step) -> Array:
        if step.memory() == "channels_last":
            step = step.with_operands(step.x.ravel("K"))
        return super().reshape(step)


@synthetic(
    "hint",
    case(node("broadcast_to", "x", shape=(2, 2)), x=ramp(2), hints=Hints(memory={"x": "strided"})),
)
class BroadcastAssumesUnitStride(PlainBackend):
    """broadcast_to copies a row of strided storage as one block."""

    def broadcast_to(self, step: Step) -> Array:
        x = step.x
        if step.memory() == "strided" and x.ndim:
            step = step.with_operands(restrided(x, x.shape, (*x.strides[:-1], x.itemsize)))
        return super().broadcast_to(step)


@synthetic(
    "hint",
    case(pool("max", "NCW", (3,), padding=((2, 2),)), x=ramp(1, 1, 1), hints=Hints(window_parts=2)),
)
class SplitDropsRemainder(PlainBackend):
    """A pool gives each part of its execution window an equal share, and nobody runs the remainder."""

    def from_planes(self, step: Step, planes: Array) -> Array:
        windows, parts = planes.shape[-1], step.case.hints.window_parts
        if step.node.op == "pool" and windows > parts:
            planes = unwritten(planes, np.s_[..., windows // parts * parts :])
        return super().from_planes(step, planes)


@synthetic(
    "hint",
    case(
        node("pad", "x", name="p", padding=((0, 1),), value=1),
        node("pad", "p", padding=((0, 1),)),
        x=ramp(1),
        hints=UNOPTIMIZED,
    ),
)
class OwnOptimizerMergesPads(PlainBackend):
    """Handed an unoptimized graph, the backend merges two pads in a row and keeps only the second's value."""

    def pad(self, step: Step) -> Array:
        if not step.case.hints.optimize and (first := step.producer("pad")):
            data = step.x[self.interior(first)]
            step = step.with_operands(
                super().pad(first.with_attributes(value=step.node.value).with_operands(data))
            )
        return super().pad(step)
