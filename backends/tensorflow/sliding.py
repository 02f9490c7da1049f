"""Pooling and convolution in TensorFlow, whose CPU kernels take channels last and few paddings."""

import math
from typing import ClassVar

import numpy as np

from ...graph import ops
from ...graph.ops import Layout, WindowAxis
from ...graph.ops.geometry import channels_last, divisors, reach
from ...graph.ops.sliding import join_shape
from ...graph.tensor import FLOATS, Array, Tensor
from ..base import Unsupported
from ..lowering import Value, lowers
from ..tensor_library import TensorLibrary

QUANTIZED_DTYPE = {"uint8": "tf.quint8", "int8": "tf.qint8"}
MAX_GATHERED_ELEMENTS = 2**27


def is_valid(axes: list[WindowAxis]) -> bool:
    return not any(axis.before or reach(axis) for axis in axes)


def is_same(axes: list[WindowAxis]) -> bool:
    return all(a.before == a.same_padding[0] and a.windows == -(-a.extent // a.stride) for a in axes)


def is_dilated(axes: list[WindowAxis]) -> bool:
    return any(axis.dilation > 1 and axis.size > 1 for axis in axes)


def counts_padding(node: ops.Pool, axes: list[WindowAxis]) -> bool:
    return not node.exclude_padding and any(a.before or min(a.after, reach(a)) for a in axes)


def divides_natively(node: ops.Pool, axes: list[WindowAxis]) -> bool:
    if counts_padding(node, axes):
        return not any(axis.overhang for axis in axes)
    return is_valid(axes) or is_same(axes)


def _has_kernel(x: Value, axes: list[WindowAxis]) -> bool:
    return len(axes) < 3 or x.dtype in ("float32", "bfloat16")


def _explicit(axes: list[WindowAxis]) -> list[list[int]]:
    return [[0, 0], *[[axis.before, reach(axis)] for axis in axes], [0, 0]]


def window_taps(axes: list[WindowAxis], outside: int | None = None) -> Array:
    """For each window, the flat positions it reads. Padding reads `outside`, or else a real cell again."""
    flat, real = np.zeros((1, 1), np.int32), np.ones((1, 1), bool)
    for axis in axes:
        starts = np.arange(axis.windows, dtype=np.int32) * axis.stride - axis.before
        cells = starts[:, None] + np.arange(axis.size, dtype=np.int32) * axis.dilation
        shape = (len(flat) * axis.windows, -1)
        flat = (flat[:, None, :, None] * axis.extent + cells[:, None]).reshape(shape)
        real = (real[:, None, :, None] & ((cells >= 0) & (cells < axis.extent))[:, None]).reshape(shape)
    return np.where(real, flat, np.where(real, flat, 0).max(1, keepdims=True) if outside is None else outside)


class TensorFlowSliding(TensorLibrary):
    """What no pooling kernel can express is a reduction over windows gathered from the flattened image."""

    quantized_kernels: ClassVar[bool] = True
    explicit_max_pool: ClassVar[bool] = True
    argmax_pool: ClassVar[bool] = True

    def takes_channels_first(self, x: Value) -> bool:
        return False

    def _padding(self, axes: list[WindowAxis], explicit: bool = False) -> str | None:
        """The kernel's padding argument, if it has a way to say it."""
        same = is_same(axes)
        if same and self.prefers_same:
            return '"SAME"'
        if is_valid(axes):
            return '"VALID"'
        if explicit:
            return self.argument(_explicit(axes))
        return '"SAME"' if same else None

    def _channels_first(self, node: ops.Sliding, axes: list[WindowAxis], x: Value) -> str | None:
        """The padding and format arguments, if a kernel can take x as it is."""
        if node.channels_last or len(axes) == 1 or not self.takes_channels_first(x):
            return None
        padding = self._padding(axes)
        return padding and f'{padding}, data_format="{node.layout}"'

    def _padded(self, axes: list[WindowAxis], x: Value, fill: float) -> Value:
        if is_valid(axes):
            return x
        return self.named("padded", self.pad(x, tuple([(a, b) for a, b in _explicit(axes)]), fill))

    def _as_image(self, axes: list[WindowAxis], x: Value) -> tuple[list[WindowAxis], Value]:
        """1-D pooling is 2-D pooling of one row, as it is inside `tf.nn.max_pool1d`."""
        if len(axes) > 1:
            return axes, x
        return [WindowAxis(1), *axes], x.become(f"tf.expand_dims({x}, 1)", (x.shape[0], 1, *x.shape[1:]))

    def _slide(self, kind: str, axes: list[WindowAxis], x: Value, padding: str) -> Value:
        self.reaches("pool", x, kind)
        size, stride = [axis.size for axis in axes], [axis.stride for axis in axes]
        shape = (x.shape[0], *[axis.windows for axis in axes], x.shape[-1])
        if not (x.quant and self.quantized_kernels and len(axes) == 2 and padding.startswith('"')):
            window = f"{self.argument(size)}, {self.argument(stride)}, {padding}"
            return x.become(f"tf.nn.{kind}_pool{len(axes)}d({x}, {window})", shape)
        # These kernels work on codes, and hand the range on unread.
        pooled = self.let(
            "codes",
            f"tf.raw_ops.Quantized{kind.title()}Pool(input=tf.bitcast({x}, {QUANTIZED_DTYPE[x.dtype]}), "
            f"min_input=0.0, max_input=1.0, ksize={[1, *size, 1]}, strides={[1, *stride, 1]}, "
            f"padding={padding}).output",
        )
        return x.become(f"tf.bitcast({pooled}, tf.{x.dtype})", shape)

    def _gathered(self, axes: list[WindowAxis], x: Value, zero_padded: bool = False) -> tuple[Value, str]:
        """The windows as (batch, window, tap, channel), and the positions that they were taken from."""
        batch, cells, channels = x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1]
        shape = (batch, math.prod(a.windows for a in axes), math.prod(a.size for a in axes), channels)
        if math.prod(shape) > MAX_GATHERED_ELEMENTS:
            raise Unsupported(f"TensorFlow has no such pooling, and {math.prod(shape):,} taps are too many")
        flat = x if len(axes) == 1 else self.reshape(x, (batch, cells, channels))
        if zero_padded:
            flat = self.pad(flat, ((0, 0), (0, 1), (0, 0)), 0)
        taps = self.let(
            "taps", f"tf.constant({self.data(window_taps(axes, cells if zero_padded else None))})"
        )
        return x.become(self.let("windows", f"tf.gather({flat}, {taps}, axis=1)"), shape), taps

    def _reduced(self, function: str, windows: Value, more: str = "") -> Value:
        batch, count, _, channels = windows.shape
        return windows.become(f"{function}({windows}, axis=2{more})", (batch, count, channels))

    def _restored(self, node: ops.Pooling, axes: list[WindowAxis], pooled: Value) -> Value:
        """A channels-last result, whatever its spatial axes were merged into, in the node's own layout."""
        shape = (pooled.shape[0], *[axis.windows for axis in axes], pooled.shape[-1])
        if pooled.shape != shape:
            pooled = self.reshape(self.named("pooled", pooled), shape)
        return self.relabel(pooled, channels_last(node.layout), node.layout)

    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        if not is_dilated(axes) and (arguments := self._channels_first(node, axes, x)):
            return x.become(self._slide("max", axes, x, arguments).code, self.result.shape)
        x = self.relabel(x, node.layout, channels_last(node.layout))
        flat, image = self._as_image(axes, x)
        if not is_dilated(axes) and _has_kernel(x, axes):
            padding = self._padding(flat, self.explicit_max_pool and len(flat) == 2)
            image = image if padding else self._padded(flat, image, x.lowest)
            pooled = self._slide("max", flat, image, padding or '"VALID"')
        elif max(node.stride) == 1 and x.dtype in FLOATS and _has_kernel(x, axes):
            self.reaches("pool", x, "max")
            pooled = x.become(
                f'tf.nn.pool({self._padded(axes, x, x.lowest)}, {list(node.size)}, "MAX", '
                f"dilations={list(node.dilation)})",
                (x.shape[0], *[axis.windows for axis in axes], x.shape[-1]),
            )
        else:
            pooled = self._reduced("tf.reduce_max", self._gathered(axes, x)[0])
        return self._restored(node, axes, pooled)

    def can_average(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> bool:
        return (
            divides_natively(node, axes) and _has_kernel(x, axes) and (self.quantized_kernels or not x.quant)
        )

    def avg_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        if not counts_padding(node, axes) and (arguments := self._channels_first(node, axes, x)):
            return x.become(self._slide("avg", axes, x, arguments).code, self.result.shape)
        x = self.relabel(x, node.layout, channels_last(node.layout))
        if divides_natively(node, axes):
            flat, image = self._as_image(axes, x)
            # The kernel never counts its own padding.
            padding = None if counts_padding(node, axes) else self._padding(flat)
            image = image if padding else self._padded(flat, image, x.zero)
            return self._restored(node, axes, self._slide("avg", flat, image, padding or '"VALID"'))
        sums = self._reduced("tf.reduce_sum", self._gathered(axes, x, zero_padded=True)[0])
        counts = self.let("counts", self.constant(Tensor(divisors(node, axes).reshape(-1, 1))))
        return self._restored(node, axes, sums.become(f"{self.functions['div']}({sums}, {counts})"))

    @lowers("max_pool_indices")
    def indices(self, node: ops.MaxPoolIndices, x: Value) -> Value:
        axes = self.window_axes(node)
        x = self.relabel(x, node.layout, channels_last(node.layout))
        cells, channels = math.prod(x.shape[1:-1]), x.shape[-1]
        flat, image = self._as_image(axes, x)
        padding = self._padding(flat)
        if self.argmax_pool and padding and len(flat) == 2 and not is_dilated(axes):
            self.reaches("max_pool_indices", x)
            window = f"{[axis.size for axis in flat]}, {[axis.stride for axis in flat]}, {padding}"
            found = Value(
                f"tf.nn.max_pool_with_argmax({image}, {window}, output_dtype=tf.int32).argmax",
                "int32",
                (x.shape[0], *[axis.windows for axis in flat], channels),
            )
            if node.channels_last or channels == 1:
                return self._restored(node, axes, found)
            cell = f"{self.let('offset', found)} // {channels}"
        else:
            windows, taps = self._gathered(axes, x)
            best = self._reduced("tf.argmax", windows, ", output_type=tf.int32")
            by_window = self.let("best", self.transpose(best, (1, 0, 2)))
            cell = f"tf.transpose(tf.gather({taps}, {by_window}, batch_dims=1), [1, 0, 2])"
            found = Value(cell, "int32", best.shape)
        if channels > 1:
            step = 1 if node.channels_last else cells
            starts = self.constant(Tensor(np.arange(channels, dtype=np.int32) * step))
            found = found.become(f"({cell}{f' * {channels}' if node.channels_last else ''} + {starts})")
        return self._restored(node, axes, found)

    @lowers("conv2d")
    def conv2d(self, node: ops.Conv2d, x: Value, weights: Value, bias: Value | None = None) -> Value | str:
        axes = self.window_axes(node)
        if bias is not None and x.dtype != "float32":  # the bias is an op apart, which would round again
            image = self._convolved(node, axes, *map(self.to_float, (x, weights, bias)))
            return self.from_float(image)
        return self._convolved(node, axes, x, weights, bias)

    def _convolved(
        self, node: ops.Conv2d, axes: list[WindowAxis], x: Value, weights: Value, bias: Value | None = None
    ) -> Value:
        padding = self._channels_first(node, axes, x)
        layout: Layout = "NCHW" if padding else "NHWC"
        x, weights = self.relabel(x, node.layout, layout), self.relabel(weights, node.layout, "HWCN")
        height, width, depth, filters = weights.shape
        padding = padding or self._padding(axes, explicit=True)
        if depth == 1 < node.groups and node.stride[0] == node.stride[1] and node.dilation == (1, 1):
            weights = self.reshape(weights, (height, width, node.groups, filters // node.groups))
            function, window = "depthwise_conv2d", f"{list(join_shape(layout, 1, 1, node.stride))}, {padding}"
        else:
            function, window = "conv2d", f"{list(node.stride)}, {padding}"
            window += "" if node.dilation == (1, 1) else f", dilations={list(node.dilation)}"
        self.reaches("conv2d", x)
        call = f"tf.nn.{function}({x}, {self.named('filter', weights)}, {window})"
        if bias is not None:
            data_format = ', data_format="NCHW"' if layout == "NCHW" else ""
            call = f"tf.nn.bias_add({self.let('sums', call)}, {bias}{data_format})"
        shape = join_shape(layout, x.shape[0], filters, [axis.windows for axis in axes])
        return self.relabel(x.become(call, shape), layout, node.layout)
