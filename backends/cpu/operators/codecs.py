"""The vectors that each dtype is worked on as."""

from ....graph.tensor import DTYPES, FLOATS, NUMPY_DTYPE
from ..simd.views import Codec

_STORED = {dtype: dtype if dtype in (*FLOATS, "int32") else "code" for dtype in DTYPES}
_WORD = {dtype: f"int{8 * NUMPY_DTYPE[dtype].itemsize}" for dtype in DTYPES}

# A vector spans several registers, which hides the cost of the loop around it.
AS_FLOAT32 = {dtype: Codec(stored, "float32", 32) for dtype, stored in _STORED.items()}
# float64 holds every int32 and the real value of every code exactly, whatever its scale.
AS_FLOAT64 = {dtype: Codec(stored, "float64", 8) for dtype, stored in _STORED.items()}
# Moving data needs only the size of an element.
BITS = {dtype: Codec(word, word, 32) for dtype, word in _WORD.items()}
# The narrowest lanes that keep the order of the values.
ORDERED = AS_FLOAT32 | {"int32": BITS["int32"]} | dict.fromkeys(("uint8", "int8"), Codec("code", "int8", 64))
# For a maximum alone, in which zeros of either sign need not tie.
RANKS = ORDERED | {dtype: Codec(dtype, "int16", 64) for dtype in ("float16", "bfloat16")}
