"""Runs of ops that optimizers and fusing compilers look for. A uniform mix seldom builds them."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from ..graph.ops import OPS, Arithmetic, Comparison, Constant, MaxPoolIndices
from ..graph.tensor import DType, TensorType
from . import extents
from .builder import Builder, Request, ranks_for, slides
from .nodes import add_node
from .space import Space, Table
from .twins import add_twin


class Pattern(NamedTuple):
    """Each step is a choice of ops, and reads the step before it. What is None is drawn for each use."""

    steps: tuple[tuple[str, ...], ...]
    constants: bool | None = None  # second operands are mostly constants
    rejoins: bool | None = None  # the last step also reads what the first did, as in maximum(x × c, x)
    twinned: bool = False  # the last step comes twice, with one thing changed


_ANY = (*Arithmetic.ops, "prelu")
_LINEAR = ("add", "sub", "mul", "div")
_EXTREME = ("maximum", "minimum")
_ACTIVATION = ("clamp", "clamp", "prelu", "prelu", *_EXTREME)
_VIEW = ("reshape", "reshape", "transpose")
_WINDOW = ("pool", "pool", "max_pool_indices", "conv2d")


def _chain(
    *steps: str | tuple[str, ...], constants: bool | None = None, rejoins: bool | None = False
) -> Pattern:
    return Pattern(tuple((step,) if isinstance(step, str) else step for step in steps), constants, rejoins)


# What real models hold, and so what rewrites are written for. The repeats are weights.
PATTERNS = (
    _chain("reshape", "reshape"),
    _chain("reshape", "reshape", "reshape"),
    _chain("transpose", "transpose"),
    _chain("clamp", "clamp"),
    _chain(("reshape", "transpose", "broadcast_to", "pad"), ("reshape", "transpose", "broadcast_to", "pad")),
    _chain(("add", "mul", "clamp", *_ANY), "transpose"),
    _chain("transpose", _WINDOW),
    _chain("transpose", _WINDOW, "transpose"),
    *[_chain("pad", "pool")] * 3,
    *[_chain("pad", ("conv2d", "conv2d", *_WINDOW))] * 2,
    *[_chain("constant", ("transpose", "dequantize"), _ANY)] * 2,
    *[_chain("broadcast_to", (*_ANY, *_ANY, *Comparison.ops, "select", *_WINDOW, "pool", "pool"))] * 2,
    *[_chain("maximum", "minimum", constants=True)] * 3,
    _chain(_EXTREME, _EXTREME, constants=True),
    _chain(_LINEAR, _LINEAR, constants=True),
    *[_chain(("mul", "mul", "add", *_LINEAR), ("pool", "pool", "pool", "conv2d"), constants=True)] * 2,
    *[_chain("reshape", ("broadcast_to", "broadcast_to", "add", "mul"))] * 2,
    *[_chain(("mul", "mul", "mul", *_LINEAR), ("maximum", *_EXTREME), constants=True, rejoins=True)] * 2,
    _chain(("add", "mul", "pool", "conv2d"), _ACTIVATION, ("add", "mul"), constants=True, rejoins=True),
    _chain(_ANY, _ANY, _ANY, rejoins=None),
    _chain("mul", ("add", "add", "sub"), _ACTIVATION),
    _chain("conv2d", ("mul", "mul", "add"), ("add", *_ACTIVATION), constants=True),
    _chain(("conv2d", "pool"), _LINEAR, _ACTIVATION, constants=True),
    _chain(("conv2d", "conv2d", "pool", "clamp"), ("pool", *_ACTIVATION)),
    _chain(Comparison.ops, ("select", "select", "logical_and", "logical_or"), rejoins=None),
    *[_chain("pool", "pool")] * 2,
    _chain(("pool", "pool", "add", "add", "mul", "conv2d"), _VIEW, ("dequantize", "pool", *_LINEAR)),
    _chain("dequantize", ("pad", "pad", "broadcast_to", *_VIEW)),
    _chain(("pad", "clamp", *_VIEW), "quantize"),
    _chain("quantize", "dequantize"),
    _chain("dequantize", ("pool", "pool", "reshape", "clamp", *_ANY), "quantize"),
)

# How much optimizers care about an op. One that is not listed counts 1.
_INTEREST = {"pool": 7, "mul": 5, "add": 4, "reshape": 4, "transpose": 4, "clamp": 4, "conv2d": 4}
_INTEREST |= dict.fromkeys(("pad", "broadcast_to", "sub", "div", "quantize", "dequantize", *_EXTREME), 3)
_INTEREST |= {"prelu": 2, "select": 2, "pow": 2}


def available(table: Table) -> list[Pattern]:
    """The patterns, with each op after those that it says it follows, narrowed to the table's ops."""
    fusions = [_chain(before, op) for op in table for before in OPS[op].follows]
    narrowed = (
        pattern._replace(steps=tuple(tuple(op for op in step if op in table) for step in pattern.steps))
        for pattern in (*PATTERNS, *fusions)
    )
    return [pattern for pattern in narrowed if all(pattern.steps)]


