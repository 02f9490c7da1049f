"""Builds a pattern, with shapes and dtypes that let each step read the one before."""

from collections.abc import Sequence
from dataclasses import replace

from ..graph import ops
from ..graph.tensor import DType, TensorType
from .builder import Builder
from .nodes import Request, add_node, ranks_for, takes
from .patterns import UNDOES, Pattern, dtypes_for
from .twins import add_twin

_JOINS = ("add", "add", "sub", "mul", "maximum", "less")


def add_pattern(b: Builder, pattern: Pattern, sequels: Sequence[tuple[str, ...]] = ()) -> None:
    """A pair may get one of the `sequels` as its third step."""
    choices, theme = b.choices, b.theme
    steps = [choices.pick(step) for step in pattern.steps]
    if sequels and len(steps) == 2 and choices.chance(0.4):
        undoing = UNDOES.get(steps[0], steps[0])
        third = (
            undoing if undoing in b.table and choices.chance(0.35) else choices.pick(choices.pick(sequels))
        )
        steps += [third] if dtypes_for([*steps, third], b.table) else []
    dtypes = dtypes_for(steps, b.table) or b.table[steps[0]]
    dtype = pick_dtype(b, [dtypes[0], *dtypes])
    constants = choices.chance(0.55) if pattern.constants is None else pattern.constants
    rejoins = choices.chance(0.25) if pattern.rejoins is None else pattern.rejoins
    plain = choices.chance(0.45 if sum(issubclass(ops.OPS[op], ops.Sliding) for op in steps) > 1 else 0.1)
    # The first of the ops that need a certain rank sets it for all that come before.
    needs = [
        next((op for op in steps[at + 1 :] if ranks_for(op) != ranks_for(None)), None) for at in range(3)
    ]

    def suits(kind: TensorType) -> bool:
        return kind.dtype == dtype and takes(b, steps[0], kind) and kind.rank in ranks_for(needs[0])

    source, first = b.recent(suits) if choices.chance(0.25) else None, None
    for position, op in enumerate(steps):
        if not b.room or (source and not takes(b, op, b.types[source])):
            break
        then = needs[position] or (steps[position + 1] if position + 1 < len(steps) else None)
        b.theme = replace(theme, rank=max(ranks_for(then)), plain=plain)
        if constants:  # a later step may share one with an earlier, as in x × c ÷ c
            b.theme = replace(b.theme, constants=0.95, scalars=0.75, sharing=0.15 if position else 0)
        dtype = dtype if dtype in b.table[op] else b.table[op][0]
        partner = first if rejoins and then is None else None
        source = add_node(b, Request(op, dtype, source, then, partner=partner))
        first = first or next(
            (x for x in b.nodes[source].inputs if b.array(x) is None or x not in b.nodes), None
        )
        if op == "max_pool_indices":
            break
    if pattern.twinned and source and b.room:
        _add_twins(b, source)
    b.theme = theme


def _add_twins(b: Builder, name: str) -> None:
    """Rewrites also hoist what two operands have in common, as in transpose(a) + transpose(b)."""
    twin = add_twin(b, name)
    join, kind = b.choices.pick(_JOINS), b.types[name]
    readable = not isinstance(b.nodes[name], ops.MaxPoolIndices)
    if b.room and readable and kind.dtype in b.table.get(join, ()) and b.choices.chance(0.35):
        add_node(b, Request(join, kind.dtype, name, partner=twin))


def pick_dtype(b: Builder, dtypes: Sequence[DType]) -> DType:
    """The first is the plainest, and what most code paths are written for."""
    return b.choices.pick([dtypes[0], *dtypes])
