"""Weights reshape, and convolution as im2col × the reshaped weights."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

from msgspec.structs import replace

from ....graph import ops
from ....graph.ops.sliding import join_shape, split_shape
from ....graph.tensor import Shape
from ....graph.windows import Window
from ..simd.views import Codec
from ..step import Operand, Step
from ..tensor import Tensor, dense_strides
from .codecs import AS_FLOAT32
from .depthwise import Patch, depthwise
from .matmul import TILE_COLUMNS, matmul
from .movement import Region, fill, move, surround
from .sweep import dimensions, planes

STRIP_ELEMENTS = 2**19  # im2col repeats each input many times, so it is done for a strip of pixels at a time


def weights_reshape(
    node: ops.Node, result: Tensor, weights: Tensor, bias: Tensor | None = None
) -> list[Step]:
    groups, rows, filters = result.shape
    to_group, to_row, to_filter = result.strides
    patch, (from_filter, *from_patch) = weights.shape[1:], weights.strides
    to = Region(result, (to_group, *[stride * to_row for stride in dense_strides(patch)], to_filter))
    source = Region(weights, (filters * from_filter, *from_patch, from_filter))
    steps = [move((groups, *patch, filters), to, source)]
    if bias:
        last_row = Region(result, (to_group, to_filter), (rows - 1) * to_row)
        steps.append(
            move((groups, filters), last_row, Region(bias, (filters * bias.strides[0], *bias.strides)))
        )
    return steps


def conv2d(
    node: ops.Conv2d, result: Tensor, x: Tensor, weights: Tensor, bias: Tensor | None = None
) -> list[Step]:
    filters, depth, size = split_shape(x.layout, weights.shape)
    groups = 1 if depth == 1 else node.groups  # with depthwise filters side by side, a vector spans groups
    matrix = Tensor(x.dtype, (groups, depth * math.prod(size) + bool(bias), filters // groups))
    steps = weights_reshape(node, matrix, weights, bias)
    if any(map(any, node.padding)):
        corner = join_shape(x.layout, 0, 0, [before for before, _ in node.padding])
        growth = join_shape(x.layout, 0, 0, [before + after for before, after in node.padding])
        padded = Tensor(x.dtype, tuple([extent + more for extent, more in zip(x.shape, growth, strict=True)]))
        padded.layout = x.layout
        steps += surround(padded, x, corner, 0)
        x = padded

    image, channel, (down, across) = split_shape(x.layout, x.strides)
    pixel, tap = ((down * by_y, across * by_x) for by_y, by_x in (node.stride, node.dilation))
    convolution = _Convolution(result, x, matrix, depth, size, image, channel, pixel, tap)
    return steps + (convolution.depthwise(node.groups) if depth == 1 else convolution.by_strips())


class _Convolution(NamedTuple):
    """A convolution without padding, whose weights are reshaped."""

    result: Tensor
    x: Tensor
    matrix: Tensor
    depth: int  # the channels of a group
    size: Shape
    # The offsets in x from one image, channel, output pixel and tap to the next.
    image: int
    channel: int
    pixel: Shape
    tap: Shape

    def depthwise(self, groups: int) -> list[Step]:
        layout, (_, rows, filters) = self.x.layout, self.matrix.shape
        batch, _, pixels = split_shape(layout, self.result.shape)
        shape = _by_group(layout, batch, groups, filters // groups, pixels)
        in_x = _by_group(layout, self.image, self.channel, 0, self.pixel)
        in_matrix = _by_group(layout, 0, filters // groups, 1, (0, 0))
        extents, outer, strides = planes(dimensions(shape, dense_strides(shape), in_x, in_matrix))
        operands = [Operand(t, AS_FLOAT32[t.dtype], s) for t, s in zip(self[:3], strides, strict=True)]
        patch = Patch._make((*self.size, *self.tap, filters, rows - math.prod(self.size)))
        return [Step(depthwise, extents, operands, (outer, patch), cost=rows)]

    def by_strips(self) -> list[Step]:
        batch, _, (height, width) = split_shape(self.x.layout, self.result.shape)
        per_pixel = math.prod(self.matrix.shape[:2])
        strips = list(_strips(Window.over((width, height, batch)), max(1, STRIP_ELEMENTS // per_pixel)))
        patches = Tensor(self.x.dtype, (per_pixel * max(strip.iterations for strip in strips),))
        return [step for strip in strips for step in self._strip(strip, patches)]

    def _strip(self, strip: Window, patches: Tensor) -> list[Step]:
        """The patches are (image, group, pixel, row of the matrix), with the last two swapped for NCHW.

        So what is innermost in x stays so, and fills the lanes of a product that needs no col2im.
        """
        (left, top, first), (width, height, images) = strip.coordinates(0), strip.shape
        (groups, rows, filters), layout, pixels = self.matrix.shape, self.x.layout, height * width
        channels_last = layout[-1] == "C"
        to_image, to_group = groups * rows * pixels, rows * pixels
        to_pixel, to_row = (rows, 1) if channels_last else (1, pixels)

        # im2col is a copy of x under overlapping strides. Each triple is extents, then strides to and from.
        patch = join_shape(layout, 0, self.depth, self.size)[1:]
        by_plane = (images, groups), (to_image, to_group), (self.image, self.depth * self.channel)
        by_pixel = (height, width), (width * to_pixel, to_pixel), self.pixel
        to_patch = tuple([stride * to_row for stride in dense_strides(patch)])
        by_tap = patch, to_patch, join_shape(layout, 0, self.channel, self.tap)[1:]
        order = (by_plane, by_pixel, by_tap) if channels_last else (by_plane, by_tap, by_pixel)
        shape, to, source = (a + b + c for a, b, c in zip(*order, strict=True))
        start = first * self.image + top * self.pixel[0] + left * self.pixel[1]
        steps = [move(shape, Region(patches, to), Region(self.x, source, start))]
        if rows > math.prod(patch):  # the bias row meets a 1
            last_row = Region(patches, (to_image, to_group, to_pixel), (rows - 1) * to_row)
            steps.append(fill((images, groups, pixels), last_row, 1))

        codec = Codec(self.x.dtype, "float32", TILE_COLUMNS)
        out_image, out_channel, (out_y, out_x) = split_shape(layout, self.result.strides)
        out_strides = (1, out_x if channels_last else out_channel, filters * out_channel, out_image)
        out = Operand(self.result, codec, out_strides, first * out_image + top * out_y + left * out_x)
        a = Operand(patches, codec, (to_row, to_pixel, to_group, to_image))
        b = Operand(self.matrix, codec, (1, filters, rows * filters))
        if not channels_last:
            a, b = _transposed(b), _transposed(a)
        extents, parameters = (
            (filters, pixels, groups * images),
            ((groups, images, 1, 1, 1), (rows, int(channels_last))),
        )
        return [*steps, Step(matmul, extents, (out, a, b), parameters, cost=rows)]


def _by_group(layout: ops.Layout, image: int, group: int, member: int, pixel: Shape) -> Shape:
    """A shape or strides in which the channels are two axes."""
    return (image, *pixel, group, member) if layout[-1] == "C" else (image, group, member, *pixel)


def _transposed(matrix: Operand) -> Operand:
    across, down, *outer = cast(Shape, matrix.strides)
    return replace(matrix, strides=(down, across, *outer))


def _strips(pixels: Window, most: int) -> Iterator[Window]:
    """Parts of at most so many pixels. Within an image, those of a part follow one another."""
    if pixels.iterations <= most:
        yield pixels
        return
    index = max(index for index, count in enumerate(pixels.shape) if count > 1)
    parts = min(pixels.shape[index], -(-pixels.iterations // most))
    for part in range(parts):
        yield from _strips(pixels.split(index, part, parts), most)
