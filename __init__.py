"""graphparity finds wrong answers in tensor kernels and graph optimizers.

Public names load on first use: pytest imports this file in every run, and runners want little of the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .backends.base import Backend as Backend
    from .backends.base import Unsupported as Unsupported
    from .graph.case import Case as Case
    from .graph.case import Graph as Graph
    from .graph.case import Hints as Hints
    from .graph.casefile import load_case as load_case
    from .graph.casefile import save_case as save_case
    from .graph.errors import InvalidCase as InvalidCase
    from .graph.ops import op as op
    from .graph.tensor import FLOATS as FLOATS
    from .harness.parity import ParityError as ParityError
    from .harness.parity import assert_parity as assert_parity

_HOMES = {
    "Backend": "backends.base",
    "Unsupported": "backends.base",
    "Case": "graph.case",
    "Graph": "graph.case",
    "Hints": "graph.case",
    "load_case": "graph.casefile",
    "save_case": "graph.casefile",
    "InvalidCase": "graph.errors",
    "op": "graph.ops",
    "FLOATS": "graph.tensor",
    "assert_parity": "harness.parity",
    "ParityError": "harness.parity",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
