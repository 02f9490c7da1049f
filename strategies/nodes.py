"""How each op is drawn. A maker echoes its neighbours now and then, because rewrites fire on such pairs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..graph import ops
from ..graph.limits import MAX_TENSOR_ELEMENTS
from ..graph.ops import LAYOUTS, Layout, WindowAxis
from ..graph.ops.elementwise import broadcast_shape
from ..graph.ops.sliding import join_shape, layout_perm, split_shape
from ..graph.tensor import FINITE_RANGE, FLOATS, DType, Quant, Shape, Tensor, TensorType
from . import data, extents, sliding
from .builder import Builder

_MOST_READS = 2**27  # of one window op; only tensors far past the default size come near it
_TELLING_APART = (*ops.Comparison.ops, "sub", "squared_difference")  # close operands are their hard case
_STRETCHING = ("broadcast_to", *ops.Arithmetic.ops, "prelu")  # a model adds axes of 1 before these
_WINDOW_RANKS = (3, 4, 4, 4, 4, 4, 5)
_RANKS = {"pool": _WINDOW_RANKS, "max_pool_indices": _WINDOW_RANKS, "conv2d": (4,), "weights_reshape": (4,)}


class Request(NamedTuple):
    """A node to add. What is left open is drawn."""

    op: str
    dtype: DType  # of a new first operand
    source: str | None = None  # the first operand, if it is not to be a new one
    then: str | None = None  # an op that will read the result, at once or further on
    layout: Layout | None = None
    kind: str | None = None
    window: sliding.Kernel | None = None  # one with no sizes asks only for its style
    partner: str | None = None  # the second operand, if it suits


def ranks_for(op: str | None) -> tuple[int, ...]:
    """The ranks that the op's first operand may have; the repeats are weights."""
    return _RANKS.get(op or "", extents.RANKS)


def takes(b: Builder, op: str, kind: TensorType) -> bool:
    """Whether a value can be the op's first operand."""
    if op == "select" and kind.dtype == "bool":
        return True
    return op != "constant" and kind.dtype in b.table[op] and kind.rank in ranks_for(op)


def add_node(b: Builder, request: Request) -> str:
    return b.choices.together(lambda: _MAKERS[ops.OPS[request.op]](b, request))


def _first_operand(b: Builder, request: Request, least: Shape | None = None, budget: int = 0) -> str:
    if request.source:
        return request.source
    choices = b.choices
    if least is None:
        least = _least_shape(b, request.op if request.op in _RANKS else request.then)
    profile = b.profile(request.op, request.dtype)
    if request.op == "pow" and not choices.chance(0.4):
        profile = "positive"  # a negative base gives little but NaN
    kind = b.new_type(request.dtype, extents.shape(choices, least, budget or b.theme.budget))
    return b.fresh(kind, profile, constant=request.then is None and choices.chance(b.theme.constants / 4))


def _least_shape(b: Builder, reader: str | None) -> Shape:
    """Of a rank that the reader takes, and mostly with room for its window, whatever its layout."""
    rank = b.choices.pick(ranks_for(reader))
    return (1, *[2] * (rank - 1)) if reader in _RANKS and b.choices.chance(0.7) else (1,) * rank


def _constant(b: Builder, request: Request) -> str:
    shape = extents.shape(b.choices, _least_shape(b, request.then), b.theme.budget)
    kind = b.new_type(request.dtype, shape)
    array = data.values(b.choices, kind, b.profile("constant", kind.dtype))
    return b.add("constant", value=Tensor(array, kind.quant))


def _echo(b: Builder, x: str, op: str) -> Any:
    """Most of the time, another reader of `x` with the same op."""
    siblings = [node for node in b.readers.get(x, ()) if node.op == op]
    return siblings[-1] if siblings and b.choices.chance(0.6) else None


def _upstream(b: Builder, x: str, *wanted: str) -> Any:
    """The node of such an op that made `x`, directly or with one other node between."""
    producer = b.nodes.get(x)
    nodes = [producer, *map(b.nodes.get, producer.inputs)] if producer else []
    return next((node for node in nodes if node and node.op in wanted), None)


