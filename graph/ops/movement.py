"""Ops that only move data."""

from typing import Self

from ..errors import InvalidCase
from ..tensor import Shape, Tensor, TensorType, round_to
from .elementwise import broadcast_shape
from .node import Node
from .sliding import Padding


class Constant(Node, frozen=True, kw_only=True):
    ops = ("constant",)
    arity = (0,)

    op: str = "constant"
    value: Tensor

    def result_type(self, *operands: TensorType) -> TensorType:
        return self.value.type


class Reshape(Node, frozen=True, kw_only=True):
    ops = ("reshape",)

    op: str = "reshape"
    shape: Shape

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        result = x.with_shape(self.shape)
        if result.size != x.size:
            raise InvalidCase(f"cannot reshape {list(x.shape)} to {list(self.shape)}")
        return result


class Transpose(Node, frozen=True, kw_only=True):
    """Output axis i is input axis perm[i]."""

    ops = ("transpose",)

    op: str = "transpose"
    perm: tuple[int, ...]

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if sorted(self.perm) != list(range(x.rank)):
            raise InvalidCase(f"perm {list(self.perm)} is not a permutation of {x.rank} axes")
        return x.with_shape(tuple([x.shape[axis] for axis in self.perm]))


class BroadcastTo(Node, frozen=True, kw_only=True):
    ops = ("broadcast_to",)

    op: str = "broadcast_to"
    shape: Shape

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        result = x.with_shape(self.shape)
        if broadcast_shape(x.shape, self.shape) != self.shape:
            raise InvalidCase(f"cannot broadcast {list(x.shape)} to {list(self.shape)}")
        return result


class Pad(Node, frozen=True, kw_only=True):
    ops = ("pad",)

    op: str = "pad"
    padding: Padding
    value: float = 0  # a code, if the operand is quantized

    def spelled_out(self, *operands: TensorType) -> Self:
        return self.replace(value=round_to(self.value, operands[0].dtype))

    def result_type(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if len(self.padding) != x.rank:
            raise InvalidCase(f"padding needs one [before, after] for each of {x.rank} axes")
        if any(min(pair) < 0 for pair in self.padding):
            raise InvalidCase("padding must not be negative")
        return x.with_shape(tuple([n + sum(pair) for n, pair in zip(x.shape, self.padding, strict=True)]))
