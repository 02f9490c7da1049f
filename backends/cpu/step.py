"""A configured kernel: all is fixed but the tensors' addresses and the part of the window to run."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from struct import Struct, pack
from typing import Any, NamedTuple

from ...graph.tensor import NUMPY_DTYPE, Quant, Shape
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

    def packed(self) -> bytes:
        tensor, _, strides, _, quant = self
        flip = -128 if tensor.dtype == "uint8" else 0
        zero, scale = (quant.zero_point + flip, quant.scale) if quant else (flip, 1)
        return _pack_rest_of_view(flip, zero, scale, *strides, *_NO_STRIDES[len(strides) :])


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
        variant: Hashable = "",
        cost: int = 1,
    ) -> None:
        self.kernel, self.operands, self.parameters, self.variant = kernel, operands, parameters, variant
        self.window = _window_over(extents)
        self.cost = cost  # roughly how many elements one iteration reads
        self._key = (kernel, variant, *[operand.codec for operand in operands])
        self._views = [
            (o.tensor, o.offset * NUMPY_DTYPE[o.tensor.dtype].itemsize, o.packed()) for o in operands
        ]
        numbers = sum(parameters, ())
        self._parameters = pack(f"{len(numbers)}q", *numbers)

    @property
    def name(self) -> str:
        destination, source = (operand.codec for operand in self.operands[:2])
        parts = [self.kernel.__name__, getattr(self.variant, "__name__", self.variant), source]
        return ".".join([str(part) for part in parts + [destination] * (destination != source) if part])

    @property
    def argument_type(self) -> Any:
        views = [View(0, 0, 0.0, 0.0, _NO_STRIDES, operand.codec) for operand in self.operands]
        return numba_type((((0, 0),) * len(self.window.dimensions), (*views,), self.parameters, self.variant))

    def compiled(self) -> Compiled:
        if self._key not in _compiled:
            _compiled[self._key] = compile_kernel(self.kernel, self.name, self.argument_type)
        return _compiled[self._key]

    def calls(self, windows: Sequence[Window]) -> list[bytes]:
        """The kernel's argument for each of these parts of the window."""
        views = [_pack_address(tensor.address + offset) + rest for tensor, offset, rest in self._views]
        shared = b"".join(views) + self._parameters
        return [_packed(window) + shared for window in windows]

    def run(self, *windows: Window) -> None:
        function = self.compiled().function
        for call in self.calls(windows):
            function(call)


_window_over = lru_cache(4096)(Window.over)


@lru_cache(4096)
def _packed(window: Window) -> bytes:
    return b"".join([pack("qq", start, end) for start, end, _ in window.dimensions])
