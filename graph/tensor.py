"""Element types, tensor types and tensors."""

import math
from functools import lru_cache
from typing import Any, Literal, Self, get_args

import ml_dtypes
import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike, NDArray

from .errors import InvalidCase, unknown
from .limits import MAX_RANK, MAX_TENSOR_ELEMENTS

Array = NDArray[Any]
Shape = tuple[int, ...]
DType = Literal["float32", "float16", "bfloat16", "int32", "bool", "uint8", "int8"]

DTYPES: tuple[DType, ...] = get_args(DType)
FLOATS: tuple[DType, ...] = ("float32", "float16", "bfloat16")
QUANTIZED: tuple[DType, ...] = ("uint8", "int8")
NUMBERS: tuple[DType, ...] = (*FLOATS, "int32", *QUANTIZED)

NUMPY_DTYPE: dict[DType, np.dtype[Any]] = {
    name: np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name) for name in DTYPES
}
_DTYPE_NAME = {dtype: name for name, dtype in NUMPY_DTYPE.items()}

# The least and the greatest finite value (or code) of each dtype.
FINITE_RANGE: dict[DType, tuple[float, float]] = {
    **{name: (-(top := float(ml_dtypes.finfo(NUMPY_DTYPE[name]).max)), top) for name in FLOATS},
    "int32": (-(2**31), 2**31 - 1),
    "bool": (0, 1),
    "uint8": (0, 255),
    "int8": (-128, 127),
}


def dtype_name(array: Array) -> str:
    """The name of an array's dtype, much faster than NumPy's `dtype.name`."""
    return _DTYPE_NAME.get(array.dtype) or str(array.dtype)


def round_to(value: float, dtype: DType) -> float:
    """The value of `dtype` nearest to `value`; an `int` for the dtypes that are not floats."""
    if dtype in FLOATS:
        if math.isnan(value):
            return math.nan  # one object, so that nodes that hold it are equal
        with np.errstate(over="ignore"):
            return float(NUMPY_DTYPE[dtype].type(value))
    least, greatest = FINITE_RANGE[dtype]
    if not least <= value <= greatest:
        raise InvalidCase(f"{value} does not fit {dtype}")
    return round(value)


class Quant(Struct, frozen=True, forbid_unknown_fields=True):
    """Real value = scale × (code − zero_point)."""

    scale: float
    zero_point: int

    def __post_init__(self) -> None:
        if not 2.0**-126 <= self.scale <= FINITE_RANGE["float32"][1]:
            raise InvalidCase(f"scale must be a positive, normal float32, not {self.scale}")
        structs.force_setattr(self, "scale", float(np.float32(self.scale)))


class TensorType(Struct, frozen=True):
    dtype: DType
    shape: Shape
    quant: Quant | None = None

    def __post_init__(self) -> None:
        if self.dtype not in NUMPY_DTYPE:
            raise InvalidCase(unknown("dtype", self.dtype, DTYPES))
        check_shape(self.shape)
        if self.quant is None:
            if self.dtype in QUANTIZED:
                raise InvalidCase(f"{self.dtype} needs a quant with scale and zero_point")
        elif self.dtype not in QUANTIZED:
            raise InvalidCase(f"{self.dtype} takes no quant")
        elif not FINITE_RANGE[self.dtype][0] <= self.quant.zero_point <= FINITE_RANGE[self.dtype][1]:
            raise InvalidCase(f"zero_point {self.quant.zero_point} does not fit {self.dtype}")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def with_shape(self, shape: Shape) -> "TensorType":
        return TensorType(self.dtype, shape, self.quant)


@lru_cache(2**12)
def check_shape(shape: Shape) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidCase(f"rank {len(shape)} is past the limit of {MAX_RANK}")
    if shape and min(shape) < 1:
        raise InvalidCase(f"shape {list(shape)} has an extent below 1")
    if math.prod(shape) > MAX_TENSOR_ELEMENTS:
        raise InvalidCase(f"shape {list(shape)} is past the limit of {MAX_TENSOR_ELEMENTS:,} elements")


class Tensor:
    """A read-only array with its type. Tensors are equal when their types and bits are."""

    __slots__ = ("array", "type")

    def __init__(self, array: Array, quant: Quant | None = None) -> None:
        self.type = TensorType(dtype_name(array), array.shape, quant)  # type: ignore[arg-type]
        self.array: Array = np.asarray(array).view()
        self.array.flags.writeable = False

    @classmethod
    def of(cls, values: ArrayLike, dtype: DType = "float32", quant: Quant | None = None) -> Self:
        return cls(np.array(values, NUMPY_DTYPE[dtype]), quant)

    def offsets(self) -> Array:
        """Its values as flat float64; for codes, their distance from the zero point."""
        with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
            numbers = np.asarray(self.array, np.float64).ravel()
            return numbers - self.type.quant.zero_point if self.type.quant else numbers

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Tensor)
            and self.type == other.type
            and self.array.tobytes() == other.array.tobytes()
        )

    def __hash__(self) -> int:
        return hash(self.type)

    def __repr__(self) -> str:
        return f"Tensor({self.array!r}, {self.type.quant!r})"
