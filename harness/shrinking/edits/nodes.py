"""Edits to one node: its attributes, how many operands it has, and its op."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from msgspec import NODEFAULT

from ....graph.facts import family
from ....graph.ops import OPS, Node
from ....graph.ops.node import attribute_defaults
from ....graph.ops.signature import Operand
from ....graph.tensor import Shape, Tensor
from ..draft import Draft
from ..resizing import edited
from . import Edits
from .types import retyped


def attributes(draft: Draft, bold: bool) -> Edits:
    for node in draft.nodes.values():
        yield from (partial(edited, draft, make) for make in node.variants(bold, *draft.operand_types(node)))


def operand_counts(draft: Draft, bold: bool) -> Edits:
    for node in draft.nodes.values():
        signature, inputs = node.signature, node.inputs
        slots = signature.slots(len(inputs) + 1)
        for slot, declared in enumerate(slots[: len(inputs)]):
            if declared.optional or declared.variadic:
                yield partial(draft.with_node, node.replace(inputs=inputs[:slot] + inputs[slot + 1 :]))
        if not bold and len(inputs) + 1 in node.arity:
            types = draft.operand_types(node)
            extents = sorted(draft.labels(node).extents([kind.shape for kind in types]).items())
            shape = tuple([n for entry in slots[-1].axes for label, n in extents if label[0] == entry.name])
            leaf = _new_leaf(draft, node, slots[-1], types[-1].shape if slots[-1].variadic else shape)
            yield partial(draft.with_operand, node, len(inputs), leaf)


def ops(draft: Draft, bold: bool) -> Edits:
    """Another op of the family, or of the same class. The first one is the plainest."""
    for node in draft.nodes.values():
        siblings = [op for op, cls in OPS.items() if cls is type(node) or cls.family == family(node)]
        x = draft.operand_types(node)[node.signature.main]
        for op in [op for op in siblings[: 1 if bold else None] if op != node.op]:
            own, defaults = node.attributes(), attribute_defaults(OPS[op])
            lacking = [name for name, value in defaults.items() if value is NODEFAULT and name not in own]
            for values in product(*[OPS[op].attribute_types[name].values(x) for name in lacking]):
                given = {k: own[k] for k in defaults if k in own} | dict(zip(lacking, values, strict=True))
                yield partial(_exchanged, draft, node, OPS[op](name=node.name, op=op, **given))


def _exchanged(draft: Draft, old: Node, new: Node) -> Draft:
    """The new node reads the old one's data, converted if need be, and new leaves for what else it takes."""
    slots = zip(old.inputs, old.signature.slots(len(old.inputs)), strict=True)
    data = [name for name, declared in slots if declared.dtype == "T"]
    dtype, other = draft.types[data[0]].dtype, draft.copy()
    for declared in new.signature.slots(max(new.signature.least, len(data))):
        name = data.pop(0) if data and declared.dtype == "T" else other.unused_name("x")
        if name not in draft.types:
            other.leaves[name] = _new_leaf(draft, old, declared, draft.types[old.name].shape)
        new = new.replace(inputs=(*new.inputs, name))
    taken = new.dtypes(new.op)
    return other.with_node(new) if dtype in taken else retyped(other.with_node(new), dtype, taken[0])


def _new_leaf(draft: Draft, node: Node, declared: Operand, shape: Shape) -> Tensor:
    """Ones and zeros in turn."""
    x, numbers = draft.operand_types(node)[node.signature.main], np.arange(1, math.prod(shape) + 1) % 2
    dtype: Any = (
        x.dtype if declared.dtype == "T" else node.signature.dtypes.get(declared.dtype, [declared.dtype])[0]
    )
    return Tensor.of(numbers.reshape(shape), dtype, x.quant if dtype == x.dtype else None)