def _reshape(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    if sibling := _echo(b, x, "reshape"):
        return b.add("reshape", x, shape=sibling.shape)
    origin = x
    while (producer := _upstream(b, origin, "reshape")) and b.choices.chance(0.4):
        origin = producer.inputs[0]
    if origin != x and b.types[origin].size == b.types[x].size:
        return b.add("reshape", x, shape=b.types[origin].shape)
    if request.then not in _RANKS and b.choices.chance(0.7 if request.then in _STRETCHING else 0.15):
        return b.add("reshape", x, shape=extents.unsqueezed(b.choices, b.types[x].shape))
    return b.add("reshape", x, shape=extents.reshaped(b.choices, b.types[x].shape, ranks_for(request.then)))


def _transpose(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    choices, rank, producer = b.choices, b.types[x].rank, _upstream(b, x, "transpose")
    if sibling := _echo(b, x, "transpose"):
        perm = sibling.perm
    elif producer and len(producer.perm) == rank and choices.chance(0.7):
        inverse = tuple(producer.perm.index(axis) for axis in range(rank))
        perm = choices.pick((inverse, inverse, producer.perm))
    elif rank in _WINDOW_RANKS and choices.chance(0.3):
        pair = _layouts(rank)
        perm = layout_perm(*choices.pick((pair, pair[::-1])))
    elif rank > 3 and choices.chance(0.6 if request.then in _RANKS else 0.2):  # the batch stays first
        perm = (0, *(1 + axis for axis in choices.permutation(rank - 1)[::-1]))
    else:
        perm = choices.permutation(rank)[::-1]
    return b.add("transpose", x, perm=perm)


def _broadcast_to(b: Builder, request: Request) -> str:
    if request.source:
        x = request.source
        return b.add(
            "broadcast_to", x, shape=extents.stretched(b.choices, b.types[x].shape, b.cap, b.theme.rank)
        )
    shape = extents.shape(b.choices, _least_shape(b, request.then), b.theme.budget)
    source = extents.squeezed(b.choices, shape)
    if request.then in _RANKS and b.choices.chance(0.3):  # one value for each channel, in either layout
        kept = b.choices.pick((1, len(shape) - 1))
        source = tuple([n if axis == kept else 1 for axis, n in enumerate(shape)])
    kind = b.new_type(request.dtype, source)
    return b.add("broadcast_to", b.fresh(kind, b.profile("broadcast_to", kind.dtype)), shape=shape)


def _pad(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    choices, kind = b.choices, b.types[x]
    foldable = request.then in _RANKS and kind.rank in _WINDOW_RANKS and not choices.chance(0.25)
    letters = choices.pick(_layouts(kind.rank)) if foldable else "X" * kind.rank
    shape, padding = list(kind.shape), []
    for axis, letter in enumerate(letters):
        pair = (0, 0)
        if letter not in "NC" and choices.chance(0.8 if foldable else 0.55):
            pair = choices.pick((0, 1, 1, 2, 3)), choices.pick((1, 0, 1, 2, 1 if foldable else 9))
        cap = b.cap
        if any(pair) and choices.chance((0.06 if foldable else 0.15) * (1 + (axis == kind.rank - 1))):
            cap = min(b.space.tensor_cap, max(cap, extents.LARGE))
            room = max(1, cap * shape[axis] // math.prod(shape) - shape[axis] - pair[0])
            border = extents.wide(choices, room)
            pair = choices.pick(((pair[0], border), (border, pair[0])))
        if math.prod(shape) // shape[axis] * (shape[axis] + sum(pair)) > cap:
            pair = (0, 0)
        shape[axis] += sum(pair)
        padding.append(pair)
    zero = kind.quant.zero_point if kind.quant else 0
    lowest = -math.inf if kind.dtype in FLOATS else FINITE_RANGE[kind.dtype][0]
    value = data.scalar(choices, kind) if choices.chance(0.3) else choices.pick((zero, zero, zero, lowest))
    return b.add("pad", x, padding=tuple(padding), value=value)


def _binary(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    kind = b.types[x]
    close = not request.partner and b.choices.chance(0.35 if request.op in _TELLING_APART else 0.06)
    near = (x if b.choices.chance(0.35) else b.neighbour(x)) if close else None
    operands = [x, near or b.companion(request.op, kind.dtype, kind.shape, kind.quant, request.partner)]
    if b.choices.chance(0.15 if request.op in ("pow", "prelu") else 0.45):
        operands.reverse()
    if not kind.quant or not issubclass(ops.OPS[request.op], ops.Arithmetic):
        return b.add(request.op, *operands)
    if request.op in ("maximum", "minimum") and b.choices.chance(0.5):  # as an activation, it keeps the quant
        return b.add(request.op, *operands, out_quant=kind.quant)
    first, second = (quant.scale for name in operands if (quant := b.types[name].quant))
    # About the step that the result needs, so that it neither saturates nor vanishes all the time.
    largest = max(first, second)
    fitting = {"mul": first * second * 32, "div": first / second / 32, "squared_difference": largest**2 * 64}
    return b.add(request.op, *operands, out_quant=_out_quant(b, kind.dtype, fitting.get(request.op, largest)))


def _out_quant(b: Builder, dtype: DType, scale: float) -> Quant | None:
    return data.quant(b.choices, dtype, scale) if b.choices.chance(b.theme.requantizing) else None


def _select(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    kind = b.types[x]
    if kind.dtype == "bool" and request.source:
        condition = x
        x = b.companion("where", request.dtype, kind.shape, wanted=request.partner)
    else:
        condition = b.companion("select", "bool", kind.shape)
    shape = broadcast_shape(b.types[condition].shape, b.types[x].shape)
    # As in select(x < y, x, y), which is nearly a minimum.
    compared = b.nodes[condition].inputs if request.partner == x and condition in b.nodes else ()
    wanted = next((name for name in compared if name != x), None) if compared else request.partner
    branches = [x, b.companion("select", b.types[x].dtype, shape, b.types[x].quant, wanted)]
    return b.add("select", condition, *(branches[::-1] if b.choices.chance(0.5) else branches))


def _clamp(b: Builder, request: Request) -> str:
    x = _first_operand(b, request)
    drawn = [data.scalar(b.choices, b.types[x]) for _ in range(2)]
    least, greatest = sorted(0 if math.isnan(bound) else bound for bound in drawn)
    open_sided = ((least, None), (None, greatest), (greatest, None), (None, least))
    sides = ((0, None), (0, 6), *open_sided, *[(least, greatest)] * 4, (None, None))
    low, high = b.choices.pick(sides)
    return b.add("clamp", x, min=low, max=high)


def _quantize(b: Builder, request: Request) -> str:
    dtype = b.choices.pick(b.space.brought_along("quantize"))
    x, quant = _first_operand(b, request), data.quant(b.choices, dtype)
    if (producer := _upstream(b, x, "dequantize")) and b.choices.chance(0.7):
        earlier = b.types[producer.inputs[0]]
        dtype = earlier.dtype if earlier.dtype in b.space.brought_along("quantize") else dtype
        quant = b.new_type(dtype, (), earlier.quant if dtype == earlier.dtype else None).quant or quant
    return b.add("quantize", x, dtype=dtype, quant=quant)


def _dequantize(b: Builder, request: Request) -> str:
    return b.add("dequantize", _first_operand(b, request))


def _layouts(rank: int) -> tuple[Layout, ...]:
    return tuple(layout for layout in LAYOUTS if len(layout) == rank)


def _layout(b: Builder, request: Request) -> Layout:
    if request.source is None:
        return request.layout or b.choices.pick(_layouts(b.choices.pick(ranks_for(request.op))))
    layouts, producer = _layouts(b.types[request.source].rank), b.nodes.get(request.source)
    if request.layout:
        return request.layout
    if (earlier := _upstream(b, request.source, "pool", "conv2d")) and b.choices.chance(0.8):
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
    outputs, padded = (
        planes * math.prod([a.windows for a in axes]),
        planes * math.prod([a.padded for a in axes]),
    )
    if outputs * math.prod([axis.size for axis in axes]) > _MOST_READS:
        return [sliding.without_padding(axis._replace(stride=axis.span)) for axis in axes]
    if outputs > b.cap or padded > MAX_TENSOR_ELEMENTS:
        return [sliding.without_padding(axis) for axis in axes]
    return axes


def _pool_kind(b: Builder, x: str) -> str:
    """After a pad, mostly a kind for which its value is neutral; after a pool, mostly its kind."""
    if isinstance(pool := b.nodes.get(x), ops.Pool) and b.choices.chance(0.7):
        return pool.kind
    if isinstance(pad := b.nodes.get(x), ops.Pad) and b.choices.chance(0.7):
        return (
            "max" if pad.value <= FINITE_RANGE[b.types[x].dtype][0] else b.choices.pick(("avg", "avg", "l2"))
        )
    return b.choices.pick(("max", "max", "avg", "avg", "l2"))


def _pooling(b: Builder, request: Request) -> str:
    choices, layout = b.choices, _layout(b, request)
    wish, budget = request.window, b.theme.budget
    if wish and not wish.sizes:
        budget = min(b.space.tensor_cap, max(budget, sliding.SUMS_OVERFLOW))
    if not (wish and wish.sizes):
        wish = sliding.kernel(choices, len(layout) - 2, budget, wish.style if wish else None)
    # A window that is to follow needs several of this one's.
    least = (
        [3 * size for size in wish.sizes] if request.then in _RANKS and choices.chance(0.7) else wish.sizes
    )
    budget = max(budget, min(math.prod(least), b.cap)) if request.then in _RANKS else budget
    x = _first_operand(b, request, join_shape(layout, 1, 1, least), budget)
    source = b.types[x]
    pools = request.op == "pool"
    kind = "max" if source.dtype == "int32" or not pools else request.kind or _pool_kind(b, x)
    batch, channels, spatial = split_shape(layout, source.shape)
    axes = sliding.window_axes(choices, wish, spatial, dilates=kind == "max", pools=True, plain=b.theme.plain)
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
        attributes["out_quant"] = _out_quant(b, source.dtype, source.quant.scale)
    return b.add(request.op, x, **attributes)


def _groups(b: Builder, count: int) -> int:
    if not b.choices.chance(0.5):
        return 1
    return b.choices.pick([*(groups for groups in range(2, min(count, 9)) if count % groups == 0), count])


def _weights_reshape(b: Builder, request: Request) -> str:
    filters = b.choices.pick((1, 2, 4, 6))  # a number that groups can divide, more often than by chance
    weights = _first_operand(b, request, least=(filters, 1, 1, 1))
    kind = b.types[weights]
    operands = [weights]
    if not kind.quant and kind.size + kind.shape[0] <= b.cap and b.choices.chance(0.5):
        operands.append(b.parameter("weights_reshape", kind.with_shape(kind.shape[:1])))
    return b.add("weights_reshape", *operands, groups=_groups(b, kind.shape[0]))


def _conv2d(b: Builder, request: Request) -> str:
    choices, layout = b.choices, _layout(b, request)
    wish = sliding.kernel(choices, 2, min(b.theme.budget, 128))
    if request.window and request.window.sizes:
        wish = request.window
    elif choices.chance(0.2):  # most convolutions of real networks are 1×1
        wish = sliding.Kernel("square", (1, 1))
    least = join_shape(layout, 1, choices.pick((1, 1, 1, 2, 4, 8, 16)), wish.sizes)
    x = _first_operand(b, request, least)
    kind = b.types[x]
    batch, channels, spatial = split_shape(layout, kind.shape)
    groups = _groups(b, channels)
    axes = _within_cap(
        b,
        sliding.window_axes(choices, wish, spatial, dilates=True, pools=False, plain=b.theme.plain),
        batch * groups,
    )
    if channels * axes[0].size * axes[1].size > b.cap:
        axes = [sliding.without_padding(axis) for axis in axes]
    sizes = [axis.size for axis in axes]
    per_filter = max(channels * math.prod(sizes), batch * groups * axes[0].windows * axes[1].windows)
    filters = groups * extents.extent(choices, max(1, min(b.cap // per_filter, 70)))
    operands = [
        x,
        b.parameter("conv2d", kind.with_shape(join_shape(layout, filters, channels // groups, sizes))),
    ]
    if choices.chance(0.5):
        operands.append(b.parameter("conv2d", kind.with_shape((filters,))))
    return b.add("conv2d", *operands, layout=layout, groups=groups, **_window_attributes(axes))


_MAKERS: dict[type[ops.Node], Callable[[Builder, Request], str]] = {
    ops.Constant: _constant,
    ops.Reshape: _reshape,
    ops.Transpose: _transpose,
    ops.BroadcastTo: _broadcast_to,
    ops.Pad: _pad,
    **dict.fromkeys((ops.Arithmetic, ops.Prelu, ops.Comparison, ops.Logical), _binary),
    ops.Select: _select,
    ops.Clamp: _clamp,
    ops.Quantize: _quantize,
    ops.Dequantize: _dequantize,
    ops.Pool: _pooling,
    ops.MaxPoolIndices: _pooling,
    ops.WeightsReshape: _weights_reshape,
    ops.Conv2d: _conv2d,
}
