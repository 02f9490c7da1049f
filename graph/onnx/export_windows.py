"""Pooling and convolution in ONNX, which has them only with channels first."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from ..ops import Conv2d, MaxPoolIndices, Pool, Pooling, Sliding, WindowAxis
from ..ops.geometry import channels_first, divisors, reach
from ..ops.sliding import layout_perm, split_shape
from ..tensor import TensorType
from .writer import Writer

POOLS = {"max": "MaxPool", "avg": "AveragePool", "l2": "LpPool"}


def conv2d(w: Writer, node: Conv2d, operands: list[str], types: list[TensorType]) -> str:
    x, weights = (_channels_first(w, node, operand) for operand in operands[:2])
    y = w.op("Conv", x, weights, *operands[2:], group=node.groups, **_window(node.axes(*types)))
    return _own_layout(w, node, y)


def pool(w: Writer, node: Pool, x: str, kind: TensorType, result: TensorType) -> str:
    axes = pool_axes(node, kind)
    on_codes = node.kind == "max" and kind.quant == result.quant
    x = _channels_first(w, node, x)
    x = x if on_codes else w.real(x, kind)
    if node.kind == "max":
        y = _max(w, x, axes, kind, floats=not (on_codes and kind.quant))
    elif node.kind == "avg":
        y = _pooled(w, "avg", x, axes, count_include_pad=int(not node.exclude_padding))
    else:
        # LpPool gives the root of the sum, which can overflow a half type where that of the mean does not.
        half = kind.dtype in ("float16", "bfloat16")
        y = _pooled(w, "l2", w.cast(x, "float32") if half else x, axes)
        y = w.op("Div", y, w.constant(np.sqrt(divisors(node, axes)), "float32"))
        y = w.cast(y, kind.dtype) if half else y
    return _own_layout(w, node, y if on_codes else w.coded(y, result))


def max_pool_indices(w: Writer, node: MaxPoolIndices, x: str, kind: TensorType) -> str:
    x = _channels_first(w, node, x)
    x = w.op("Cast", x, to=TensorProto.DOUBLE) if kind.dtype == "int32" else x
    w.op("MaxPool", x, **_window(pool_axes(node, kind)))
    index = w.fresh("indices")
    w.proto.node[-1].output.append(index)
    # ONNX counts through the whole batch, with channels first.
    _, channels, spatial = split_shape(node.layout, kind.shape)
    index = w.op("Mod", index, w.constant(channels * math.prod(spatial)))
    if node.channels_last:
        plane = w.constant(math.prod(spatial))
        pixel = w.op("Mul", w.op("Mod", index, plane), w.constant(channels))
        index = w.op("Add", pixel, w.op("Div", index, plane))
    return _own_layout(w, node, w.cast(index, "int32"))


def pool_axes(node: Pooling, x: TensorType) -> list[WindowAxis]:
    """The pool's axes, less any padding that no window can reach."""
    return [axis._replace(after=min(axis.after, axis.span - 1)) for axis in node.axes(x)]


def padding_fills_kernel(axes: list[WindowAxis]) -> bool:
    """Dilation allows as much padding as the kernel has taps, or more, but ONNX Runtime does not."""
    return any(max(axis.before, axis.after) >= axis.size for axis in axes)


def _max(w: Writer, x: str, axes: list[WindowAxis], kind: TensorType, floats: bool) -> str:
    wide = kind.dtype == "int32"  # which MaxPool does not take, and a double holds exactly
    if padding_fills_kernel(axes):
        pads = [0, 0, *(axis.before for axis in axes), 0, 0, *map(reach, axes)]
        if wide or not floats:
            lowest = w.constant(np.iinfo(kind.dtype).min, kind.dtype)
        else:
            lowest = w.constant(-math.inf, "float32" if kind.quant else kind.dtype)
        x = w.op("Pad", x, w.constant(pads), lowest)
        axes = [WindowAxis(a.before + a.extent + reach(a), a.size, a.stride, 0, 0, a.dilation) for a in axes]
    if wide:
        return w.cast(w.op("MaxPool", w.op("Cast", x, to=TensorProto.DOUBLE), **_window(axes)), "int32")
    return _pooled(w, "max", x, axes) if floats else w.op("MaxPool", x, **_window(axes))


def _pooled(w: Writer, kind: str, x: str, axes: list[WindowAxis], **attributes: int) -> str:
    # ONNX Runtime has no GlobalLpPool for this opset.
    if kind != "l2" and all(axis.size == axis.extent == axis.padded for axis in axes):
        return w.op(f"Global{POOLS[kind]}", x)
    return w.op(POOLS[kind], x, **_window(axes), **attributes)


def _window(axes: list[WindowAxis]) -> dict[str, Any]:
    attributes: dict[str, Any] = {"kernel_shape": [a.size for a in axes], "strides": [a.stride for a in axes]}
    pads = [axis.before for axis in axes] + [axis.after for axis in axes]
    if any(axis.dilation > 1 for axis in axes):
        attributes["dilations"] = [axis.dilation for axis in axes]
    elif any(pads) and all(_is_same(axis) for axis in axes):
        return attributes | {"auto_pad": "SAME_UPPER"}
    if axes[0].ceil:
        attributes["ceil_mode"] = 1
    return attributes | {"pads": pads} if any(pads) else attributes


def _is_same(axis: WindowAxis) -> bool:
    """ONNX leaves SAME undefined where the windows stop short of the data's end."""
    covered = (axis.windows - 1) * axis.stride + axis.span == axis.padded
    return covered and not axis.ceil and (axis.before, axis.after) == axis.same_padding


def _channels_first(w: Writer, node: Sliding, x: str) -> str:
    return w.transpose(x, layout_perm(node.layout, channels_first(node.layout)))


def _own_layout(w: Writer, node: Sliding, y: str) -> str:
    return w.transpose(y, layout_perm(channels_first(node.layout), node.layout))
