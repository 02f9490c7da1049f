"""Storage for the `memory` hint. What lies between and around the elements is poison."""

import numpy as np

from ..graph.case import Memory
from ..graph.tensor import NUMPY_DTYPE, Array, DType, Shape, dtype_name

# Far from any usual result. Not NaN, which a maximum written as a comparison would skip.
POISON: dict[DType, float] = {
    "float32": 7.77e30,
    "float16": 57_344.0,
    "bfloat16": 7.77e30,
    "int32": 0x5A5A5A5A,
    "bool": True,
    "uint8": 0xDB,
    "int8": 0x6D,
}
ROW_PADDING = (1, 3)  # elements before and after each row


def poisoned(shape: Shape, dtype: DType) -> Array:
    buffer = np.empty(shape, NUMPY_DTYPE[dtype])
    buffer.fill(POISON[dtype])
    return buffer


def allocate(shape: Shape, dtype: DType, memory: Memory) -> tuple[Array, Array]:
    """A poisoned buffer, and a view of it that has the given shape."""
    rank = len(shape)
    if memory == "channels_last" and rank > 2:
        buffer = poisoned((shape[0], *shape[2:], shape[1]), dtype)
        return buffer, buffer.transpose(0, rank - 1, *range(1, rank - 1))
    if memory == "strided" and rank:
        buffer = poisoned((*shape[:-1], 2 * shape[-1] + 1), dtype)
        return buffer, buffer[..., 1::2]
    if memory == "padded" and rank:
        before, after = ROW_PADDING
        if rank == 1:
            buffer = poisoned((before + shape[0] + after,), dtype)
            return buffer, buffer[before:-after]
        # As in the Compute Library, padding surrounds the two innermost axes.
        buffer = poisoned((*shape[:-2], shape[-2] + 1, before + shape[-1] + after), dtype)
        return buffer, buffer[..., :-1, before:-after]
    buffer = poisoned(shape, dtype)
    return buffer, buffer


def store(array: Array, memory: Memory) -> tuple[Array, Array]:
    """A buffer, and a view of it that holds the array's values."""
    if memory == "contiguous":
        buffer = array.copy()
        return buffer, buffer
    buffer, view = allocate(array.shape, dtype_name(array), memory)  # type: ignore[arg-type]
    view[...] = array
    return buffer, view
