"""Backends with different lists of ops and dtypes each get a share of the cases, made within their own."""

from collections.abc import Iterable

from ...backends.protocol import Greeting
from ...graph.case import Case
from ...graph.ops import OPS
from ...strategies.generator import Generator
from ...strategies.space import Space
from ..running.trial import Optimizer, Trial, WrongPass


class SharedGenerator:
    """Case n depends on the seed, n, the space and the set of lists, whatever the order of the backends."""

    def __init__(self, space: Space, greetings: Iterable[Greeting]) -> None:
        spaces = [space.claimed_by(greeting.ops, greeting.dtypes) for greeting in greetings] or [space]
        distinct = {repr((own.operand_dtypes(), own.declared_dtypes)): own for own in spaces}
        self._generators = [Generator(distinct[key]) for key in sorted(distinct)]

    def case(self, seed: int, index: int) -> Case:
        shares = len(self._generators)
        turn, share = divmod(index, shares)
        # With one seed, spaces that differ little would make the same cases.
        return self._generators[share].case(seed * shares + share, turn)


class SharedOptimizer(Optimizer):
    """It keeps a case within the list of each backend that declares all of the case's ops."""

    greetings: Iterable[Greeting] = ()

    def prepare(self, case: Case) -> tuple[Trial, list[str], WrongPass | None]:
        present = {node.op for node in case.graph.nodes}
        lists = [OPS if greeting.ops is None else greeting.ops for greeting in self.greetings]
        takers = [ops for ops in lists if present.issubset(ops)] or lists
        return Optimizer(self.passes, set(OPS).intersection(*takers)).prepare(case)
