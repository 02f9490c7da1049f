"""A configured kernel: all is fixed but the tensors' addresses and the part of the window to run."""

import math
from collections.abc import Callable, Hashable, Sequence
from struct import Struct, pack
from typing import Any

import msgspec

from ...graph.tensor import Quant, Shape
from .compiler import Compiled, compile_kernel
from .simd.staging import numba_type
from .simd.views import Codec, View
from .tensor import Tensor

MAX_DIMENSIONS = 7  # im2col has one more than a tensor may
_pack_address = Struct("q").pack
# For each number of strides. Those that are absent are 0.
_PACK_REST_OF_VIEW = [Struct(f"qdd{n}q{8 * (MAX_DIMENSIONS - n)}x").pack for n in range(MAX_DIMENSIONS + 1)]
pack_range = Struct("qq").pack  # one dimension of a window
_compiled: dict[Hashable, Compiled] = {}


class Operand(msgspec.Struct, gc=False):
    """What becomes a `View`. The strides follow the kernel's dimensions, fastest first."""

    tensor: Tensor
    codec: Codec
    strides: Sequence[int]
    offset: int = 0
    quant: Quant | None = None


class Step:
    """A kernel is a function of one pointer, to (window, views, parameters, variant).

    The window is a (start, end) for each dimension, the first view is the destination, and the parameters
    are tuples of integers. The kernel is compiled for each variant and each choice of codecs.
    """

    def __init__(
        self,
        kernel: Callable[[Any], None],
        extents: Shape,
        operands: Sequence[Operand],
        parameters: tuple[tuple[int, ...], ...],
        variant: str = "",
        cost: int = 1,
    ) -> None:
        self.kernel, self.operands, self.parameters, self.variant = kernel, operands, parameters, variant
        self.destination = operands[0].tensor
        self.extents, self.reads = extents, math.prod(extents) * cost  # an iteration reads `cost` elements
        self._views, key = [], [kernel, variant]
        for operand in operands:
            tensor, strides, quant = operand.tensor, operand.strides, operand.quant
            flip = 0x80 if tensor.dtype == "int8" else 0
            zero, scale = (quant.zero_point + flip, quant.scale) if quant else (flip, 1)
            rest = _PACK_REST_OF_VIEW[len(strides)](flip, zero, scale, *strides)
            self._views.append((tensor, operand.offset * tensor.itemsize, rest))
            key.append(operand.codec)
        numbers = sum(parameters, ())
        self._parameters = pack(f"{len(numbers)}q", *numbers)
        self._key = tuple(key)
        self._compiled = _compiled.get(self._key)

    @property
    def name(self) -> str:
        destination, source = (operand.codec for operand in self.operands[:2])
        parts = [self.kernel.__name__, self.variant, source, *[destination] * (destination != source)]
        return ".".join([str(part) for part in parts if part])

    @property
    def argument_type(self) -> Any:
        views = [
            View._make((0, 0, 0.0, 0.0, (0,) * MAX_DIMENSIONS, operand.codec)) for operand in self.operands
        ]
        return numba_type((((0, 0),) * len(self.extents), (*views,), self.parameters, self.variant))

    def compiled(self) -> Compiled:
        if self._compiled is None:
            found = _compiled.get(self._key) or compile_kernel(self.kernel, self.name, self.argument_type)
            self._compiled = _compiled[self._key] = found
        return self._compiled

    def after_window(self) -> bytes:
        """The rest of what the kernel's pointer points to."""
        views = b""
        for tensor, offset, rest in self._views:
            views += _pack_address(tensor.address + offset) + rest
        return views + self._parameters

    def run(self, windows: Sequence[bytes]) -> None:
        function, rest = (self._compiled or self.compiled()).function, self.after_window()
        for window in windows:
            function(window + rest)
