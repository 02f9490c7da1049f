"""Edits to a graph's structure and to its hints."""

from itertools import combinations

import numpy as np

from ...graph import ops
from ...graph.case import NO_HINTS
from ...graph.tensor import NUMPY_DTYPE, Tensor
from .draft import Draft, Edits
from .refitting import refitted
from .shape_edits import cropped


def fewer_outputs(draft: Draft) -> Edits:
    outputs = draft.outputs
    computed = tuple(name for name in outputs if name in draft.nodes)
    alone = [(name,) for name in outputs]
    but_one = [outputs[:index] + outputs[index + 1 :] for index in range(len(outputs))]
    for kept in (*alone, computed, *but_one):
        other = draft.copy()
        other.outputs = kept
        yield other


def fewer_nodes(draft: Draft) -> Edits:
    for node in draft.nodes.values():
        for operand in node.inputs:
            yield draft.rewired(node.name, operand)
            yield refitted(draft.rewired(node.name, operand))
    for constants in (frozenset[str](), *(draft.constants - {name} for name in sorted(draft.constants))):
        other = draft.copy()
        other.constants = constants
        yield other


def plainer_nodes(draft: Draft) -> Edits:
    """Where any node would do as a neighbour, a reshape stands in for it."""
    read = {name for node in draft.nodes.values() for name in node.inputs}
    for node in draft.nodes.values() if len(draft.nodes) > 1 else ():
        kind = draft.types[node.name]
        for operand in node.inputs if node.name not in read else ():
            yield draft.with_node(
                ops.Reshape(name=node.name, inputs=(operand,), shape=draft.types[operand].shape)
            )
        source = draft.unused_name("x")
        other = draft.with_node(ops.Reshape(name=node.name, inputs=(source,), shape=kind.shape))
        other.leaves[source] = Tensor(np.ones(kind.shape, NUMPY_DTYPE[kind.dtype]), kind.quant)
        yield other


def fewer_hints(draft: Draft) -> Edits:
    hints = draft.hints
    yield draft.with_hints(**{name: getattr(NO_HINTS, name) for name in hints.stated()})
    for name in hints.stated():
        yield draft.with_hints(**{name: getattr(NO_HINTS, name)})
    for name in hints.memory:
        yield draft.with_hints(memory={other: how for other, how in hints.memory.items() if other != name})
    for parts in range(2, min(hints.window_parts, 9)):
        yield draft.with_hints(window_parts=parts)
    if hints.window_parts > 2:  # what a split gets wrong depends on the extent that it splits
        yield from cropped(draft.with_hints(window_parts=2))


def separate_operands(draft: Draft) -> Edits:
    """A leaf that is read twice becomes two, so that sharing remains only where it matters."""
    seen = set(draft.outputs)
    for node in draft.nodes.values():
        for slot, name in enumerate(node.inputs):
            if name in draft.leaves and name in seen:
                twin = draft.unused_name(name)
                other = draft.with_node(
                    node.replace(inputs=(*node.inputs[:slot], twin, *node.inputs[slot + 1 :]))
                )
                other.leaves[twin] = draft.leaves[name]
                yield other
            seen.add(name)


def shared_operands(draft: Draft) -> Edits:
    """The reverse, for the smallest case: one leaf serves as two."""
    for first, second in combinations(draft.leaves, 2):
        yield draft.rewired(second, first)
        yield draft.rewired(first, second)
