"""The reference: it evaluates a graph in float64 and gives each element its range of accepted results.

It shares no arithmetic and no window geometry with any backend, since it is the second opinion.
"""

from .evaluation import evaluate
from .outputs import Reference, accepted_outputs
from .pooling import Indices
from .ranges import Range
from .traits import STRICT, TRAITS, Traits, trait_problem

__all__ = [
    "STRICT",
    "TRAITS",
    "Indices",
    "Range",
    "Reference",
    "Traits",
    "accepted_outputs",
    "evaluate",
    "trait_problem",
]
