"""Pairs of faults in the ops that move data."""

import math

import numpy as np
from faults.plain import Step

from graphparity.graph.tensor import Array

from .nesting import RIGHT, Faulty, pair


def is_last(step: Step) -> bool:
    """Whether no node reads the result, so that a wrong shape reaches the caller."""
    return not any(step.node.name in node.inputs for node in step.case.graph.nodes)


class TransposeInvertsPermutation(Faulty):
    """A transpose of rank 3 or more moves its data by the inverse permutation."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "transpose" and step.x.ndim >= 3

    def first(self, step: Step) -> Array:
        return step.x.transpose(np.argsort(step.node.perm)).reshape(step.result.shape)


@pair("transpose")
class TransposeOnlyCopies(TransposeInvertsPermutation):
    """For an operand that is not contiguous, it moves nothing."""

    def regresses(self, step: Step) -> bool:
        return step.memory() != "contiguous"

    def second(self, step: Step, out: Array) -> Array:
        return step.x.reshape(step.result.shape)


class PadIgnoresValue(Faulty):
    """A pad fills with zero whatever its value."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "pad" and step.node.value != 0

    def first(self, step: Step) -> Array:
        return RIGHT.pad(step.with_attributes(value=0))


@pair("pad")
class PadSwapsSides(PadIgnoresValue):
    """From rank 3 on, it also swaps before and after."""

    def regresses(self, step: Step) -> bool:
        return step.x.ndim >= 3

    def second(self, step: Step, out: Array) -> Array:
        return self.first(step.with_attributes(padding=tuple(sides[::-1] for sides in step.node.padding)))


class ReshapeDropsLeadingOne(Faulty):
    """A reshape drops a leading axis of extent 1."""

    def meets(self, step: Step) -> bool:
        return (
            step.node.op == "reshape"
            and len(step.node.shape) > 1
            and step.node.shape[0] == 1
            and is_last(step)
        )

    def first(self, step: Step) -> Array:
        return step.x.reshape(step.node.shape[1:])


@pair("reshape")
class ReshapeReadsColumnMajor(ReshapeDropsLeadingOne):
    """For an operand of rank 2 or more the shape is right, and the order is column-major."""

    def regresses(self, step: Step) -> bool:
        return step.x.ndim >= 2

    def second(self, step: Step, out: Array) -> Array:
        return step.x.reshape(step.node.shape, order="F")


class GroupedWeightsRaise(Faulty):
    """Grouped weights with a bias raise an error."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "weights_reshape" and step.node.groups > 1

    def first(self, step: Step) -> Array:
        if len(step.operands) == 2:
            raise RuntimeError("bias row is out of bounds")
        return RIGHT.weights_reshape(step)


@pair("weights_reshape")
class GroupedWeightsZeroBias(GroupedWeightsRaise):
    """In float32 the error is gone, and the bias row is zero."""

    def regresses(self, step: Step) -> bool:
        return step.dtype == "float32" and len(step.operands) == 2

    def first(self, step: Step) -> Array:
        return RIGHT.weights_reshape(step) if self.regresses(step) else super().first(step)

    def second(self, step: Step, out: Array) -> Array:
        out[:, -1] = 0
        return out


class BroadcastTiles(Faulty):
    """A broadcast repeats its whole operand, whichever axes grow."""

    def meets(self, step: Step) -> bool:
        return step.node.op == "broadcast_to" and step.x.shape != step.result.shape

    def first(self, step: Step) -> Array:
        return np.resize(step.x, step.result.shape)


@pair("broadcast_to")
class BroadcastStopsEarly(BroadcastTiles):
    """It also writes no more than 64 elements."""

    def regresses(self, step: Step) -> bool:
        return math.prod(step.result.shape) > 64

    def second(self, step: Step, out: Array) -> Array:
        out.flat[64:] = 0
        return out
