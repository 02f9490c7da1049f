"""Weights reshape, and convolution as im2col × the reshaped weights."""

import math
from collections.abc import Iterator

from ....graph import ops
from ....graph.ops.sliding import join_shape, split_shape
from ....graph.windows import Window
from ..simd.views import Codec
from ..step import Operand, Step
from ..tensor import Tensor, dense_strides
from .matmul import TILE_COLUMNS, matmul
from .movement import Region, fill, move, surround

STRIP_ELEMENTS = 2**19  # im2col repeats each input many times, so it is done for a strip of pixels at a time


def weights_reshape(
    node: ops.WeightsReshape | ops.Conv2d, result: Tensor, weights: Tensor, bias: Tensor | None = None
) -> list[Step]:
    groups, rows, filters = result.shape
    to_group, to_row, to_filter = result.strides
    taps, (from_filter, *from_taps) = weights.shape[1:], weights.strides
    to = Region(result, (to_group, *[stride * to_row for stride in dense_strides(taps)], to_filter))
    steps = [
        move((groups, *taps, filters), to, Region(weights, (filters * from_filter, *from_taps, from_filter)))
    ]
    if bias:
        last_row = Region(result, (to_group, to_filter), (rows - 1) * to_row)
        steps.append(
            move((groups, filters), last_row, Region(bias, (filters * bias.strides[0], *bias.strides)))
        )
    return steps


def conv2d(
    node: ops.Conv2d, result: Tensor, x: Tensor, weights: Tensor, bias: Tensor | None = None
) -> list[Step]:
    layout, groups = x.layout, node.groups
    taps = math.prod(weights.shape[1:])
    matrix = Tensor(x.dtype, (groups, taps + bool(bias), weights.shape[0] // groups))
    steps = weights_reshape(node, matrix, weights, bias)
    if any(map(any, node.padding)):
        corner = join_shape(layout, 0, 0, [before for before, _ in node.padding])
        growth = join_shape(layout, 0, 0, [before + after for before, after in node.padding])
        padded = Tensor(x.dtype, tuple([extent + more for extent, more in zip(x.shape, growth, strict=True)]))
        steps += surround(padded, x, corner, 0)
        x = padded

    batch, _, (height, width) = split_shape(layout, result.shape)
    per_pixel = groups * matrix.shape[1]
    strips = list(_strips(Window.over((width, height, batch)), max(1, STRIP_ELEMENTS // per_pixel)))
    patches = Tensor(x.dtype, (per_pixel * max(strip.iterations for strip in strips),))
    for strip in strips:
        steps += _convolve_strip(node, layout, strip, result, x, weights, matrix, patches)
    return steps


def _strips(pixels: Window, most: int) -> Iterator[Window]:
    """Parts of at most so many pixels. Within an image, those of a part follow one another."""
    if pixels.iterations <= most:
        yield pixels
        return
    index = max(index for index, count in enumerate(pixels.shape) if count > 1)
    parts = min(pixels.shape[index], -(-pixels.iterations // most))
    for part in range(parts):
        yield from _strips(pixels.split(index, part, parts), most)


def _convolve_strip(
    node: ops.Conv2d,
    layout: ops.Layout,
    strip: Window,
    result: Tensor,
    x: Tensor,
    weights: Tensor,
    matrix: Tensor,
    patches: Tensor,
) -> list[Step]:
    (left, top, image), (width, height, images) = strip.coordinates(0), strip.shape
    groups, depth, filters = matrix.shape
    pixels, patch = height * width, weights.shape[1:]

    # im2col: the patches are a copy of x under overlapping strides, in the order of the weights.
    from_n, from_c, (from_y, from_x) = split_shape(layout, x.strides)
    from_group = from_c * split_shape(layout, weights.shape)[1]
    from_pixel = (from_y * node.stride[0], from_x * node.stride[1])
    from_patch = join_shape(layout, 0, from_c, (from_y * node.dilation[0], from_x * node.dilation[1]))[1:]
    start = image * from_n + top * from_pixel[0] + left * from_pixel[1]
    # Whichever of pixels and channels is innermost in x stays so, and fills the lanes of the product.
    channels_last = layout[-1] == "C"
    to_pixel, to_tap = (depth, 1) if channels_last else (1, pixels)
    to_plane = (groups * depth * pixels, depth * pixels)
    by_pixel = ((height, width), (width * to_pixel, to_pixel), from_pixel)
    by_tap = (patch, tuple([stride * to_tap for stride in dense_strides(patch)]), from_patch)
    planes = ((images, groups), to_plane, (from_n, from_group))
    order = (planes, by_pixel, by_tap) if channels_last else (planes, by_tap, by_pixel)
    shape, to_strides, from_strides = (a + b + c for a, b, c in zip(*order, strict=True))
    steps = [move(shape, Region(patches, to_strides), Region(x, from_strides, start))]
    if depth > math.prod(patch):  # the bias row meets a 1
        steps.append(
            fill((images, groups, pixels), Region(patches, (*to_plane, to_pixel), (depth - 1) * to_tap), 1)
        )

    codec = Codec(x.dtype, "float32", TILE_COLUMNS)
    out_n, out_c, (out_y, out_x) = split_shape(layout, result.strides)
    first = image * out_n + top * out_y + left * out_x
    to = Operand(result, codec, (1, out_x if channels_last else out_c, filters * out_c, out_n), first)
    if channels_last:
        extents = (filters, pixels)
        a = Operand(patches, codec, (to_tap, to_pixel, *to_plane[::-1]))
        b = Operand(matrix, codec, (1, filters, depth * filters))
    else:  # the transposed product, so that no col2im is needed
        extents = (pixels, filters)
        a = Operand(matrix, codec, (filters, 1, depth * filters))
        b = Operand(patches, codec, (to_pixel, to_tap, *to_plane[::-1]))
    return [
        *steps,
        Step(
            matmul, (*extents, groups * images), (to, a, b), ((groups, images, 1, 1, 1), (depth,)), cost=depth
        ),
    ]
