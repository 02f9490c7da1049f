"""How a node is drawn from what its op declares. Only where labels cannot say it does an op have a maker."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..graph import ops
from ..graph.errors import InvalidCase, UsageError
from ..graph.ops.drawing import drawn, example, main_shape
from ..graph.tensor import QUANTIZED, DType, Quant, TensorType
from . import data, extents, movement, sliding
from .builder import Builder, Request

_ATTEMPTS = 40
_SAME_TYPES_FIT = (ops.Arithmetic, ops.Prelu, ops.Comparison, ops.Logical)  # the commonest need no search
_TELLING_APART = (*ops.Comparison.ops, "sub", "squared_difference")  # close operands are their hard case


def add_node(b: Builder, request: Request) -> str:
    return b.choices.together(lambda: _MAKERS.get(ops.OPS[request.op], _from_declaration)(b, request))


def _from_declaration(b: Builder, request: Request) -> str:
    op, source, signature = request.op, request.source, ops.OPS[request.op].signature
    wanted, x = [request.partner] if request.partner else [], b.types[source] if source else None
    if source and x and x.dtype == signature.operands[0].dtype:
        # The source is a condition. With a partner, this is select(x < y, x, y), which is nearly a minimum.
        wanted = [source, *(b.nodes[source].inputs[::-1] if wanted else ())]
        source = (
            request.partner if request.partner and b.types[request.partner].dtype in b.table[op] else None
        )
        x = b.types[source] if source else b.new_type(request.dtype, x.shape)
    node, types = _fitting(b, request, x)
    if not source or types[signature.main] != x:
        source = b.fresh(op, types[signature.main], b.choices.chance(b.theme.constants / 4))
    inputs = [source] * len(types)
    for slot in (slot for slot in range(len(types)) if slot != signature.main):
        inputs[slot] = _operand(b, node, types, slot, source, [x for x in wanted if x not in inputs[:slot]])
        types[slot] = b.types[inputs[slot]]
    swaps = len(types) > 1 and b.choices.chance(0.15 if op in ("pow", "prelu") else 0.45)
    if swaps and (type(node) in _SAME_TYPES_FIT or b.fits(node, [*types[:-2], types[-1], types[-2]])):
        inputs[-2:] = inputs[-1], inputs[-2]
    attributes = node.attributes()
    dtype = attributes.get(signature.result.dtype, types[signature.main].dtype)
    for name, kind in node.attribute_types.items():
        if isinstance(kind, ops.Quantization) and dtype in QUANTIZED:
            attributes[name] = _result_quant(b, op, dtype, [q for x in inputs if (q := b.types[x].quant)])
    return b.add(op, *inputs, **attributes)


def _fitting(b: Builder, request: Request, given: TensorType | None) -> tuple[ops.Node, list[TensorType]]:
    """A node and its operands' types. Each attempt has less room, and later ones a new main operand."""
    definition = ops.OPS[request.op]
    for attempt in range(_ATTEMPTS):
        extent = partial(extents.extent, b.choices, max(1, b.cap >> attempt // 2))
        x = given or b.new_type(request.dtype, b.new_shape(request.op, request.then))
        if definition in _SAME_TYPES_FIT:
            return definition(name="y", op=request.op), [x, x]
        if attempt > _ATTEMPTS // 4:
            x = x.with_shape(main_shape(definition, x.rank, extent))
        with suppress(InvalidCase):
            attributes, types = drawn(definition, b.choices, x, extent)
            if b.fits(node := definition(name="y", op=request.op, **attributes), types):
                return node, types
    node, types = example(definition, request.op, request.dtype)
    if max(kind.size for kind in (*types, node.result_type(*types))) > b.space.tensor_cap:
        raise UsageError(f"op {request.op!r} needs larger tensors than max_elements allows")
    return node, types


def _operand(
    b: Builder, node: ops.Node, types: list[TensorType], slot: int, main: str, wanted: list[str]
) -> str:
    """A further operand. The type that was drawn for it fits, and a more interesting one may too."""
    choices, theme, op, plain, x = b.choices, b.theme, node.op, types[slot], b.types[main]

    def suits(kind: TensorType) -> bool:
        alike = kind.dtype == plain.dtype and kind.rank <= max(theme.rank, x.rank)
        return alike and (kind == plain or b.fits(node, [*types[:slot], kind, *types[slot + 1 :]]))

    if found := next((name for name in wanted if suits(b.types[name])), None):
        return found
    if choices.chance(0.3 if op in _TELLING_APART else 0.05) and suits(x):
        near = main in b.values and x.dtype != "bool" and choices.chance(0.65)
        return b.leaf(x, data.nudged(choices, b.values[main]), constant=False) if near else main
    if choices.chance(theme.sharing) and (shared := b.recent(suits)):
        return shared
    constant = choices.chance(theme.constants)
    if lone := constant and choices.chance(theme.scalars):
        shape = choices.pick(((), (), (), (1,), (1,) * min(theme.rank, x.rank + 1), x.shape))
    else:
        shape = extents.partner(choices, x.shape, theme.budget, theme.rank)
    kind = plain.with_shape(shape) if suits(plain.with_shape(shape)) else plain
    if kind.quant and suits(own := b.new_type(kind.dtype, kind.shape, kind.quant)):
        kind = own
    if not lone or kind.shape != shape:
        return b.fresh(op, kind, constant)
    # A maximum's bound leans low and a minimum's high, as in a clamp.
    bounds = [data.scalar(choices, kind) for _ in range(3 if op in ("maximum", "minimum") else 1)]
    return b.leaf(kind, data.filled(kind, min(bounds) if op == "maximum" else max(bounds)), constant)


def _result_quant(b: Builder, op: str, dtype: DType, quants: list[Quant]) -> Quant | None:
    if not quants:  # often that of an earlier value, so that one conversion undoes another
        earlier = b.recent(lambda kind: kind.dtype == dtype)
        return b.new_type(dtype, (), b.types[earlier].quant if earlier else None).quant
    if not b.choices.chance(b.theme.requantizing * (0.5 if op in ("maximum", "minimum") else 1)):
        return quants[0]
    # About the step that the result needs, so that it neither saturates nor vanishes all the time.
    first, last = quants[0].scale, quants[-1].scale
    steps = {"mul": first * last * 32, "div": first / last / 32, "squared_difference": first * last * 64}
    return data.quant(b.choices, dtype, steps.get(op, max(first, last)))


def _clamp(b: Builder, request: Request) -> str:
    x = b.main_operand(request)
    bounds = [data.scalar(b.choices, b.types[x]) for _ in range(2)]
    least, greatest = sorted(0 if math.isnan(bound) else bound for bound in bounds)
    open_sided = ((least, None), (None, greatest), (greatest, None), (None, least))
    low, high = b.choices.pick(((0, None), (0, 6), *open_sided, *[(least, greatest)] * 4, (None, None)))
    return b.add("clamp", x, min=low, max=high)


_MAKERS: dict[type[ops.Node], Callable[[Builder, Request], str]] = {
    ops.Constant: movement.constant,
    ops.Reshape: movement.reshape,
    ops.Transpose: movement.transpose,
    ops.BroadcastTo: movement.broadcast_to,
    ops.Pad: movement.pad,
    ops.Clamp: _clamp,
    ops.Pool: sliding.pooling,
    ops.MaxPoolIndices: sliding.pooling,
    ops.WeightsReshape: sliding.weights_reshape,
    ops.Conv2d: sliding.conv2d,
}
