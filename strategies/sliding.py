"""How pools and convolutions are drawn."""

import math
from typing import Any

from ..graph import ops
from ..graph.limits import MAX_TENSOR_ELEMENTS
from ..graph.ops import Layout, WindowAxis
from ..graph.ops.sliding import join_shape, split_shape
from ..graph.tensor import FINITE_RANGE
from . import extents
from .builder import Builder, Request, ranks_for, slides
from .geometry import SUMS_OVERFLOW, Wish, layouts_of, window_axes, wish_for, without_padding

_MOST_READS = 2**27  # of one window op; only tensors far past the default size come near it


def _layout(b: Builder, request: Request) -> Layout:
    if request.layout or not request.source:
        return request.layout or b.choices.pick(layouts_of(b.choices.pick(ranks_for(request.op))))
    layouts, producer = layouts_of(b.types[request.source].rank), b.nodes.get(request.source)
    if (earlier := b.upstream(request.source, "pool", "conv2d")) and b.choices.chance(0.8):
        layouts = (earlier.layout,) if earlier.layout in layouts else layouts
    elif isinstance(producer, ops.Pad):
        unpadded = [layout for layout in layouts if producer.padding[layout.index("C")] == (0, 0)]
        layouts = tuple(unpadded) or layouts
    return b.choices.pick(layouts)


def _window_attributes(axes: list[WindowAxis]) -> dict[str, Any]:
    return {
        "stride": tuple([axis.stride for axis in axes]),
        "padding": tuple([(axis.before, axis.after) for axis in axes]),
        "dilation": tuple([axis.dilation for axis in axes]),
    }


def _within_cap(b: Builder, axes: list[WindowAxis], planes: int) -> list[WindowAxis]:
    outputs = planes * math.prod([axis.windows for axis in axes])
    if outputs * math.prod([axis.size for axis in axes]) > _MOST_READS:
        return [without_padding(axis._replace(stride=axis.span)) for axis in axes]
    if outputs > b.cap or planes * math.prod([axis.padded for axis in axes]) > MAX_TENSOR_ELEMENTS:
        return [without_padding(axis) for axis in axes]
    return axes


def _pool_kind(b: Builder, x: str) -> str:
    """After a pad, mostly a kind for which its value is neutral; after a pool, mostly its kind."""
    if isinstance(pool := b.nodes.get(x), ops.Pool) and b.choices.chance(0.7):
        return pool.kind
    if isinstance(pad := b.nodes.get(x), ops.Pad) and b.choices.chance(0.7):
        lowest = pad.value <= FINITE_RANGE[b.types[x].dtype][0]
        return "max" if lowest else b.choices.pick(("avg", "avg", "l2"))
    return b.choices.pick(("max", "max", "avg", "avg", "l2"))


def pooling(b: Builder, request: Request) -> str:
    choices, layout = b.choices, _layout(b, request)
    wish, budget = request.window, b.theme.budget
    if wish and not wish.sizes:
        budget = min(b.space.tensor_cap, max(budget, SUMS_OVERFLOW))
    if not (wish and wish.sizes):
        wish = wish_for(choices, len(layout) - 2, budget, wish.style if wish else None)
    least = wish.sizes
    if slides(request.then) and choices.chance(0.7):  # the next window needs several of this one's
        least = tuple([3 * size for size in least])
        budget = max(budget, min(math.prod(least), b.cap))
    x = b.main_operand(request, lambda: extents.shape(choices, join_shape(layout, 1, 1, least), budget))
    source = b.types[x]
    pools = request.op == "pool"
    kind = "max" if source.dtype == "int32" or not pools else request.kind or _pool_kind(b, x)
    batch, channels, spatial = split_shape(layout, source.shape)
    axes = window_axes(choices, wish, spatial, dilates=kind == "max", pools=True, plain=b.theme.plain)
    axes = _within_cap(b, axes, batch * channels)
    attributes = _window_attributes(axes) | {
        "layout": layout,
        "size": tuple([axis.size for axis in axes]),
        "rounding": "ceil" if axes[0].ceil else "floor",
        "exclude_padding": choices.chance(0.2 if kind == "max" else 0.5),
    }
    if pools:
        attributes["kind"] = kind
    if pools and source.quant and choices.chance(0.7):
        attributes["out_quant"] = b.new_type(source.dtype, (), source.quant).quant
    return b.add(request.op, x, **attributes)


def _groups(b: Builder, count: int) -> int:
    divisors = [groups for groups in range(2, min(count, 9)) if count % groups == 0]
    return b.choices.pick([*divisors, count]) if b.choices.chance(0.5) else 1


def weights_reshape(b: Builder, request: Request) -> str:
    filters = b.choices.pick((1, 2, 4, 6))  # a number that groups can divide, more often than by chance
    weights = b.main_operand(request, lambda: extents.shape(b.choices, (filters, 1, 1, 1), b.theme.budget))
    kind = b.types[weights]
    operands = [weights]
    if not kind.quant and kind.size + kind.shape[0] <= b.cap and b.choices.chance(0.5):
        operands.append(b.parameter("weights_reshape", kind.with_shape(kind.shape[:1])))
    return b.add("weights_reshape", *operands, groups=_groups(b, kind.shape[0]))


def conv2d(b: Builder, request: Request) -> str:
    choices, layout = b.choices, _layout(b, request)
    wish = wish_for(choices, 2, min(b.theme.budget, 128))
    if request.window and request.window.sizes:
        wish = request.window
    elif choices.chance(0.2):  # most convolutions of real networks are 1×1
        wish = Wish("square", (1, 1))
    least = join_shape(layout, 1, choices.pick((1, 1, 1, 2, 4, 8, 16)), wish.sizes)
    x = b.main_operand(request, lambda: extents.shape(choices, least, b.theme.budget))
    kind = b.types[x]
    batch, channels, spatial = split_shape(layout, kind.shape)
    groups = _groups(b, channels)
    axes = window_axes(choices, wish, spatial, dilates=True, pools=False, plain=b.theme.plain)
    axes = _within_cap(b, axes, batch * groups)
    if channels * axes[0].size * axes[1].size > b.cap:
        axes = [without_padding(axis) for axis in axes]
    sizes = [axis.size for axis in axes]
    per_filter = max(channels * math.prod(sizes), batch * groups * axes[0].windows * axes[1].windows)
    filters = groups * extents.extent(choices, max(1, min(b.cap // per_filter, 70)))
    shapes = [join_shape(layout, filters, channels // groups, sizes), *[(filters,)] * choices.chance(0.5)]
    parameters = [b.parameter("conv2d", kind.with_shape(shape)) for shape in shapes]
    return b.add("conv2d", x, *parameters, layout=layout, groups=groups, **_window_attributes(axes))
