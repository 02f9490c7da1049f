"""What each elementwise op computes. One kernel serves a whole family, so that few are compiled."""

from collections.abc import Callable

from ..simd.values import Value

Formula = Callable[..., Value]


def _truth(relation: Callable[[Value, Value], Value]) -> Formula:
    return lambda a, b: relation(a, b).to("int8") & 1


FAMILIES: dict[str, dict[str, Formula]] = {
    "copy": {"copy": lambda x: x},
    "select": {"select": lambda a, b, condition: condition.differs(0).where(a, b)},
    "arithmetic": {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "div": lambda a, b: a / b,
        "maximum": Value.maximum,
        "minimum": Value.minimum,
        "squared_difference": lambda a, b: (a - b) * (a - b),
        "pow": lambda a, b: a.math("pow", b),
        "prelu": lambda x, alpha: (x >= 0).where(x, alpha * x),
    },
    "comparison": {
        "equal": _truth(Value.equals),
        "not_equal": _truth(Value.differs),
        "less": _truth(Value.__lt__),
        "less_equal": _truth(Value.__le__),
        "greater": _truth(Value.__gt__),
        "greater_equal": _truth(Value.__ge__),
    },
}
SCALAR = {"pow"}  # a vector would become one library call for each lane, which is slow to compile
# Each op's family, and its number there.
FORMULAS = {op: (family, number) for family, members in FAMILIES.items() for number, op in enumerate(members)}
