"""Random changes to a case, in any direction. A few in a row reach what no single simplification does."""

from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TypeVar

import numpy as np

from ...graph import ops
from ...graph.case import Case
from ...graph.errors import InvalidCase
from ...graph.ops import LAYOUTS, WindowAxis
from ...graph.tensor import DTYPES, FINITE_RANGE, NUMPY_DTYPE, QUANTIZED, Quant, Shape, Tensor
from .attribute_edits import BROADCASTING_OPS, fewer_attributes, with_kind, with_op
from .draft import Draft
from .refitting import refitted, resized, without_axis
from .shape_edits import long_axes, smaller
from .type_edits import dtypes_in, requantized, retyped
from .window_edits import Slide, in_layout, is_sane, slides, with_slides

# None where it does not apply. The draft's `types` are up to date.
Mutation = Callable[[Draft, Random], Draft | None]
T = TypeVar("T")
N = TypeVar("N", bound=ops.Node)

_DRAWS = 8  # to find a mutation that applies and leaves the case valid


def mutated(case: Case, rng: Random, count: int) -> Case:
    for _ in range(count):
        draft = Draft(case)
        for _ in range(_DRAWS):
            with suppress(InvalidCase):
                if (edited := rng.choice(_MUTATIONS)(draft, rng)) and (valid := _repaired(edited, rng)):
                    case = valid
                    break
    return case


def _repaired(draft: Draft, rng: Random) -> Case | None:
    return draft.case() or refitted(draft, padding=rng.random()).case()


def _one_of(rng: Random, choices: list[T]) -> T | None:
    return rng.choice(choices) if choices else None


def _node(draft: Draft, rng: Random, kind: type[N]) -> N | None:
    return _one_of(rng, [node for node in draft.nodes.values() if isinstance(node, kind)])


def _less(extent: int, rng: Random) -> int:
    return rng.choice([1, extent - 1, rng.choice(smaller(extent)), rng.choice(smaller(extent))])


def _merged(draft: Draft, rng: Random) -> Draft | None:
    """One leaf serves as two."""
    return draft.rewired(*rng.sample(list(draft.leaves), 2)) if len(draft.leaves) > 1 else None


def _rewired(draft: Draft, rng: Random) -> Draft | None:
    """An operand is another value of the graph, or a leaf of its own."""
    if not (node := _node(draft, rng, ops.Node)):
        return None
    slot, names = rng.randrange(len(node.inputs)), list(draft.nodes)
    kind, fresh = draft.types[node.inputs[slot]], draft.unused_name("x")
    source = rng.choice([*draft.leaves, *names[: names.index(node.name)], fresh])
    inputs = (*node.inputs[:slot], source, *node.inputs[slot + 1 :])
    other = draft.with_node(node.replace(inputs=inputs))
    other.leaves[fresh] = Tensor(np.ones(kind.shape, NUMPY_DTYPE[kind.dtype]), kind.quant)
    return other if inputs != node.inputs else None


def _bypassed(draft: Draft, rng: Random) -> Draft | None:
    node = _node(draft, rng, ops.Node) if len(draft.nodes) > 1 else None
    return draft.rewired(node.name, rng.choice(node.inputs)) if node else None


def _cropped(draft: Draft, rng: Random) -> Draft | None:
    if not (choice := _one_of(rng, long_axes(draft))):
        return None
    name, axis, extent = choice
    less = _less(extent, rng)
    picks = np.arange(less) + rng.choice((0, extent - less))
    if rng.random() < 0.5:
        return resized(draft, name, axis, picks)
    return draft.with_arrays({name: draft.leaves[name].array.take(picks, axis)})


def _reshaped(draft: Draft, change: Callable[[Shape], Shape], only: str | None = None) -> Draft:
    """A change to one leaf's shape, or else to every shape that the case states."""
    leaves = {only: draft.leaves[only]} if only else draft.leaves
    other = draft.with_arrays({name: np.resize(x.array, change(x.type.shape)) for name, x in leaves.items()})
    for node in () if only else draft.nodes.values():
        if isinstance(node, ops.Reshape | ops.BroadcastTo):
            other.nodes[node.name] = node.replace(shape=change(node.shape))
    return other


def _renumbered(draft: Draft, rng: Random) -> Draft | None:
    """An extent becomes smaller wherever it occurs."""
    if not (old := _one_of(rng, [n for kind in draft.types.values() for n in kind.shape if n > 1])):
        return None
    new = _less(old, rng)
    return _reshaped(draft, lambda shape: tuple(new if extent == old else extent for extent in shape))


