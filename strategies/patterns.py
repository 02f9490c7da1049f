"""Runs of ops that optimizers and fusing compilers look for. A uniform mix seldom builds them."""

from collections.abc import Collection
from typing import NamedTuple

from ..graph.ops import Arithmetic, Comparison


class Pattern(NamedTuple):
    """Each step is a choice of ops, and reads the step before it."""

    steps: tuple[tuple[str, ...], ...]
    fans_out: bool = False  # the steps all read one value instead
    constants: bool = False  # second operands are mostly constants


_ANY = (*Arithmetic.ops, "prelu")
_LINEAR = ("add", "sub", "mul", "div")
_EXTREME = ("maximum", "minimum")
_ACTIVATION = ("clamp", "clamp", "clamp", "prelu", *_EXTREME)
_WINDOW = ("pool", "pool", "max_pool_indices", "conv2d")


def _chain(*steps: str | tuple[str, ...], fans_out: bool = False, constants: bool = False) -> Pattern:
    return Pattern(tuple((step,) if isinstance(step, str) else step for step in steps), fans_out, constants)


# The repeats are weights.
PATTERNS = (
    _chain("reshape", "reshape"),
    _chain("reshape", "reshape", "reshape"),
    _chain("reshape", "reshape", fans_out=True),
    _chain("transpose", "transpose"),
    _chain("transpose", "transpose", fans_out=True),
    _chain(("reshape", "transpose", "broadcast_to", "pad"), ("reshape", "transpose", "pad")),
    _chain(("add", "mul", "clamp", *_ANY), "transpose"),
    _chain("transpose", _WINDOW, "transpose"),
    _chain("pad", "pool"),
    _chain("pad", "pool"),
    _chain("pad", "pool"),
    _chain("pad", _WINDOW),
    _chain("pad", "conv2d"),
    _chain("constant", "transpose", _ANY),
    _chain("constant", "dequantize", _ANY),
    _chain("broadcast_to", _ANY),
    _chain("broadcast_to", (*_ANY, *Comparison.ops, "select")),
    _chain("maximum", "minimum", constants=True),
    _chain("maximum", "minimum", constants=True),
    _chain(_EXTREME, _EXTREME, constants=True),
    _chain(_LINEAR, _LINEAR, constants=True),
    _chain(("mul", *_LINEAR), _EXTREME, constants=True),
    _chain(_ANY, _ANY, _ANY),
    _chain("mul", ("add", "add", "sub"), _ACTIVATION),
    _chain("conv2d", ("mul", "mul", "add"), ("add", *_ACTIVATION), constants=True),
    _chain(("conv2d", "pool"), _LINEAR, _ACTIVATION, constants=True),
    _chain(("conv2d", "pool", "clamp"), ("clamp", "pool")),
    _chain(Comparison.ops, ("select", "select", "logical_and", "logical_or")),
    _chain("quantize", "dequantize"),
    _chain("dequantize", ("pool", "reshape", *_ANY), "quantize"),
)


def available(ops: Collection[str]) -> list[Pattern]:
    """The patterns, each narrowed to the given ops."""
    narrowed = (
        pattern._replace(steps=tuple(tuple(op for op in step if op in ops) for step in pattern.steps))
        for pattern in PATTERNS
    )
    return [pattern for pattern in narrowed if all(pattern.steps)]
