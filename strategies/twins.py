"""A second node that differs from an earlier one in one thing.

Whatever shares work between look-alikes (common subexpressions, kernel caches, scratch buffers) goes wrong
where it overlooks that thing.
"""

from typing import Any

from ..graph import ops
from ..graph.tensor import FINITE_RANGE, Quant, TensorType
from . import data
from .builder import Builder
from .choices import Choices
from .geometry import layouts_of


def add_twin(b: Builder, name: str) -> str:
    node, choices = b.nodes[name], b.choices
    attributes = [key for key, value in node.attributes().items() if value not in (None, ())]
    ways = ["operand", *["attribute"] * min(5, 2 * len(attributes)), *["op"] * (len(node.ops) > 1)]
    ways += ["order"] * 2 * (len(node.inputs) > 1 and not isinstance(node, ops.Sliding))
    for _ in range(4 * choices.chance(0.9)):
        way = choices.pick(ways)
        if way == "operand":
            twin = _other_operand(b, node)
        elif way == "attribute":
            twin = _other_attribute(b, node, choices.pick(attributes))
        elif way == "op":
            twin = node.replace(op=choices.pick([op for op in node.ops if op in b.table]))
        else:
            twin = node.replace(inputs=(*node.inputs[:-2], node.inputs[-1], node.inputs[-2]))
        if b.fits(twin, [b.types[operand] for operand in twin.inputs]):
            return b.add(twin.op, *twin.inputs, **twin.attributes())
    return b.add(node.op, *node.inputs, **node.attributes())


def _other_operand(b: Builder, node: ops.Node) -> ops.Node:
    """One of the same shape: with other values, with nearly the same, or with the same in another quant."""
    choices = b.choices
    slot = choices.integer(0, len(node.inputs) - 1)
    old = node.inputs[slot]
    kind, constant = b.types[old], b.nodes.get(old)
    array = constant.value.array if isinstance(constant, ops.Constant) else b.values.get(old)
    if kind.quant and (len(node.inputs) == 1 or not node.on_codes) and choices.chance(0.5):
        kind = TensorType(kind.dtype, kind.shape, _other_quant(choices, kind))
    if array is None or (kind == b.types[old] and (kind.dtype == "bool" or choices.chance(0.6))):
        array = data.operand(choices, node.op, kind, b.theme.profile)
    elif kind == b.types[old]:
        array = data.nudged(choices, array)
    new = b.leaf(kind, array, isinstance(constant, ops.Constant))
    return node.replace(inputs=(*node.inputs[:slot], new, *node.inputs[slot + 1 :]))


def _other_attribute(b: Builder, node: ops.Node, name: str) -> ops.Node:
    old, kind, x = getattr(node, name), node.attribute_types[name], b.types[node.inputs[node.signature.main]]
    if isinstance(old, Quant):
        return node.replace(**{name: _other_quant(b.choices, b.types[node.name])})
    others = [_changed(b.choices, old)] if isinstance(kind, ops.Geometry) else kind.others(old, x)
    return node.replace(**{name: b.choices.pick(others or [old])})


def _changed(choices: Choices, value: Any) -> Any:
    """The other layout, a number moved by one, or a tuple turned round or changed in one place."""
    if value in ops.LAYOUTS:
        return next(layout for layout in layouts_of(len(value)) if layout != value)
    if isinstance(value, int):
        return value + choices.pick((1, -1) if value > 1 else (1,))
    if not isinstance(value, tuple) or not value:
        return value
    if value != value[::-1] and choices.chance(0.6):
        return value[::-1]
    at = choices.integer(0, len(value) - 1)
    return (*value[:at], _changed(choices, value[at]), *value[at + 1 :])


def _other_quant(choices: Choices, kind: TensorType) -> Quant:
    assert kind.quant
    scale, zero, step = kind.quant.scale, kind.quant.zero_point, choices.pick((1, 3, 10))
    if choices.chance(0.5):
        return Quant(scale * choices.pick((2, 0.5, 1.25)), zero)
    return Quant(scale, zero + (step if zero + step <= FINITE_RANGE[kind.dtype][1] else -step))
