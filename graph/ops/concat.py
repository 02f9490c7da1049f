"""Concatenation."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from ..tensor import DTYPES, TensorType
from .attributes import Axis
from .node import Direct, Node
from .registry import op
from .signature import Signature

if TYPE_CHECKING:
    from ..reference import Range
    from ..reference.arithmetic import Intervals


# Runtimes have these write straight into their place in the result.
@op("concat", follows=("conv2d", "pool", "reshape"))
class Concat(Node, frozen=True, kw_only=True):
    signature = Signature("parts+: T[*outer, _, *inner] -> T[*outer, _, *inner]", T=DTYPES)
    onnx = Direct("Concat", axis="axis")
    on_codes = True

    op: str = "concat"
    axis: Annotated[int, Axis()]

    def free_extents(self, *operands: TensorType) -> list[int]:
        return [sum(sum(kind.shape[self.axis : self.axis + 1]) for kind in operands)]

    def reference(self, m: "Intervals", *parts: "Range") -> "Range":
        return m.joined(lambda arrays: np.concatenate(arrays, self.axis), parts)
