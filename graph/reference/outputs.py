"""What a verdict holds a graph's outputs to, and whether that is enough to judge them."""

from functools import cached_property

import numpy as np

from ..case import Case, Graph, live_nodes
from .evaluation import evaluate
from .noise import can_narrow, estimate
from .pooling import Indices
from .ranges import Range, union
from .sharpness import TOO_WIDE, UNSPECIFIED, blindness, central_results, is_blunt, may_be_blind
from .traits import STRICT, Traits


class Reference:
    """The ranges of one case: as proven, and narrowed by the noise estimate where they are blunt."""

    def __init__(self, case: Case, traits: Traits = STRICT, proven: dict[str, Range] | None = None) -> None:
        self._case, self._traits = case, traits
        self.proven = proven or evaluate(case, traits)

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """Of every input and node."""
        if not self._blunt:
            return self.proven
        graph = self._case.graph
        with np.errstate(all="ignore"):
            if not can_narrow(graph, live_nodes(graph.nodes, self._blunt), self._traits, self.proven):
                return self.proven
        narrowed = estimate(self._blunt_part, self._traits)
        if self._traits:  # traits only widen, which two estimates do not promise by themselves
            strict = Reference(self._case).ranges
            narrowed |= {name: _either(narrowed[name], strict[name]) for name in self._blunt}
        sharp = {name: self.proven[name] for name in self._case.graph.outputs if name not in self._blunt}
        return self.proven | narrowed | sharp

    @property
    def outputs(self) -> dict[str, Range]:
        return {name: self.ranges[name] for name in self._case.graph.outputs}

    @cached_property
    def unjudged(self) -> str | None:
        """Why an answer within these ranges could still be plainly wrong, if it could."""
        if not self._blunt:
            return None
        graph = self._case.graph
        with np.errstate(all="ignore"):
            suspects = [x for x in self._blunt if may_be_blind(self.ranges[x], graph.types[x].dtype)]
            central = central_results(self._blunt_part) if suspects else {}
            reasons = [blindness(self.ranges[x], central[x], graph.types[x].dtype) for x in suspects]
        if TOO_WIDE in reasons:
            return TOO_WIDE
        # No answer is wrong where none is specified, so one other output is enough to judge the case.
        return UNSPECIFIED if reasons.count(UNSPECIFIED) == len(set(graph.outputs)) else None

    @cached_property
    def _blunt(self) -> list[str]:
        with np.errstate(all="ignore"):
            return [name for name in dict.fromkeys(self._case.graph.outputs) if self._is_blunt(name)]

    def _is_blunt(self, name: str) -> bool:
        graph, accepted = self._case.graph, self.proven[name]
        if isinstance(accepted, Indices):  # they are as sharp as the values that they choose among
            (node,) = (node for node in graph.nodes if node.name == name)
            return bool(accepted.free.any()) or self._is_blunt(node.inputs[0])
        return is_blunt(accepted, graph.types[name].dtype)

    @cached_property
    def _blunt_part(self) -> Case:
        graph = self._case.graph
        nodes = live_nodes(graph.nodes, self._blunt)
        return self._case.with_graph(Graph(graph.inputs, nodes, self._blunt))


def accepted_outputs(case: Case, traits: Traits = STRICT) -> dict[str, Range]:
    return Reference(case, traits).outputs


def _either(a: Range, b: Range) -> Range:
    if isinstance(a, Indices) and isinstance(b, Indices):
        return Indices(a.low, a.high, taps=a.taps, right=a.right | b.right, free=a.free)
    both = union(np.ones((), bool), a, np.ones((), bool), b)
    both.poles = a.poles
    return both
