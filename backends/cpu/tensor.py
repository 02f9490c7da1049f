"""Tensors as the operators see them: described first, given memory later."""

from ctypes import POINTER, c_size_t, cast, sizeof
from functools import lru_cache
from typing import Self

import numpy as np

from ...graph.ops import Layout
from ...graph.tensor import NUMPY_DTYPE, Array, DType, Quant, Shape
from ..storage import POISON
from .simd.views import CACHE_LINE

_BYTE = np.dtype(np.uint8)
_WORD = sizeof(c_size_t)
_FIRST_FIELDS = cast(object.__basicsize__, POINTER(c_size_t))  # of the object at each word of memory


@lru_cache(4096)
def dense_strides(shape: Shape) -> Shape:
    strides = [1]
    for extent in reversed(shape):
        strides.append(strides[-1] * extent)
    return tuple(strides[-2::-1])


def address_of(array: Array) -> int:
    """The first field of NumPy's C struct, as `PyArray_DATA` reads it. `array.ctypes.data` is far slower."""
    address: int = _FIRST_FIELDS[id(array) // _WORD]
    return address


class Tensor:
    """Strides count elements. The layout is only a label: changing it moves nothing."""

    __slots__ = ("address", "array", "dtype", "itemsize", "layout", "quant", "shape", "strides")
    address: int
    layout: Layout

    def __init__(self, dtype: DType, shape: Shape, quant: Quant | None = None) -> None:
        self.dtype, self.shape, self.quant = dtype, shape, quant
        self.strides, self.itemsize = dense_strides(shape), NUMPY_DTYPE[dtype].itemsize
        self.array: Array | None = None

    @classmethod
    def holding(cls, array: Array, dtype: DType, quant: Quant | None = None) -> Self:
        """An array in place, whatever its strides."""
        tensor = cls(dtype, array.shape, quant)
        tensor.array, tensor.address = array, address_of(array)
        if not array.flags.c_contiguous:
            tensor.strides = tuple([stride // array.itemsize for stride in array.strides])
        return tensor

    @classmethod
    def scalar(cls, value: float, dtype: DType) -> Self:
        return cls.holding(np.array(value, NUMPY_DTYPE[dtype]), dtype)

    def allocate(self, poison: bool) -> Array:
        """Fresh memory that starts a cache line. Poison shows any element that a kernel fails to write."""
        shape = self.shape
        memory = np.empty((shape[0] * self.strides[0] if shape else 1) * self.itemsize + CACHE_LINE, _BYTE)
        start = address_of(memory)
        skip = -start % CACHE_LINE
        self.address = start + skip
        self.array = array = np.ndarray(shape, NUMPY_DTYPE[self.dtype], memory, skip)
        if poison:
            array.fill(POISON[self.dtype])
        return array

    def take(self) -> Array:
        """Hand over the memory. The tensor gets more if it is written again."""
        array, self.array = self.array, None
        assert array is not None
        return array

    def broadcast_strides(self, rank: int) -> Shape:
        """Its strides as an operand of a result of this rank: 0 where it stands still."""
        strides = self.strides
        if 1 in self.shape:
            strides = tuple([s if extent > 1 else 0 for extent, s in zip(self.shape, strides, strict=True)])
        return (0,) * (rank - len(strides)) + strides
