"""A second node that differs from an earlier one in one thing.

Whatever shares work between look-alikes (common subexpressions, kernel caches, scratch buffers) goes wrong
where it overlooks that thing.
"""

from typing import Any

from ..graph import ops
from ..graph.errors import InvalidCase
from ..graph.ops.pooling import POOL_KINDS
from ..graph.tensor import FINITE_RANGE, Quant, TensorType
from . import data
from .builder import Builder
from .choices import Choices

_WORDS = {"rounding": ("floor", "ceil"), "kind": POOL_KINDS, "layout": ops.LAYOUTS}


def add_twin(b: Builder, name: str) -> str:
    node, choices = b.nodes[name], b.choices
    ways = [_other_operand, *[_other_attribute] * min(5, 2 * len(_set_attributes(node)))]
    if isinstance(node, ops.Broadcasting):
        ways += [_swapped, _swapped, _other_op]
    for _ in range(4 * choices.chance(0.9)):
        twin = choices.pick(ways)(b, node)
        try:
            if twin.resolve(*[b.types[operand] for operand in twin.inputs])[1].size <= b.cap:
                node = twin
                break
        except InvalidCase:
            continue
    return b.add(node.op, *node.inputs, **node.attributes())


def _swapped(b: Builder, node: ops.Node) -> ops.Node:
    return node.replace(inputs=(*node.inputs[:-2], node.inputs[-1], node.inputs[-2]))


def _other_op(b: Builder, node: ops.Node) -> ops.Node:
    return node.replace(op=b.choices.pick([op for op in node.ops if op in b.table]))


def _other_operand(b: Builder, node: ops.Node) -> ops.Node:
    """One of the same shape: with other values, with nearly the same, or with the same in another quant."""
    choices = b.choices
    slot = choices.integer(0, len(node.inputs) - 1)
    old = node.inputs[slot]
    kind, array = b.types[old], b.array(old)
    if kind.quant and node.op not in ("select", "weights_reshape") and choices.chance(0.5):
        kind = TensorType(kind.dtype, kind.shape, _other_quant(choices, kind.quant, kind))
    if array is None or (kind == b.types[old] and (kind.dtype == "bool" or choices.chance(0.6))):
        array = data.values(choices, kind, b.profile(node.op, kind.dtype))
    elif kind == b.types[old]:
        array = data.nudged(choices, array)
    new = b.leaf(kind, array, constant=isinstance(b.nodes.get(old), ops.Constant))
    return node.replace(inputs=(*node.inputs[:slot], new, *node.inputs[slot + 1 :]))


def _set_attributes(node: ops.Node) -> list[str]:
    return [name for name, value in node.attributes().items() if value not in (None, ()) and name != "dtype"]


def _other_attribute(b: Builder, node: ops.Node) -> ops.Node:
    choices = b.choices
    name = choices.pick(_set_attributes(node))
    old = getattr(node, name)
    new: Any
    if name in _WORDS:
        new = choices.pick([x for x in _WORDS[name] if x != old and (name != "layout" or len(x) == len(old))])
    elif isinstance(old, Quant):
        new = _other_quant(choices, old, b.types[node.name])
    elif name in ("value", "min", "max"):
        new = data.scalar(choices, b.types[node.name])
    else:
        new = _changed(choices, old)
    return node.replace(**{name: new})


def _changed(choices: Choices, value: Any) -> Any:
    """A flag flipped, a number moved by one, or a tuple turned round or changed in one place."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + choices.pick((1, -1) if value > 1 else (1,))
    if value != value[::-1] and choices.chance(0.6):
        return value[::-1]
    at = choices.integer(0, len(value) - 1)
    return (*value[:at], _changed(choices, value[at]), *value[at + 1 :])


def _other_quant(choices: Choices, quant: Quant, kind: TensorType) -> Quant:
    if choices.chance(0.5):
        return Quant(quant.scale * choices.pick((2, 0.5, 1.25)), quant.zero_point)
    step = choices.pick((1, 3, 10))
    fits = quant.zero_point + step <= FINITE_RANGE[kind.dtype][1]
    return Quant(quant.scale, quant.zero_point + (step if fits else -step))
