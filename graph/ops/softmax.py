"""Softmax."""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from ..tensor import FLOATS, Array
from .attributes import Axis
from .node import Direct, Node
from .registry import op
from .signature import Signature

if TYPE_CHECKING:
    from ..onnx.translation import Step
    from ..reference import Range
    from ..reference.arithmetic import Intervals

_HUGE = 1e300  # stands for a bound of infinity, from which the greatest could not be subtracted


def _share(own: Array, others: Array) -> Array:
    """exp(own) over that plus the exponentials of the rest of `others`, along the last axis."""
    nothing = np.full((*others.shape[:-1], 1), -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([nothing, others[..., :-1]], -1), -1)
    after = np.logaddexp.accumulate(np.concatenate([nothing, others[..., :0:-1]], -1), -1)[..., ::-1]
    return np.asarray(np.nan_to_num(1 / (1 + np.exp(np.logaddexp(before, after) - own))))


# exp overflows float16 past 11.09 and float32 past 88.7, unless the greatest element is subtracted first.
@op("softmax", follows=("matmul", "add", "mul", "div"), hard_values=(-math.inf, 12, 89, -104, 1e4, -1e4))
class Softmax(Node, frozen=True, kw_only=True):
    signature = Signature("x: T[*outer, n!, *inner] -> T[*outer, n, *inner]", T=FLOATS)
    onnx = Direct("Softmax", axis="axis")

    op: str = "softmax"
    axis: Annotated[int, Axis()]

    def reference(self, m: "Intervals", x: "Range") -> "Range":
        """With d = x − max(x), exp(d) may be off by (4 + 3|d|)·ε. The sum and the division add theirs.

        A kernel may keep the exponentials in the result's own memory, which rounds each once more.
        """
        x = x.map(lambda array: array.swapaxes(self.axis, -1))
        top, epsilon = np.minimum(x.high.max(-1, keepdims=True), _HUGE), m.working_format.epsilon
        least = (x.low - top) * (1 + 3 * epsilon) - 4 * epsilon
        most = (np.minimum(x.high, top) - top) * (1 - 3 * epsilon) + 4 * epsilon
        total, kept = m.accumulator(x.low.shape[-1]), m.stored_format
        growth, lost = 1 + total.relative + 4 * epsilon + kept.epsilon, total.absolute + kept.subnormal / 2
        low = np.maximum(_share(least, most) / growth - lost, 0)
        high = _share(most, least) * growth + lost
        # NaN, inf − inf or −inf + inf spoils the whole row.
        spoiled = ~np.isfinite(top) | ~(x.low < np.inf).all(-1, keepdims=True)
        nan = (m.nan_mask(x) | (x.high == np.inf)).any(-1, keepdims=True)
        nan |= (x.low == -np.inf).all(-1, keepdims=True)
        rows = m.between(np.where(spoiled, np.nan, low), np.where(spoiled, np.nan, high), nan)
        return m.stored(rows).map(lambda array: array.swapaxes(self.axis, -1))

    @classmethod
    def from_onnx(cls, op: str, form: Direct, step: "Step") -> str:
        """Before opset 13, Softmax works over its axis and all after it."""
        x, axis = step.operand(0), step.attribute("axis")
        shape = step.types[x].shape
        if step.schema().since_version >= 13 or len(shape[axis:]) < 2:
            return step.emit(op, x, axis=axis)
        flat = step.reshape(x, (*shape[:axis], math.prod(shape[axis:])))
        return step.reshape(step.emit(op, flat, axis=-1), shape)
