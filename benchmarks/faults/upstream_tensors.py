"""Upstream bugs in broadcasting, elementwise kernels and transposes."""

import numpy as np

from graphparity.graph.ops import Arithmetic, Comparison
from graphparity.graph.tensor import Array

from .cases import UNOPTIMIZED, case, full, node, ramp
from .catalogue import upstream
from .effects import reread, unwritten
from .plain import PlainBackend, Step


@upstream(
    "exception",
    "Arm NN issue 762; v24.05 release notes",
    case(node("greater", "x", "z"), x=ramp(1), z=ramp()),
)
class ComparisonNeedsEqualRanks(PlainBackend):
    """Comparisons are left out of rank alignment, so operands of mixed rank fail."""

    def binary(self, step: Step) -> Array:
        if isinstance(step.node, Comparison) and step.types[0].rank != step.types[1].rank:
            raise ValueError("the operands of a comparison must have the same number of dimensions")
        return super().binary(step)


@upstream("indexing", "Arm NN commit fab64f09", case(node("add", "x", "z"), x=ramp(2, 1), z=ramp(1, 2)))
class AddTakesLargerShape(PlainBackend):
    """Adding operands of equal rank gives the larger one's shape, even when each stretches the other."""

    def binary(self, step: Step) -> Array:
        result = super().binary(step)
        if step.node.op == "add" and step.types[0].rank == step.types[1].rank:
            return reread(result, max(step.operands, key=np.size).shape)
        return result


@upstream(
    "chain",
    "Arm NN DeleteBroadcastTo.hpp, 98e383ea against 564c13dc",
    case(node("broadcast_to", "x", name="b", shape=(2,)), node("add", "b", "b"), x=ramp(), hints=UNOPTIMIZED),
)
class BroadcastOnlyRelabels(PlainBackend):
    """A broadcast_to before arithmetic is removed, and its small operand is read as if it were expanded."""

    def load(self, step: Step, slot: int = 0) -> Array:
        x = super().load(step, slot)
        if isinstance(step.node, Arithmetic) and (broadcast := step.producer("broadcast_to", slot)):
            small = (1,) * (x.ndim - broadcast.types[0].rank) + broadcast.types[0].shape
            return reread(x[tuple(map(slice, small))], x.shape)
        return x


@upstream(
    "indexing",
    "ACL v19.08.1 release notes",
    case(node("mul", "x", "z"), x=ramp(2, 1, 1, 1, 1), z=ramp(1, 2, 1, 1, 1)),
)
class MulCollapsesOuterAxes(PlainBackend):
    """From rank 5, mul merges the outer axes before it broadcasts them. The mechanism is a guess."""

    def load(self, step: Step, slot: int = 0) -> Array:
        x, shape = super().load(step, slot), step.result.shape
        if step.node.op == "mul" and len(shape) >= 5:
            return np.resize(x, shape[:-3] + (1, 1, 1, *x.shape)[-3:])
        return x


@upstream("size", "ACL commit 0d05b669", case(node("mul", "x", "x"), x=full(2, 32, dtype="uint8")))
class MulStoresAtRowStart(PlainBackend):
    """The uint8 mul stores every vector of 16 at the start of its row."""

    def binary(self, step: Step) -> Array:
        result = super().binary(step)
        if step.node.op == "mul" and step.dtype == "uint8" and result.ndim and result.shape[-1] >= 32:
            end = result.shape[-1] // 16 * 16
            last = result[..., end - 16 : end]
            result = unwritten(result, np.s_[..., :end])
            result[..., :16] = last
        return result


@upstream(
    "indexing",
    "Arm NN commit 6bc85258; v23.02 release notes",
    case(node("transpose", "x", perm=(1, 0, 2)), x=ramp(2, 2, 1)),
)
class TransposeNotMirrored(PlainBackend):
    """For a library that counts axes from the inside, the permutation is inverted, not mirrored."""

    def transpose(self, step: Step) -> Array:
        perm = step.node.perm
        fixed = next((axis for axis, source in enumerate(perm) if axis != source), len(perm))
        wrong = (*range(fixed), *(len(perm) - 1 - np.argsort(perm[fixed:])[::-1]))
        return super().transpose(step.with_attributes(perm=wrong)).reshape(step.result.shape)


@upstream(
    "indexing",
    "android-nn-driver commit 1bde8e31",
    case(node("transpose", "x", perm=(1, 2, 0)), x=ramp(2, 2, 1)),
)
class TransposeAsPermute(PlainBackend):
    """The permutation is read as where each axis goes, not where it comes from."""

    def transpose(self, step: Step) -> Array:
        inverse = tuple(np.argsort(step.node.perm))
        return super().transpose(step.with_attributes(perm=inverse)).reshape(step.result.shape)
