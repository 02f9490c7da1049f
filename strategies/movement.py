"""How the ops that move data are drawn. They echo their neighbours, since rewrites fire on such pairs."""

import math

from ..graph.ops.sliding import layout_perm
from ..graph.tensor import FINITE_RANGE, FLOATS, Tensor
from . import data, extents
from .builder import WINDOW_RANKS, Builder, Request, ranks_for, slides
from .geometry import layouts_of


def constant(b: Builder, request: Request) -> str:
    kind = b.new_type(request.dtype, b.new_shape(request.then))
    return b.add("constant", value=Tensor(data.values(b.choices, kind, b.theme.profile), kind.quant))


def reshape(b: Builder, request: Request) -> str:
    x = origin = b.main_operand(request)
    while (producer := b.upstream(origin, "reshape")) and b.choices.chance(0.4):
        origin = producer.inputs[0]
    if origin != x and b.types[origin].size == b.types[x].size:
        return b.add("reshape", x, shape=b.types[origin].shape)
    return b.add("reshape", x, shape=extents.reshaped(b.choices, b.types[x].shape, ranks_for(request.then)))


def transpose(b: Builder, request: Request) -> str:
    x = b.main_operand(request)
    choices, rank, producer = b.choices, b.types[x].rank, b.upstream(x, "transpose")
    if producer and len(producer.perm) == rank and choices.chance(0.7):
        inverse = tuple(producer.perm.index(axis) for axis in range(rank))
        perm = choices.pick((inverse, inverse, producer.perm))
    elif rank in WINDOW_RANKS and choices.chance(0.3):
        pair = layouts_of(rank)
        perm = layout_perm(*choices.pick((pair, pair[::-1])))
    elif rank > 3 and choices.chance(0.6 if slides(request.then) else 0.2):  # the batch stays first
        perm = (0, *(1 + axis for axis in choices.permutation(rank - 1)[::-1]))
    else:
        perm = choices.permutation(rank)[::-1]
    return b.add("transpose", x, perm=perm)


def broadcast_to(b: Builder, request: Request) -> str:
    if x := request.source:
        shape = extents.stretched(b.choices, b.types[x].shape, b.cap, b.theme.rank)
        return b.add("broadcast_to", x, shape=shape)
    shape = b.new_shape(request.then)
    source = extents.squeezed(b.choices, shape)
    if slides(request.then) and b.choices.chance(0.3):  # one value for each channel, in either layout
        kept = b.choices.pick((1, len(shape) - 1))
        source = tuple([n if axis == kept else 1 for axis, n in enumerate(shape)])
    return b.add("broadcast_to", b.fresh("broadcast_to", b.new_type(request.dtype, source)), shape=shape)


def pad(b: Builder, request: Request) -> str:
    x = b.main_operand(request)
    choices, kind = b.choices, b.types[x]
    foldable = slides(request.then) and kind.rank in WINDOW_RANKS and not choices.chance(0.25)
    letters = choices.pick(layouts_of(kind.rank)) if foldable else "X" * kind.rank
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
