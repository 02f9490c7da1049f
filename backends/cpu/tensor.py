"""Tensors as the operators see them: described first, given memory later."""

import math
from functools import lru_cache
from typing import Self

import numpy as np

from ...graph.ops import Layout
from ...graph.tensor import NUMPY_DTYPE, Array, DType, Quant, Shape
from ..storage import POISON
from .simd.views import CACHE_LINE


@lru_cache(4096)
def dense_strides(shape: Shape) -> Shape:
    strides = [1]
    for extent in reversed(shape):
        strides.append(strides[-1] * extent)
    return tuple(strides[-2::-1])


class Tensor:
    """Strides count elements. The layout is only a label: changing it moves nothing."""

    __slots__ = ("address", "array", "dtype", "layout", "quant", "shape", "strides")
    address: int
    array: Array
    layout: Layout

    def __init__(self, dtype: DType, shape: Shape, quant: Quant | None = None) -> None:
        self.dtype, self.shape, self.quant = dtype, shape, quant
        self.strides = dense_strides(shape)

    @classmethod
    def holding(cls, array: Array, dtype: DType, quant: Quant | None = None) -> Self:
        """An array in place, whatever its strides."""
        tensor = cls(dtype, array.shape, quant)
        tensor.array, tensor.address = array, array.ctypes.data
        if not array.flags.c_contiguous:
            tensor.strides = tuple([stride // array.itemsize for stride in array.strides])
        return tensor

    @classmethod
    def scalar(cls, value: float, dtype: DType) -> Self:
        return cls.holding(np.array(value, NUMPY_DTYPE[dtype]), dtype)

    def allocate(self, poison: bool) -> None:
        """Fresh memory that starts a cache line. Poison shows any element that a kernel fails to write."""
        dtype = NUMPY_DTYPE[self.dtype]
        memory = np.empty(math.prod(self.shape) * dtype.itemsize + CACHE_LINE, np.uint8)
        start = memory.ctypes.data
        skip = -start % CACHE_LINE
        self.array, self.address = np.ndarray(self.shape, dtype, memory, skip), start + skip
        if poison:
            self.array.fill(POISON[self.dtype])

    def broadcast_strides(self, rank: int) -> Shape:
        """Its strides as an operand of a result of this rank: 0 where it stands still."""
        own = [stride if extent > 1 else 0 for extent, stride in zip(self.shape, self.strides, strict=True)]
        return (*[0] * (rank - len(own)), *own)
