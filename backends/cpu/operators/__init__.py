"""One module a family of ops: its kernels, and the functions that configure a node into steps."""

from collections.abc import Callable, Mapping, Sequence

from ....graph import ops
from ....graph.tensor import Array, TensorType
from ..step import Step
from ..tensor import Tensor
from . import convolution, elementwise, matmul, movement, pooling, softmax

_CONFIGURE: dict[type[ops.Node], Callable[..., list[Step]]] = {
    ops.Reshape: movement.reshape,
    ops.Transpose: movement.transpose,
    ops.BroadcastTo: movement.broadcast_to,
    ops.Pad: movement.pad,
    ops.Concat: movement.concat,
    ops.Arithmetic: elementwise.arithmetic,
    ops.Prelu: elementwise.arithmetic,
    ops.Comparison: elementwise.comparison,
    ops.Logical: elementwise.logical,
    ops.Select: elementwise.select,
    ops.Clamp: elementwise.clamp,
    ops.Quantize: elementwise.convert,
    ops.Dequantize: elementwise.convert,
    ops.Pool: pooling.pool,
    ops.MaxPoolIndices: pooling.max_pool_indices,
    ops.WeightsReshape: convolution.weights_reshape,
    ops.Conv2d: convolution.conv2d,
    ops.Matmul: matmul.product,
    ops.Softmax: softmax.softmax,
}


def tensors_of(node: ops.Node, operands: Sequence[Array], types: Mapping[str, TensorType]) -> list[Tensor]:
    """The node's destination, not yet allocated, and then its sources."""
    result = types[node.name]
    tensors = [Tensor(result.dtype, result.shape, result.quant)]
    for name, array in zip(node.inputs, operands, strict=True):
        tensors.append(Tensor.holding(array, types[name].dtype, types[name].quant))
    if isinstance(node, ops.Sliding):
        for tensor in tensors:
            tensor.layout = node.layout
    return tensors


def configure(node: ops.Node, destination: Tensor, *sources: Tensor) -> list[Step]:
    """Layout labels are read here, and never again."""
    return _CONFIGURE[type(node)](node, destination, *sources)
