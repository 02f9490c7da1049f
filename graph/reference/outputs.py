"""What a verdict holds a graph's outputs to."""

from ..case import Case
from .evaluation import evaluate
from .ranges import Range
from .traits import STRICT, Traits


def accepted_outputs(case: Case, traits: Traits = STRICT) -> dict[str, Range]:
    ranges = evaluate(case, traits)
    return {name: ranges[name] for name in case.graph.outputs}
