"""What an op's `reference` works with. The ops cannot import this package, so it is handed to them."""

from collections.abc import Callable, Sequence

import numpy as np

from ..ops import Conv2d, MaxPoolIndices, Pool
from ..tensor import Array, DType, Shape, TensorType
from . import elementwise, intervals, movement, pooling, precision, products, ranges
from .convolution import conv2d
from .ranges import Range
from .sums import Accumulator
from .traits import Traits


class Intervals:
    """Functions on ranges, for one node. While they are in use, infinities and NaN raise no warning."""

    __slots__ = ("dtype", "result", "traits", "types")

    def __init__(self, types: list[TensorType], result: TensorType, dtype: DType, traits: Traits) -> None:
        self.types, self.result, self.traits = types, result, traits
        self.dtype = dtype  # what the node computes in: float32, if it is quantized

    # These are exact.

    between = staticmethod(ranges.make)
    union = staticmethod(ranges.union)
    compare = staticmethod(intervals.compare)
    joined = staticmethod(movement.joined)
    nan_mask = staticmethod(movement.nan_mask)

    def exactly(self, array: Array) -> Range:
        return self.flushed(Range.exactly(array, signed=True))

    def embedded(self, x: Range, offsets: Shape, fill: float) -> Range:
        """x placed in a tensor of the result's shape."""
        return self.flushed(movement.embedded(x, offsets, self.result.shape, fill))

    def clamped(self, x: Range, least: float, greatest: float) -> Range:
        return self.flushed(elementwise.clamp(x, least, greatest, self.traits))

    def indices(self, node: MaxPoolIndices, x: Range) -> Range:
        return pooling.indices(node, node.axes(*self.types), x, self.traits)

    # These allow for the backend's traits.

    def flushed(self, x: Range) -> Range:
        return precision.flushed(x, self.result.dtype, self.traits)

    def picked(self, chosen: Range, *operands: Range) -> Range:
        """For a result that was chosen among the operands by comparing them."""
        return precision.tied_with_zero(chosen, list(operands), self.result.dtype, self.traits)

    @property
    def stored_format(self) -> precision.Format:
        return precision.FORMATS[self.dtype]

    @property
    def working_format(self) -> precision.Format:
        """The precision of the steps inside a kernel."""
        return self.stored_format if "half_accumulate" in self.traits else precision.FLOAT32

    def accumulator(self, terms: int) -> Accumulator:
        return Accumulator.of(terms, self.dtype, self.traits)

    # These round their result to the dtype.

    def stored(self, x: Range) -> Range:
        return precision.stored(x, self.dtype, self.traits)

    def binary(self, op: str, a: Range, b: Range) -> Range:
        return elementwise.binary(op, a, b, self.dtype, self.traits)

    def rising(self, function: Callable[[Array], Array], x: Range) -> Range:
        """A function that never falls, computed to within a few ulp."""
        low, high = function(x.low), function(x.high)
        exact = ranges.make(*intervals.mend_bounds(low, high), x.nan, np.isnan(low), np.isnan(high))
        return self.stored(precision.within_few_ulp(exact, self.dtype))

    def matmul(self, a: Range, b: Range, bias: Range | None = None) -> Range:
        return self.stored(products.matmul(a, b, bias, self.dtype, self.traits))

    def pooled(self, node: Pool, x: Range) -> Range:
        return pooling.pool(node, node.axes(*self.types), x, self.dtype, self.traits)

    def convolved(self, node: Conv2d, operands: Sequence[Range]) -> Range:
        return conv2d(node, node.axes(*self.types), list(operands), self.dtype, self.traits)
