"""Convolution, and the rearrangement of its weights into a matrix."""

from ..errors import InvalidCase
from ..tensor import FLOATS, DType, TensorType
from .node import Node
from .sliding import Sliding, WindowAxis, split_shape


def _check_weights(groups: int, weights: TensorType, bias: TensorType | None = None) -> None:
    if weights.rank != 4:
        raise InvalidCase(f"the weights need rank 4, not shape {list(weights.shape)}")
    filters = weights.shape[0]
    if groups < 1 or filters % groups:
        raise InvalidCase(f"{filters} filter(s) do not split into {groups} group(s)")
    if bias and bias.shape != (filters,):
        raise InvalidCase(f"the bias needs shape [{filters}], not {list(bias.shape)}")
    if bias and weights.quant:
        raise InvalidCase("quantized weights take no bias")


class WeightsReshape(Node, frozen=True, kw_only=True):
    """One matrix for each group, with a column for each filter and the bias as its last row."""

    ops = ("weights_reshape",)
    arity = (1, 2)

    op: str = "weights_reshape"
    groups: int = 1

    def result_type(self, *operands: TensorType) -> TensorType:
        _check_weights(self.groups, *operands)
        weights, *bias = operands
        filters = weights.shape[0]
        return weights.with_shape((self.groups, weights.size // filters + len(bias), filters // self.groups))


class Conv2d(Sliding, frozen=True, kw_only=True):
    """The weights are (O, I/G, H, W) for NCHW and (O, H, W, I/G) for NHWC."""

    ops = ("conv2d",)
    arity = (2, 3)

    op: str = "conv2d"
    groups: int = 1

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        return FLOATS

    def axes(self, *operands: TensorType) -> list[WindowAxis]:
        return self._axes(operands[0], split_shape(self.layout, operands[1].shape)[2], ceil=False)

    def result_type(self, *operands: TensorType) -> TensorType:
        x, weights = operands[:2]
        if self.layout not in ("NCHW", "NHWC"):
            raise InvalidCase(f"takes layout NCHW or NHWC, not {self.layout}")
        self._check_attributes(x)
        _check_weights(self.groups, *operands[1:])
        filters, depth, _ = split_shape(self.layout, weights.shape)
        channels = split_shape(self.layout, x.shape)[1]
        if channels != depth * self.groups:
            raise InvalidCase(f"the weights read {depth} × {self.groups} channel(s), but x has {channels}")
        return x.with_shape(self._result_shape(x, self.axes(x, weights), filters, depth))
