"""What pooling and convolution share: a window that slides over the spatial axes of a layout."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

import numpy as np

from ..errors import InvalidCase, unknown
from ..limits import MAX_TENSOR_ELEMENTS, MAX_WINDOW_READS
from ..tensor import Shape, TensorType
from .node import Node

Layout = Literal["NCW", "NWC", "NCHW", "NHWC", "NCDHW", "NDHWC"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)
Padding = tuple[tuple[int, int], ...]

if TYPE_CHECKING:
    _remembered = property
else:

    def _remembered(method: Callable[[Any], Any]) -> property:
        """The same few axes come again and again, and a tuple has no room to keep a result."""
        return property(lru_cache(2**14)(method))


def split_shape(layout: Layout, shape: Shape) -> tuple[int, int, Shape]:
    """Batch, channels and spatial extents."""
    return (shape[0], shape[-1], shape[1:-1]) if layout[-1] == "C" else (shape[0], shape[1], shape[2:])


def join_shape(layout: Layout, batch: int, channels: int, spatial: Sequence[int]) -> Shape:
    return (batch, *spatial, channels) if layout[-1] == "C" else (batch, channels, *spatial)


@lru_cache
def layout_perm(source: str, target: str) -> tuple[int, ...]:
    """The transpose that takes a tensor from one layout to another of the same rank."""
    return tuple(source.index(letter) for letter in target)


class WindowAxis(NamedTuple):
    """A sliding window along one axis."""

    extent: int
    size: int = 1
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1
    ceil: bool = False

    @property
    def span(self) -> int:
        return self.dilation * (self.size - 1) + 1

    @property
    def padded(self) -> int:
        return self.before + self.extent + self.after

    @_remembered
    def windows(self) -> int:
        last, rest = divmod(self.padded - self.span, self.stride)
        if not self.ceil:
            return last + 1
        last += rest > 0
        return last if last * self.stride >= self.extent + self.before else last + 1

    @_remembered
    def overhang(self) -> int:
        """How far the last window reaches past the padding; 0 unless rounding up adds a window."""
        return max(0, (self.windows - 1) * self.stride + self.span - self.padded)

    @_remembered
    def same_padding(self) -> tuple[int, int]:
        """The padding that frameworks call SAME."""
        total = max(0, (-(-self.extent // self.stride) - 1) * self.stride + self.span - self.extent)
        return total // 2, total - total // 2

    @_remembered
    def every_window_has_data(self) -> bool:
        if self.before >= self.span or (self.windows - 1) * self.stride >= self.before + self.extent:
            return False
        if self.dilation <= self.extent:
            return True
        # The taps are further apart than the data is long, so a window can step over it.
        starts = np.arange(min(self.windows, -(-self.before // self.stride))) * self.stride - self.before
        return bool((starts % self.dilation < self.extent).all())


@lru_cache(2**14)
def _axis(
    extent: int, size: int, stride: int, padding: tuple[int, int], dilation: int, ceil: bool
) -> WindowAxis:
    return WindowAxis(extent, size, stride, *padding, dilation, ceil)


class Sliding(Node, frozen=True, kw_only=True):
    """The list attributes have one entry for each spatial axis, outermost first."""

    layout: Layout
    stride: tuple[int, ...] = ()
    padding: Padding = ()
    dilation: tuple[int, ...] = ()

    @property
    def channels_last(self) -> bool:
        return self.layout[-1] == "C"

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        rank = len(self.layout) - 2
        return {"stride": (1,) * rank, "padding": ((0, 0),) * rank, "dilation": (1,) * rank}

    def spelled_out(self, *operands: TensorType) -> Self:
        complete = self.stride and self.padding and self.dilation and not operands[0].quant
        return self if complete else super().spelled_out(*operands)

    def axes(self, *operands: TensorType) -> list[WindowAxis]:
        raise NotImplementedError

    def _axes(self, x: TensorType, sizes: Shape, ceil: bool) -> list[WindowAxis]:
        spatial = x.shape[1:-1] if self.layout[-1] == "C" else x.shape[2:]
        pairs, ceils = map(tuple, self.padding), (ceil,) * len(sizes)
        return list(map(_axis, spatial, sizes, self.stride, pairs, self.dilation, ceils))

    def _check_attributes(self, x: TensorType, **more: Shape) -> None:
        if self.layout not in LAYOUTS:
            raise InvalidCase(unknown("layout", self.layout, LAYOUTS))
        if x.rank != len(self.layout):
            raise InvalidCase(
                f"layout {self.layout} needs rank {len(self.layout)}, not shape {list(x.shape)}"
            )
        rank = x.rank - 2
        for name, values in {**more, "stride": self.stride, "dilation": self.dilation}.items():
            if len(values) != rank or min(values) < 1 or max(values) > MAX_TENSOR_ELEMENTS:
                raise InvalidCase(
                    f"{name} needs {rank} number(s) from 1 to {MAX_TENSOR_ELEMENTS:,}, not {list(values)}"
                )
        if len(self.padding) != rank or min(map(min, self.padding)) < 0:
            raise InvalidCase(f"padding needs {rank} [before, after] pair(s), none of them negative")

    def _result_shape(self, x: TensorType, axes: list[WindowAxis], channels: int, depth: int) -> Shape:
        """The result's shape, where each of its elements reads `depth` channels."""
        batch, in_channels, _ = split_shape(self.layout, x.shape)
        padded, reads = batch * in_channels, depth
        for axis in axes:
            if axis.span > axis.padded:
                raise InvalidCase(f"a window spans {axis.span}, more than the padded extent of {axis.padded}")
            padded *= axis.padded
            reads *= axis.size
        if padded > 2 * MAX_TENSOR_ELEMENTS:
            raise InvalidCase(f"the padded input is past the limit of {2 * MAX_TENSOR_ELEMENTS:,} elements")
        shape = join_shape(self.layout, batch, channels, [axis.windows for axis in axes])
        if reads * math.prod(shape) > MAX_WINDOW_READS:
            raise InvalidCase(f"its windows are past the limit of {MAX_WINDOW_READS:,} reads in all")
        return shape
