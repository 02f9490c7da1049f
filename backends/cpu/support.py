"""What `cpu` supports. Importing this module does not import Numba."""

from typing import Literal

from ...graph.ops import OPS


def support(op: str, dtype: str) -> Literal["native", "composed", "unsupported"]:
    """`cpu` has kernels of its own for every op, in every dtype that the op takes."""
    return "native" if op in OPS and dtype in OPS[op].dtypes(op) else "unsupported"
