"""What `cpu` supports. Importing this module does not import Numba."""

from typing import Literal

from ...graph import ops
from ...graph.ops import OPS


def support(op: str, dtype: str) -> Literal["native", "composed", "unsupported"]:
    """`cpu` has kernels of its own for every built-in op, in every dtype that the op takes."""
    if op not in OPS or dtype not in OPS[op].dtypes(op):
        return "unsupported"
    if OPS[op].is_formula:
        return "composed"
    return "native" if OPS[op].__module__.startswith(f"{ops.__name__}.") else "unsupported"
