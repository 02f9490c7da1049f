"""Pooling and convolution in LiteRT, whose kernels are 2-D, channels last, and pad only as SAME does."""

import math

from ...graph import ops
from ...graph.ops import WindowAxis
from ...graph.ops.geometry import channels_last, divisors, reach
from ...graph.tensor import Tensor
from ..base import Unsupported
from ..lowering import Value, lowers
from ..tensorflow.sliding import (
    MAX_GATHERED_ELEMENTS,
    counts_padding,
    divides_natively,
    is_dilated,
    is_same,
    is_valid,
    window_taps,
)
from .calls import Calls

POOLS = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "l2": "L2_POOL_2D"}


class SlidingCalls(Calls):
    @lowers("pool")
    def pool(self, node: ops.Pool, x: Value) -> Value | str:
        axes = self.window_axes(node)
        fits = len(axes) < 3 and x.dtype != "int32" and not is_dilated(axes)
        fits = fits and (node.kind == "max" or divides_natively(node, axes))
        same_codes = x.quant == node.out_quant and (node.kind == "max" or (node.kind == "avg" and fits))
        through_float = x.dtype == "float16" or (x.quant and not same_codes)
        x = self.relabel(self.to_float(x) if through_float else x, node.layout, channels_last(node.layout))
        pooled = self._kernel(node, axes, x) if fits else self._gathered(node, axes, x)
        shape = (x.shape[0], *[axis.windows for axis in axes], x.shape[-1])
        pooled = pooled if pooled.shape == shape else self.reshape(pooled, shape)
        pooled = self.relabel(pooled, channels_last(node.layout), node.layout)
        return self.from_float(pooled) if through_float else pooled

    def _kernel(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        if len(axes) == 1:
            axes, x = [WindowAxis(1), *axes], self.reshape(x, (x.shape[0], 1, *x.shape[1:]))
        # The kernel never counts its own padding.
        own_padding = node.kind == "max" or not counts_padding(node, axes)
        x, window = self._window(axes, x, x.lowest if node.kind == "max" else x.zero, own_padding)
        options = f"Pool2DOptionsT({window}, filterWidth={axes[1].size}, filterHeight={axes[0].size})"
        shape = (x.shape[0], axes[0].windows, axes[1].windows, x.shape[3])
        self.reaches("pool", x, node.kind)
        return self.shaped(POOLS[node.kind], x, shape, options=options)

    def _window(self, axes: list[WindowAxis], x: Value, fill: float, own_padding: bool) -> tuple[Value, str]:
        """x, padded unless the kernel does that itself, and the options that pools and convolutions share."""
        same = own_padding and is_same(axes) and not is_valid(axes)
        if not same and not is_valid(axes):
            x = self.pad(x, ((0, 0), *[(axis.before, reach(axis)) for axis in axes], (0, 0)), fill)
        padding = "SAME" if same else "VALID"
        return x, f"schema.Padding.{padding}, strideW={axes[1].stride}, strideH={axes[0].stride}"

    def _gathered(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        """What no pooling kernel can express is a reduction over windows gathered from the flat image."""
        batch, cells, channels = x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1]
        count, size = math.prod(axis.windows for axis in axes), math.prod(node.size)
        if batch * count * size * channels > MAX_GATHERED_ELEMENTS:
            raise Unsupported("LiteRT has no such pooling, and the windows are too many to gather")
        flat, result = self.reshape(x, (batch, cells, channels)), (batch, count, channels)
        if node.kind != "max":
            flat = self.pad(flat, ((0, 0), (0, 1), (0, 0)), 0)
        if node.kind == "l2":
            flat = self.shaped("SQUARE", flat, flat.shape)
        taps = self.let(
            "taps", self.constant(Tensor(window_taps(axes, None if node.kind == "max" else cells)))
        )
        windows = self.shaped(
            "GATHER", flat, (batch, count, size, channels), taps, options="GatherOptionsT(1)"
        )
        reduction = "REDUCE_MAX" if node.kind == "max" else "SUM"
        reduced = self.shaped(reduction, windows, result, "m.constant([2])", options="ReducerOptionsT()")
        if node.kind == "max":
            return reduced
        counts = self.let("counts", self.constant(Tensor(divisors(node, axes).reshape(-1, 1))))
        mean = self.shaped("DIV", reduced, result, counts, options="DivOptionsT()")
        return mean if node.kind == "avg" else self.shaped("SQRT", mean, result)

    @lowers("conv2d")
    def conv2d(self, node: ops.Conv2d, x: Value, weights: Value, bias: Value | None = None) -> Value | str:
        axes = self.window_axes(node)
        x, weights = (self.relabel(self.to_float(operand), node.layout, "NHWC") for operand in (x, weights))
        filters, _, _, depth = weights.shape
        addend = f'm.constant(np.zeros({filters}), "float32")' if bias is None else self.to_float(bias)
        x, window = self._window(axes, x, 0, own_padding=True)
        window += f", dilationWFactor={node.dilation[1]}, dilationHFactor={node.dilation[0]}"
        self.reaches("conv2d", x)
        if depth == 1 < node.groups:
            weights = self.transpose(weights, (3, 1, 2, 0))
            name = "DEPTHWISE_CONV_2D"
            options = f"DepthwiseConv2DOptionsT({window}, depthMultiplier={filters // node.groups})"
        else:
            name, options = "CONV_2D", f"Conv2DOptionsT({window})"
        shape = (x.shape[0], axes[0].windows, axes[1].windows, filters)
        return self.from_float(
            self.relabel(self.shaped(name, x, shape, weights, addend, options=options), "NHWC", node.layout)
        )
