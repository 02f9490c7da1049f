"""Pooling: which kernel runs, and over what window."""

import math

from ....graph import ops
from ....graph.ops.sliding import split_shape
from ....graph.tensor import Quant, Shape
from ....graph.windows import merge_dimensions
from ..step import Operand, Step
from ..tensor import Tensor, dense_strides
from .codecs import AS_FLOAT32, BITS, ORDERED
from .elementwise import convert
from .pooling_kernels import Axis, pool_indices, pool_planes, pool_rows

_FLAT = Axis(extent=1, size=1, stride=1, before=0, dilation=1, counted_start=0, counted_end=1)


def pool(node: ops.Pool, result: Tensor, x: Tensor) -> list[Step]:
    if node.kind != "max" or x.quant == result.quant:
        return [_pool(node, result, x)]
    # The greatest code stands for the greatest value, so only that one needs a new scale.
    codes = Tensor(x.dtype, result.shape, x.quant)
    return [_pool(node, codes, x), *convert(node, result, codes)]


def _pool(node: ops.Pool, result: Tensor, x: Tensor) -> Step:
    codec = (ORDERED if node.kind == "max" else AS_FLOAT32)[x.dtype]
    to_quant, from_quant = _in_codes(result.quant, x.quant)
    batch, channels, extents = split_shape(x.layout, x.shape)
    from_n, from_c, spatial = split_shape(x.layout, x.strides)
    size = math.prod(node.size)
    if (
        node.size == extents
        and not any(map(any, node.padding))
        and size >= codec.lanes
        and _is_dense(extents, spatial)
    ):
        to = Operand(result, codec, (1, channels), 0, to_quant)
        source = Operand(x, codec, (from_c, from_n), 0, from_quant)
        return Step(pool_planes, (channels, batch), (to, source), ((size,),), node.kind, size)
    window, parameters = _geometry(node, result, x, channels_inside=x.layout[-1] == "C")
    to = Operand(result, codec, _strides(x, result.strides, True), 0, to_quant)
    source = Operand(x, codec, _strides(x, x.strides, False), 0, from_quant)
    return Step(pool_rows, window, (to, source), parameters, node.kind, size)


def max_pool_indices(node: ops.MaxPoolIndices, result: Tensor, x: Tensor) -> list[Step]:
    window, parameters = _geometry(node, result, x, channels_inside=True)
    to = Operand(result, BITS["int32"], _strides(x, result.strides, True))
    source = Operand(x, ORDERED[x.dtype], _strides(x, x.strides, False))
    numbering = _strides(x, dense_strides(x.shape), False)[:4]
    return [Step(pool_indices, window, (to, source), (*parameters, numbering), cost=math.prod(node.size))]


def _in_codes(to: Quant | None, source: Quant | None) -> tuple[Quant | None, Quant | None]:
    """Both in units of the source's codes, whose sums are exact and cannot overflow."""
    if not to or not source:
        return None, None
    ratio = min(max(to.scale / source.scale, 2.0**-100), 2.0**100)
    return Quant(ratio, to.zero_point), Quant(1, source.zero_point)


def _is_dense(extents: Shape, strides: Shape) -> bool:
    return merge_dimensions(zip(extents[::-1], strides[::-1], strict=True)) == [(math.prod(extents), 1)]


def _geometry(
    node: ops.Pooling, result: Tensor, x: Tensor, channels_inside: bool
) -> tuple[Shape, tuple[tuple[int, ...], ...]]:
    """The kernels' window, and their parameters."""
    axes = [_FLAT] * 3
    rows = zip(
        split_shape(x.layout, x.shape)[2], node.size, node.stride, node.padding, node.dilation, strict=True
    )
    for extent, size, stride, (before, after), dilation in rows:
        counted = (0, extent) if node.exclude_padding else (-before, extent + after)
        axes.insert(0, Axis(extent, size, stride, before, dilation, *counted))
    batch, channels, outputs = split_shape(x.layout, result.shape)
    depth, height, width = (1, 1, *outputs)[-3:]
    inner, outer = (channels, 1) if channels_inside else (1, channels)
    return (inner, width, height, depth * outer * batch), (*axes[:3], (depth, outer, batch))


def _strides(x: Tensor, strides: Shape, is_result: bool) -> Shape:
    n, c, spatial = split_shape(x.layout, strides)
    z, y, w = (0, 0, *spatial)[-3:]
    return c, w, y, z, z if is_result else 0, c, n
