"""What a fault is, and the decorators that list one.

A backend fault is a subclass of `PlainBackend` that calls `super()` wherever it is right, so that faults
combine by inheritance. A faulty pass is a function from graph to graph. The first paragraph of either's
docstring is its summary:

    @synthetic("values", case(node("clamp", "x", min=0), x=full(math.nan)))
    class ClampDropsNan(PlainBackend):
        '''Clamp turns NaN into a bound.'''
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from graphparity.graph.case import Case, Graph

from .plain import PlainBackend

Kind = Literal[
    "size",  # a threshold or a vector tail
    "attributes",
    "indexing",
    "values",  # a range of values, rounding or saturation
    "accumulator",
    "chain",  # two or three ops in a row
    "aliasing",
    "hint",
    "crash",
    "exception",
    "pass",
]
Origin = Literal["upstream", "suspected", "synthetic", "held-out"]
Planted = type[PlainBackend] | Callable[[Graph], Graph]
P = TypeVar("P", bound=Planted)

JOINT = "__"  # between the names of faults that are planted together


class Fault(NamedTuple):
    name: str
    kind: Kind
    origin: Origin
    summary: str
    minimal: Case  # the fewest nodes, then the fewest input and constant elements, that show the fault
    planted: Planted
    source: str = ""  # where the bug or the suspect code is public

    @property
    def is_pass(self) -> bool:
        return not isinstance(self.planted, type)


FAULTS: dict[str, Fault] = {}


def upstream(kind: Kind, source: str, minimal: Case) -> Callable[[P], P]:
    """A bug that Arm NN or the Compute Library (ACL) fixed, or that a user reported there."""
    return _listed(kind, "upstream", minimal, source)


def suspected(kind: Kind, source: str, minimal: Case) -> Callable[[P], P]:
    """A fault read from their source, with no report or fix to confirm it."""
    return _listed(kind, "suspected", minimal, source)


def synthetic(kind: Kind, minimal: Case) -> Callable[[P], P]:
    return _listed(kind, "synthetic", minimal)


def held_out(kind: Kind, minimal: Case) -> Callable[[P], P]:
    """A fault written after the generator was tuned."""
    return _listed(kind, "held-out", minimal)


def _listed(kind: Kind, origin: Origin, minimal: Case, source: str = "") -> Callable[[P], P]:
    def add(planted: P) -> P:
        name = planted.__name__
        if name in FAULTS or JOINT in name or not planted.__doc__:
            raise ValueError(f"fault {name} needs a docstring, and a name of its own without {JOINT}")
        summary = " ".join(planted.__doc__.split("\n\n")[0].split())
        FAULTS[name] = Fault(name, kind, origin, summary, minimal, planted, source)
        return planted

    return add
