"""Edits to a graph's structure and to its hints."""

from functools import partial

import numpy as np

from ....graph.case import MEMORIES, NO_HINTS
from ....graph.ops.attributes import nearby, smaller
from ....graph.ops.movement import identity
from ....graph.tensor import Tensor
from ..draft import Draft
from . import Edits


def outputs(draft: Draft, bold: bool) -> Edits:
    names = draft.outputs
    computed = tuple(name for name in names if name in draft.nodes)
    but_one = [names[:index] + names[index + 1 :] for index in range(len(names))]
    for kept in (*((name,) for name in names), computed, *but_one):
        yield partial(draft.but, outputs=kept)


def hints(draft: Draft, bold: bool) -> Edits:
    own = draft.hints
    yield partial(draft.but, hints=NO_HINTS)
    for name in own.__struct_fields__:
        value, default = getattr(own, name), getattr(NO_HINTS, name)
        others = [not value] if isinstance(value, bool) else [default]
        if type(value) is int:
            others = (smaller if bold else nearby)(value, default)
        yield from (partial(draft.with_hints, **{name: other}) for other in others)
    for name in own.memory:
        yield partial(draft.with_hints, memory={x: how for x, how in own.memory.items() if x != name})
    for storage in () if bold else MEMORIES[1:]:
        yield partial(draft.with_hints, memory=dict.fromkeys(own.memory or draft.leaves, storage))


def fewer_nodes(draft: Draft, bold: bool) -> Edits:
    for name, node in draft.nodes.items():
        for operand in node.inputs:
            yield partial(draft.rewired, name, operand)


def constants(draft: Draft, bold: bool) -> Edits:
    yield partial(draft.but, constants=frozenset())
    yield from (partial(draft.but, constants=draft.constants ^ {name}) for name in draft.leaves)


def operands(draft: Draft, bold: bool) -> Edits:
    """An operand becomes a leaf of its own, or another value of the graph, or swaps with the next."""
    earlier = list(draft.leaves)
    for node in draft.nodes.values():
        for slot, name in enumerate(node.inputs):
            before, after = node.inputs[:slot], node.inputs[slot + 1 :]
            yield partial(draft.with_operand, node, slot, draft.leaves.get(name) or _ones(draft, name))
            others = [(*before, other, *after) for other in earlier if other != name]
            for inputs in (*others, (*before, *after[:1], name, *after[1:])):
                yield partial(draft.with_node, node.replace(inputs=inputs))
        earlier.append(node.name)
    yield from (partial(draft.rewired, a, b) for a in draft.leaves for b in draft.leaves if a != b)


def stand_ins(draft: Draft, bold: bool) -> Edits:
    """Where any node would do as a neighbour, one that does nothing stands in for it."""
    for name, node in draft.nodes.items() if len(draft.nodes) > 1 else ():
        yield from (partial(draft.with_node, identity(name, x, draft.types[x])) for x in node.inputs)
        yield partial(draft.with_operand, identity(name, name, draft.types[name]), 0, _ones(draft, name))
    if not (draft.nodes or bold):  # is it passing an input through that fails, or anything at all?
        source, name = draft.outputs[0], draft.unused_name("y")
        yield partial(draft.rewired(source, name).with_node, identity(name, source, draft.types[source]))


def _ones(draft: Draft, like: str) -> Tensor:
    kind = draft.types[like]
    return Tensor.of(np.ones(kind.shape), kind.dtype, kind.quant)
