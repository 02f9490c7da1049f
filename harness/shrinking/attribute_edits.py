"""Edits that reset attributes, and that exchange an op for a plainer one."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import ops
from ...graph.ops.sliding import split_shape
from ...graph.tensor import NUMPY_DTYPE, Tensor
from .draft import Draft, Edits
from .refitting import refitted
from .shape_edits import smaller
from .type_edits import retyped

BROADCASTING_OPS = tuple(op for op, node_class in ops.OPS.items() if issubclass(node_class, ops.Broadcasting))


def fewer_attributes(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        for changes in _simpler_attributes(node):
            yield refitted(draft.with_node(node.replace(**changes)))
        if isinstance(node, ops.Conv2d):
            yield from _fewer_groups(draft, node)
        if isinstance(node, ops.WeightsReshape) and (weights := draft.leaves.get(node.inputs[0])):
            for groups, each in ((2, 1), (2, 2), (node.groups, 1), (node.groups, 2), (node.groups - 1, 1)):
                if groups:
                    other = draft.with_arrays({node.inputs[0]: weights.array[: groups * each]})
                    yield refitted(other.with_node(node.replace(groups=groups)))


def _simpler_attributes(node: ops.Node) -> Iterator[dict[str, Any]]:
    if isinstance(node, ops.Conv2d | ops.WeightsReshape):
        yield {"inputs": node.inputs[: node.arity[0]]}
        yield from ({"groups": groups} for groups in smaller(node.groups))
    match node:
        case ops.Pooling():
            yield from ({"rounding": "floor"}, {"exclude_padding": False})
        case ops.Clamp():
            for bound in (None, 0, 1, 2):
                yield from ({"min": bound}, {"max": bound})
        case ops.Pad():
            yield from ({"value": value} for value in (0, 1, 2, -1))
            for axis, (before, after) in enumerate(node.padding):
                pairs = [
                    (0, 0),
                    *((n, after) for n in smaller(before, 0)),
                    *((before, n) for n in smaller(after, 0)),
                ]
                for pair in pairs:
                    yield {"padding": (*node.padding[:axis], pair, *node.padding[axis + 1 :])}
        case ops.Transpose():
            yield {"perm": tuple(sorted(node.perm))}
            for axis, source in enumerate(node.perm):
                yield {"perm": tuple(axis if p == source else source if p == axis else p for p in node.perm)}


def _fewer_groups(draft: Draft, node: ops.Conv2d) -> Edits:
    if not all(name in draft.leaves for name in node.inputs):
        return
    x, weights, *bias = (draft.leaves[name].array for name in node.inputs)
    filters, depth, _ = split_shape(node.layout, weights.shape)
    for groups in smaller(node.groups):
        kept = filters // node.groups * groups
        arrays = [
            x.take(range(depth * groups), node.layout.index("C")),
            weights[:kept],
            *(b[:kept] for b in bias),
        ]
        other = draft.with_arrays(dict(zip(node.inputs, arrays, strict=True)))
        yield refitted(other.with_node(node.replace(groups=groups)))


def plainer_ops(draft: Draft) -> Edits:
    """`add` and `avg` let every operand show in the result, so a fault needs no special values there."""
    for node in draft.nodes.values():
        if isinstance(node, ops.Broadcasting):
            yield from with_op(draft, node, "add")
        elif isinstance(node, ops.Pooling):
            yield from with_kind(draft, node, "max" if isinstance(node, ops.MaxPoolIndices) else "avg")


def with_op(draft: Draft, node: ops.Broadcasting, op: str) -> Edits:
    """Another broadcasting op on the same operands, converted if it does not take their dtype."""
    node_class = ops.OPS[op]
    if op == node.op:
        return
    if isinstance(node, ops.Select):
        condition, a, b = node.inputs
        yield draft.with_node(node_class(name=node.name, op=op, inputs=(a, b)))
        if condition in draft.leaves:
            other = draft.with_node(node_class(name=node.name, op=op, inputs=(condition, a)))
            array = draft.leaves[condition].array.astype(NUMPY_DTYPE[draft.types[a].dtype])
            other.leaves[condition] = Tensor(array, draft.types[a].quant)
            yield other
        return
    if op == "select":
        condition = draft.unused_name("condition")
        other = draft.with_node(ops.Select(name=node.name, inputs=(condition, *node.inputs)))
        shape = draft.types[node.name].shape
        for start in (0, 1):
            other = other.copy()
            other.leaves[condition] = Tensor(
                np.arange(start, start + math.prod(shape)).reshape(shape) % 2 == 0
            )
            yield other
        return
    both_arithmetic = isinstance(node, ops.Arithmetic) and issubclass(node_class, ops.Arithmetic)
    other = draft.with_node(
        node_class(
            name=node.name, op=op, inputs=node.inputs, **(node.attributes() if both_arithmetic else {})
        )
    )
    dtype, taken = draft.types[node.inputs[0]].dtype, node_class.dtypes(op)
    yield other if dtype in taken else retyped(other, dtype, taken[0])


def with_kind(draft: Draft, node: ops.Pooling, kind: str) -> Edits:
    """Another kind of pool over the same windows; "indices" stands for max_pool_indices."""
    attributes: dict[str, Any] = node.attributes() | {"name": node.name, "inputs": node.inputs, "kind": kind}
    if kind == "indices":
        del attributes["kind"], attributes["out_quant"]
    yield draft.with_node(ops.MaxPoolIndices(**attributes) if kind == "indices" else ops.Pool(**attributes))
