"""A configured kernel: all is fixed but the tensors' addresses and the part of the window to run."""

from collections.abc import Callable, Hashable, Sequence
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
_pack_range = Struct("qq").pack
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
        self.extents, self.cost = extents, cost  # of the window, and the elements that an iteration reads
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

    def arguments(self, windows: Sequence[bytes]) -> list[bytes]:
        """What the kernel's pointer points to, for each of these parts of the window."""
        shared = b""
        for tensor, offset, rest in self._views:
            shared += _pack_address(tensor.address + offset) + rest
        shared += self._parameters
        return [window + shared for window in windows]

    def run(self, windows: Sequence[bytes]) -> None:
        function = self.compiled().function
        for argument in self.arguments(windows):
            function(argument)


def pack_window(window: Window) -> bytes:
    return b"".join([_pack_range(start, end) for start, end, _ in window.dimensions])
