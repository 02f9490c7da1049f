"""The rules for ONNX's pooling and convolution."""

import math
from collections.abc import Sequence
from typing import Any

from ..ops import LAYOUTS, Pool, WindowAxis
from ..ops.pooling import PoolKind
from ..ops.sliding import Layout, split_shape
from ..tensor import Shape
from .translation import Inexpressible, Step


def pool(kind: PoolKind, step: Step) -> str | list[str]:
    x, attributes = step.operand(0), step.attributes
    shape, size = step.types[x].shape, tuple(attributes["kernel_shape"])
    # With auto_pad, ONNX gives one output size under both roundings.
    ceil = attributes.get("ceil_mode") and attributes.get("auto_pad", b"NOTSET") == b"NOTSET"
    window = _window(step, shape[2:], size)
    window |= {"layout": _layout(shape), "size": size, "rounding": "ceil" if ceil else "floor"}
    y = _pooled(
        step, kind, x, exclude_padding=kind == "avg" and not attributes.get("count_include_pad"), **window
    )
    if not any(step.node.output[1:]):
        return y
    if attributes.get("storage_order") or shape[0] > 1:
        raise Inexpressible("indices that are column-major or count through the batch")
    return [y, step.emit("max_pool_indices", x, **window)]


def global_pool(kind: PoolKind, step: Step) -> str:
    x = step.operand(0)
    shape = step.types[x].shape
    return _pooled(step, kind, x, layout=_layout(shape), size=shape[2:])


def reduce_mean(step: Step) -> str:
    x = step.operand(0)
    shape = step.types[x].shape
    axes = sorted(int(axis) % len(shape) for axis in step.parameter(1, "axes", ()))
    for layout in LAYOUTS:
        if len(layout) == len(shape) and axes == [i for i, letter in enumerate(layout) if letter not in "NC"]:
            y = step.emit("pool", x, kind="avg", layout=layout, size=split_shape(layout, shape)[2])
            return y if step.attributes.get("keepdims", 1) else step.reshape(y, step.result_type().shape)
    raise Inexpressible("a mean that is not over the spatial axes")


def conv(step: Step) -> str:
    x, weights, *bias = step.operands()
    shape, kernel = step.types[x].shape, step.types[weights].shape
    if len(shape) not in (3, 4):
        raise Inexpressible(f"convolution in {len(shape) - 2} dimensions")
    window = _window(step, shape[2:], kernel[2:]) | {
        "layout": "NCHW",
        "groups": step.attributes.get("group", 1),
    }
    if len(shape) == 4:
        return step.emit("conv2d", x, weights, *bias, **window)
    for name, neutral in {"stride": 1, "padding": (0, 0), "dilation": 1}.items():
        window[name] = (neutral, *window[name])
    rows = [step.reshape(value, (a, b, 1, c)) for value, (a, b, c) in ((x, shape), (weights, kernel))]
    y = step.emit("conv2d", *rows, *bias, **window)
    batch, filters, _, width = step.types[y].shape
    return step.reshape(y, (batch, filters, width))


def _pooled(step: Step, kind: PoolKind, x: str, **window: Any) -> str:
    if kind == "l2" and step.attributes.get("p", 2) != 2:
        raise Inexpressible("a norm other than L2")
    y = step.emit("pool", x, kind=kind, **window)
    if kind != "l2":
        return y
    # ONNX takes the root of the sum, not of the mean.
    node, _ = Pool(name=y, kind=kind, **window).resolve(step.types[x])
    if any(axis.overhang for axis in node.axes(step.types[x])):
        raise Inexpressible("an L2 window that overhangs the padding")
    return step.emit("mul", y, step.constant(math.sqrt(math.prod(node.size)), like=y))


def _layout(shape: Shape) -> Layout:
    for layout in LAYOUTS:
        if len(layout) == len(shape) and layout.startswith("NC"):
            return layout
    raise Inexpressible(f"pooling in {len(shape) - 2} dimensions")


def _window(step: Step, extents: Shape, size: Sequence[int]) -> dict[str, Any]:
    rank, attributes = len(extents), step.attributes
    stride, dilation = (tuple(attributes.get(name, (1,) * rank)) for name in ("strides", "dilations"))
    pads, mode = attributes.get("pads", (0,) * 2 * rank), attributes.get("auto_pad")
    padding = list(zip(pads[:rank], pads[rank:], strict=True))
    if mode in (b"SAME_UPPER", b"SAME_LOWER"):
        axes = [
            WindowAxis(n, k, s, dilation=d)
            for n, k, s, d in zip(extents, size, stride, dilation, strict=True)
        ]
        padding = [axis.same_padding[:: 1 if mode == b"SAME_UPPER" else -1] for axis in axes]
    return {"stride": stride, "padding": tuple(padding), "dilation": dilation}
