"""A configured kernel: all is fixed but the tensors' addresses and the part of the window to run."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from struct import Struct, pack
from typing import Any, NamedTuple

from ...graph.tensor import Quant, Shape
from ...graph.windows import Window
from .compiler import Compiled, compile_kernel
from .simd.staging import numba_type
from .simd.views import Codec, View
from .tensor import Tensor

MAX_DIMENSIONS = 7  # im2col has one more than a tensor may
_NO_STRIDES = (0,) * MAX_DIMENSIONS
_pack_address = Struct("q").pack
_pack_rest_of_view = Struct(f"qdd{MAX_DIMENSIONS}q").pack
_compiled: dict[Hashable, Compiled] = {}


class Operand(NamedTuple):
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
        self.window, self._whole_window = _window_over(extents)
        self.extents, self.cost = extents, cost  # cost: roughly how many elements one iteration reads
        self._views, key = [], [kernel, variant]
        for tensor, codec, strides, offset, quant in operands:
            flip = 0x80 if tensor.dtype == "int8" else 0
            zero, scale = (quant.zero_point + flip, quant.scale) if quant else (flip, 1)
            rest = _pack_rest_of_view(flip, zero, scale, *strides, *_NO_STRIDES[len(strides) :])
            self._views.append((tensor, offset * tensor.itemsize, rest))
            key.append(codec)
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
        views = [View._make((0, 0, 0.0, 0.0, _NO_STRIDES, operand.codec)) for operand in self.operands]
        return numba_type((((0, 0),) * len(self.extents), (*views,), self.parameters, self.variant))

    def compiled(self) -> Compiled:
        if self._compiled is None:
            found = _compiled.get(self._key) or compile_kernel(self.kernel, self.name, self.argument_type)
            self._compiled = _compiled[self._key] = found
        return self._compiled

    def argument(self, window: Window | None = None) -> bytes:
        """What the kernel's pointer points to, for a part of the window or all of it."""
        argument = self._whole_window if window is None else _packed(window)
        for tensor, offset, rest in self._views:
            argument += _pack_address(tensor.address + offset) + rest
        return argument + self._parameters

    def run(self, window: Window | None = None) -> None:
        self.compiled().function(self.argument(window))


@lru_cache(4096)
def _window_over(extents: Shape) -> tuple[Window, bytes]:
    window = Window.over(extents)
    return window, _packed(window)


@lru_cache(4096)
def _packed(window: Window) -> bytes:
    return b"".join([pack("qq", start, end) for start, end, _ in window.dimensions])
