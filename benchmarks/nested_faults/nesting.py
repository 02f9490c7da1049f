"""What a pair is: a backend with one fault, and a subclass whose second fault can fire only within it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from faults.plain import PlainBackend, Step

from graphparity import Case
from graphparity.graph.tensor import Array

RIGHT = PlainBackend()


class Faulty(PlainBackend):
    """A node that `meets` the condition gets `first`, or `second` if it also `regresses`."""

    name = "kernels"
    version = "1"

    def meets(self, step: Step) -> bool:
        raise NotImplementedError

    def first(self, step: Step) -> Array:
        raise NotImplementedError

    def regresses(self, step: Step) -> bool:
        return False

    def second(self, step: Step, out: Array) -> Array:
        """`out` is the first fault's result, and may be written to."""
        raise NotImplementedError

    def execute(self, step: Step) -> Array:
        if not self.meets(step):
            return super().execute(step)
        out = np.array(self.first(step), order="C")
        return np.asarray(self.second(step, out)) if self.regresses(step) else out


class Pair(NamedTuple):
    first: type[Faulty]
    both: type[Faulty]
    ops: tuple[str, ...]


PAIRS: dict[str, Pair] = {}


def pair(*ops: str) -> Callable[[type[Faulty]], type[Faulty]]:
    """Register a class with both faults, to be fuzzed on these ops. Its base has the first alone."""

    def register(both: type[Faulty]) -> type[Faulty]:
        PAIRS[both.__base__.__name__] = Pair(both.__base__, both, ops)
        return both

    return register


def differ(one: type[PlainBackend], other: type[PlainBackend], case: Case) -> bool:
    """Whether two backends answer differently, the sign of a zero aside."""
    return _answer(one, case) != _answer(other, case)


def _answer(backend: type[PlainBackend], case: Case) -> object:
    try:
        outputs = backend().run(case)
    except RuntimeError as error:
        return str(error)
    with np.errstate(invalid="ignore"):
        values = [np.asarray(out).astype(np.float64) + 0.0 for out in outputs]
    return [(out.shape, np.where(np.isnan(out), np.nan, out).tobytes()) for out in values]
