"""Runs of ops that optimizers and fusing compilers look for. A uniform mix seldom builds them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..graph.ops import Arithmetic, Comparison, Logical
from ..graph.tensor import QUANTIZED, DType

Table = Mapping[str, Sequence[DType]]  # each op that can be generated, with the dtypes that it takes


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
    _chain("pad", _WINDOW),
    _chain("pad", "conv2d"),
    _chain("constant", "transpose", _ANY),
    _chain("constant", "dequantize", _ANY),
    _chain("broadcast_to", (*_ANY, "pool", "pool", "pool", "conv2d")),
    _chain("broadcast_to", (*_ANY, *Comparison.ops, "select")),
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
    _chain(
        ("pool", "pool", "add", "add", "mul", "conv2d"), _VIEW, ("dequantize", "dequantize", "pool", *_LINEAR)
    ),
    _chain("dequantize", ("pad", "pad", "broadcast_to", *_VIEW)),
    _chain(("pad", "clamp", *_VIEW), "quantize"),
    _chain("quantize", "dequantize"),
    _chain("dequantize", ("pool", "pool", "reshape", "clamp", *_ANY), "quantize"),
)

# How much optimizers care about an op. One that is not listed counts 1.
_INTEREST = {"pool": 7, "mul": 5, "add": 4, "reshape": 4, "transpose": 4, "clamp": 4, "conv2d": 4}
_INTEREST |= dict.fromkeys(("pad", "broadcast_to", "sub", "div", "quantize", "dequantize", *_EXTREME), 3)
_INTEREST |= {"prelu": 2, "select": 2, "pow": 2}
# Ops that differ in a detail count together.
_FAMILIES = (Comparison.ops, Logical.ops)
# The op that would undo another, which a rewrite may try to cancel across what lies between.
UNDOES = {"quantize": "dequantize", "add": "sub", "mul": "div", "maximum": "minimum"}
UNDOES |= {after: before for before, after in UNDOES.items()}


def available(ops: Collection[str]) -> list[Pattern]:
    """The patterns, each narrowed to the given ops."""
    narrowed = (
        pattern._replace(steps=tuple(tuple(op for op in step if op in ops) for step in pattern.steps))
        for pattern in PATTERNS
    )
    return [pattern for pattern in narrowed if all(pattern.steps)]


def weighted_steps(ops: Collection[str]) -> list[tuple[str, ...]]:
    """Each op, or family of ops, as often as it is of interest."""
    alone = [op for op in ops if op != "constant" and not any(op in family for family in _FAMILIES)]
    families = [own for family in _FAMILIES if (own := tuple(op for op in family if op in ops))]
    return [(op,) for op in alone for _ in range(_INTEREST.get(op, 1))] + [
        family for family in families for _ in range((len(family) + 1) // 2)
    ]


def every_pair(table: Table) -> list[Pattern]:
    """Each op before each that can read it, and each beside its twin: what no list of patterns foresees."""
    steps = weighted_steps(table)
    fitting = {(a, b): bool(dtypes_for((a[0], b[0]), table)) for a in set(steps) for b in set(steps)}
    pairs = [Pattern((a, b)) for a in steps for b in steps if fitting[a, b]]
    repeats = [Pattern((step, step)) for step in steps if fitting[step, step]]
    twins = [Pattern((step,), twinned=True) for step in steps]
    return pairs + repeats * (len(steps) // 7) + twins * (1 + len(steps) // 6)


def dtypes_for(ops: Sequence[str], table: Table) -> list[DType]:
    """The dtypes of a first operand that can pass through all of the ops in turn."""

    def passes(dtype: DType) -> bool:
        now: DType | None = dtype
        for op in ops:
            if now is None or (now not in table[op] and (op, now) != ("select", "bool")):
                return False
            now = _RESULT.get(op, now)
        return True

    return list(filter(passes, table[ops[0]]))


_RESULT: dict[str, DType | None] = {
    **dict.fromkeys(Comparison.ops, "bool"),
    "quantize": QUANTIZED[0],
    "dequantize": "float32",
    "max_pool_indices": None,  # nothing may read it
}
