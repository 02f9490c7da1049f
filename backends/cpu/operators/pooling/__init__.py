"""Pooling: which kernel runs, and over what window. One- and two-dimensional pools run as 3-D ones."""

import math

from .....graph import ops
from .....graph.ops.sliding import split_shape
from .....graph.tensor import Quant, Shape
from .....graph.windows import merge_dimensions
from ...step import Operand, Step, strides_along
from ...tensor import Tensor, dense_strides
from ..codecs import AS_FLOAT32, BITS, ORDERED, RANKS
from ..elementwise import convert
from .geometry import Axis
from .indices import pool_indices
from .planes import pool_planes
from .rows import pool_rows

_FLAT = Axis(extent=1, size=1, stride=1, before=0, dilation=1, counted_start=0, counted_end=1)
# The axes of the strides that `geometry` lists. A plane's taps in depth are found by the kernel.
_RESULT_AXES, _SOURCE_AXES = "CWHDDCN", "CWHD-CN"


def pool(node: ops.Pool, result: Tensor, x: Tensor) -> list[Step]:
    if node.kind != "max" or x.quant == result.quant:
        return [_pool(node, result, x)]
    # The greatest code stands for the greatest value, so only that one needs a new scale.
    codes = Tensor(x.dtype, result.shape, x.quant)
    return [_pool(node, codes, x), *convert(node, result, codes)]


def _pool(node: ops.Pool, result: Tensor, x: Tensor) -> Step:
    codec = (RANKS if node.kind == "max" else AS_FLOAT32)[x.dtype]
    quant, size = _scaled_in_codes(result.quant, x.quant), math.prod(node.size)
    if size >= codec.lanes and _covers_dense_planes(node, x):
        batch, channels, _ = split_shape(x.layout, x.shape)
        operands = Operand(result, codec, "CN", 0, quant), Operand(x, codec, "CN", 0, x.quant)
        return Step(pool_planes, (channels, batch), operands, ((size,),), node.kind, size, x.layout)
    extents, parameters = _geometry(node, result, x, channels_inside=x.layout[-1] == "C")
    operands = Operand(result, codec, _RESULT_AXES, 0, quant), Operand(x, codec, _SOURCE_AXES, 0, x.quant)
    return Step(pool_rows, extents, operands, parameters, node.kind, size, x.layout)


def max_pool_indices(node: ops.MaxPoolIndices, result: Tensor, x: Tensor) -> list[Step]:
    extents, parameters = _geometry(node, result, x, channels_inside=True)
    operands = Operand(result, BITS["int32"], _RESULT_AXES), Operand(x, ORDERED[x.dtype], _SOURCE_AXES)
    parameters += (strides_along("CWHD", x.layout, dense_strides(x.shape)),)
    return [Step(pool_indices, extents, operands, parameters, cost=math.prod(node.size), layout=x.layout)]


def _scaled_in_codes(to: Quant | None, source: Quant | None) -> Quant | None:
    """The kernels add up the source's codes, not their real values, which could overflow."""
    if not to or not source:
        return None
    return Quant(min(max(to.scale / source.scale, 2.0**-100), 2.0**100), to.zero_point)


def _covers_dense_planes(node: ops.Pool, x: Tensor) -> bool:
    extents, strides = split_shape(x.layout, x.shape)[2], split_shape(x.layout, x.strides)[2]
    if node.size != extents or any(map(any, node.padding)):
        return False
    return merge_dimensions(zip(extents[::-1], strides[::-1], strict=True)) == [(math.prod(extents), 1)]


def _geometry(
    node: ops.Pooling, result: Tensor, x: Tensor, channels_inside: bool
) -> tuple[Shape, tuple[Shape, ...]]:
    """The window's extents and the parameters. See `geometry`."""
    axes, extents = [_FLAT] * 3, split_shape(x.layout, x.shape)[2]
    for extent, size, stride, (before, after), dilation in zip(
        extents, node.size, node.stride, node.padding, node.dilation, strict=True
    ):
        counted = (0, extent) if node.exclude_padding else (-before, extent + after)
        axes.insert(0, Axis(extent, size, stride, before, dilation, *counted))
    batch, channels, outputs = split_shape(x.layout, result.shape)
    depth, height, width = (1, 1, *outputs)[-3:]
    inner, outer = (channels, 1) if channels_inside else (1, channels)
    return (inner, width, height, depth * outer * batch), (*axes[:3], (depth, outer, batch))