def _regrouped(draft: Draft, rng: Random) -> Draft | None:
    """Elements move from one axis to another."""
    choice = _one_of(rng, long_axes(draft))
    if not choice or (rank := draft.types[choice[0]].rank) < 2:
        return None
    name, source, extent = choice
    shape = draft.types[name].shape
    others = [axis for axis in range(rank) if axis != source]
    target = rng.choice([rng.choice(others), max(others, key=shape.__getitem__)])
    kept = rng.choice((1, _less(extent, rng)))

    def change(old: Shape) -> Shape:
        if len(old) != rank or old[source] != extent:
            return old
        new = list(old)
        new[source], new[target] = kept, -(-old[target] * extent // kept)
        return tuple(new)

    return _reshaped(draft, change, rng.choice((name, None)))


def _reranked(draft: Draft, rng: Random) -> Draft | None:
    name = rng.choice(list(draft.leaves))
    rank = draft.types[name].rank
    if not rank or rng.random() < 0.25:
        return _reshaped(draft, lambda shape: (1, *shape), name)
    axis = rng.randrange(rank)
    if rng.random() < 0.5:
        return without_axis(draft, name, axis)
    return draft.with_arrays({name: draft.leaves[name].array.take(0, axis)})


def _other_window(draft: Draft, rng: Random) -> Draft | None:
    if not (node := _node(draft, rng, ops.Sliding)):
        return None
    axes = slides(draft, node)
    index = rng.choice([i for i, axis in enumerate(axes) for _ in range(4 if axis.window.padded > 1 else 1)])
    old = axes[index].window
    if rng.random() < 0.4:  # a small window drawn afresh, perhaps the only one
        size = rng.choice((1, 2, 2, 3, 3, 4))
        fields = [rng.randint(1, 3), size, rng.choice((1, 1, 2, 3)), rng.randrange(size), rng.randrange(size)]
        fields.append(rng.choice((1, min(old.dilation, 2))))
        if rng.random() < 0.5:
            axes = [Slide(WindowAxis(1, ceil=old.ceil), axis.source) for axis in axes]
    else:
        fields = list(old[:6])
        for field in rng.sample(range(6), rng.randint(1, 2)):
            fields[field] = rng.choice([fields[field] + 1, fields[field] - 1, *smaller(fields[field])[:2]])
    extent, size, stride, before, after, dilation = fields
    new = WindowAxis(extent, size, stride, before, after, dilation, old.ceil)
    if rng.random() < 0.5:  # just enough data, for one window or as many as before
        reach = new.span + rng.choice((0, old.windows - 1)) * stride
        new = new._replace(extent=max(1, reach - before - after))
    axes[index] = Slide(new, index)
    return with_slides(draft, node, axes) if is_sane(new) else None


def _other_attributes(draft: Draft, rng: Random) -> Draft | None:
    match node := _node(draft, rng, ops.Node):
        case ops.Pad() if node.padding:
            padding = [rng.choice((pair, (0, 0), (0, 0))) for pair in node.padding]
            padding[rng.randrange(len(padding))] = rng.choice(((0, 1), (1, 0), (1, 1), max(node.padding)))
            return draft.with_node(node.replace(padding=tuple(padding)))
        case ops.Transpose():
            return draft.with_node(node.replace(perm=tuple(rng.sample(node.perm, len(node.perm)))))
        case ops.Reshape() | ops.BroadcastTo():
            shape = [*node.shape, *[1] * rng.randrange(2)]
            return draft.with_node(node.replace(shape=tuple(rng.sample(shape, len(shape)))))
        case ops.Broadcasting():
            return draft.with_node(node.replace(inputs=(*node.inputs[:-2], *node.inputs[:-3:-1])))
        case ops.Sliding():
            return next(in_layout(draft, node, rng.choice(LAYOUTS)), None)
    return None


def _plainer_attributes(draft: Draft, rng: Random) -> Draft | None:
    return _one_of(rng, list(fewer_attributes(draft)))


def _other_op(draft: Draft, rng: Random) -> Draft | None:
    match node := _node(draft, rng, ops.Node):
        case ops.Broadcasting():
            kin = [op for op in BROADCASTING_OPS if ops.OPS[op] is type(node)]
            return next(with_op(draft, node, rng.choice(kin)), None)
        case ops.Pooling():
            return next(with_kind(draft, node, rng.choice(("max", "avg", "l2"))))
    return None


def _other_dtype(draft: Draft, rng: Random) -> Draft | None:
    old = rng.choice(dtypes_in(draft))
    kin = [new for new in DTYPES if new != old and (new in QUANTIZED) == (old in QUANTIZED)]
    other = retyped(draft, old, rng.choice(kin))
    quants = [leaf.type.quant for leaf in other.leaves.values() if leaf.type.quant]
    if rng.random() < 0.5:
        return requantized(other, {quant: Quant(quant.scale, 0) for quant in quants}, keep_offsets=False)
    return other


def _other_quant(draft: Draft, rng: Random) -> Draft | None:
    kinds = [kind for kind in draft.types.values() if kind.quant]
    if not kinds:
        return None
    kind, other = rng.choice(kinds), rng.choice(kinds)
    assert kind.quant and other.quant
    zero_point = rng.choice((0, rng.randint(*map(int, FINITE_RANGE[kind.dtype]))))
    new = rng.choice((other.quant, Quant(1, 0), Quant(kind.quant.scale, zero_point)))
    changed = [each.quant for each in rng.choice(([kind], kinds)) if each.quant]
    return requantized(draft, dict.fromkeys(changed, new), keep_offsets=rng.random() < 0.5)


_MUTATIONS: tuple[Mutation, ...] = (
    *(_merged, _merged, _rewired, _rewired, _bypassed),
    *(_cropped, _cropped, _renumbered, _regrouped, _reranked),
    *(_other_window, _other_window, _other_window, _other_attributes, _plainer_attributes),
    *(_other_op, _other_dtype, _other_quant),
)