def of_interest(table: Table) -> list[str]:
    """Each op, as often as it is of interest."""
    return [*Counter({op: _INTEREST.get(op, 1) for op in table if op != "constant"}).elements()]


def every_pair(space: Space, table: Table) -> list[Pattern]:
    """Each op before each that can read it, and each beside its twin: what no list of patterns foresees."""
    ops = of_interest(table)
    fitting = {x: _chain(*x, rejoins=None) for x in product({*ops}, repeat=2) if dtypes_for(x, space, table)}
    pairs = [fitting[a, b] for a in ops for b in ops if (a, b) in fitting]
    repeats = [fitting[op, op] for op in ops if (op, op) in fitting]
    twins = [Pattern(((op,),), twinned=True) for op in ops]
    return pairs + repeats * (len(ops) // 7) + twins * (1 + len(ops) // 6)


def dtypes_for(ops: Sequence[str], space: Space, table: Table) -> list[DType]:
    """The dtypes of a main operand that can pass through all of the ops in turn."""
    first, *later = ops
    if not later or issubclass(OPS[first], MaxPoolIndices):  # nothing may read indices
        return [] if later else [*table[first]]
    readable = {*dtypes_for(later, space, table), *(x.dtype for x in OPS[later[0]].signature.operands[:1])}
    if (result := OPS[first].signature.result.dtype) == "T":
        return [dtype for dtype in table[first] if dtype in readable]
    return [*table[first]] if readable.intersection(space.dtypes_of(first, result)) else []


def add_pattern(b: Builder, pattern: Pattern, sequels: Sequence[str] = ()) -> None:
    """A pair may get one of the `sequels` as its third step."""
    choices, theme = b.choices, b.theme
    steps = [choices.pick(step) for step in pattern.steps]
    if sequels and len(steps) == 2 and choices.chance(0.4):
        third = steps[0] if choices.chance(0.25) else choices.pick(sequels)  # one may undo the other
        steps += [third] if dtypes_for([*steps, third], b.space, b.table) else []
    dtypes = dtypes_for(steps, b.space, b.table) or b.table[steps[0]]
    dtype = choices.pick([dtypes[0], dtypes[0], *dtypes])
    constants = choices.chance(0.55) if pattern.constants is None else pattern.constants
    rejoins = choices.chance(0.25) if pattern.rejoins is None else pattern.rejoins
    plain = choices.chance(0.45 if sum(map(slides, steps)) > 1 else 0.1)
    # The first of the ops that need a certain rank sets it for all that come before.
    needs = [next((op for op in steps[at:] if ranks_for(op) != extents.RANKS), None) for at in (1, 2, 3)]

    def suits(kind: TensorType) -> bool:
        return kind.dtype == dtype and b.takes(steps[0], kind) and kind.rank in ranks_for(needs[0])

    source, first = b.recent(suits) if choices.chance(0.25) else None, None
    for position, op in enumerate(steps):
        if not b.room or (source and not b.takes(op, b.types[source])):
            break
        then = needs[position] or (steps[position + 1] if position + 1 < len(steps) else None)
        b.theme = replace(theme, rank=max(ranks_for(then)), plain=plain)
        if constants:  # a later step may share one with an earlier, as in x × c ÷ c
            b.theme = replace(b.theme, constants=0.95, scalars=0.75, sharing=0.15 if position else 0)
        dtype = dtype if dtype in b.table[op] else b.table[op][0]
        partner = first if rejoins and then is None else None
        source = add_node(b, Request(op, dtype, source, then, partner=partner))
        read = [x for x in b.nodes[source].inputs if not isinstance(b.nodes.get(x), Constant)]
        first = first or next(iter(read), None)
        if isinstance(b.nodes[source], MaxPoolIndices):
            break
    if pattern.twinned and source and b.room:
        _add_twins(b, source)
    b.theme = theme


def _add_twins(b: Builder, name: str) -> None:
    """Rewrites also hoist what two operands have in common, as in transpose(a) + transpose(b)."""
    twin = add_twin(b, name)
    join, kind = b.choices.pick(("add", "add", "sub", "mul", "maximum", "less")), b.types[name]
    readable = not isinstance(b.nodes[name], MaxPoolIndices)
    if b.room and readable and kind.dtype in b.table.get(join, ()) and b.choices.chance(0.35):
        add_node(b, Request(join, kind.dtype, name, partner=twin))
