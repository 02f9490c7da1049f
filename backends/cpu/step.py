"""A configured kernel. When it runs, it gets its tensors' memory and the part of the window to cover."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from struct import Struct, pack
from typing import Any

import msgspec

from ...graph.ops import Layout
from ...graph.tensor import Quant, Shape
from ...graph.windows import Window
from .compiler import Compiled, compile_kernel
from .simd.staging import numba_type
from .simd.views import Codec, View
from .tensor import Tensor

MAX_DIMENSIONS = 7  # im2col has one more than a tensor may
_pack_address, _pack_coding = Struct("q").pack, Struct("qdd").pack
# For each number of strides. Those that are absent are 0.
_PACK_STRIDES = [Struct(f"{n}q{8 * (MAX_DIMENSIONS - n)}x").pack for n in range(MAX_DIMENSIONS + 1)]
pack_range = Struct("qq").pack  # one dimension of a window
_compiled: dict[Hashable, Compiled] = {}


def pack_window(window: Window) -> bytes:
    return b"".join([pack_range(start, end) for start, end, _ in window.dimensions])


def strides_along(axes: str, layout: Layout, strides: Shape) -> Shape:
    """For each letter, the stride of that axis, or 0 if the layout has none."""
    return tuple([strides[layout.index(axis)] if axis in layout else 0 for axis in axes])


@lru_cache(1024)
def _packed_along(axes: str, layout: Layout, strides: Shape) -> bytes:
    return _PACK_STRIDES[len(axes)](*strides_along(axes, layout, strides))


class Operand(msgspec.Struct, gc=False):
    """What becomes a `View`. The strides follow the kernel's dimensions, fastest first.

    Given as letters, such as "CN", they are the tensor's own along those axes, and are read at run.
    """

    tensor: Tensor
    codec: Codec
    strides: Sequence[int] | str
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
        layout: Layout | None = None,
    ) -> None:
        self.kernel, self.operands, self.parameters, self.variant = kernel, operands, parameters, variant
        self.destination = operands[0].tensor
        self.layout = layout  # the label as it was at configure; the tensors' own may have changed by the run
        self.extents, self.reads = extents, math.prod(extents) * cost  # an iteration reads `cost` elements
        self._views, key = [], [kernel, variant]
        for operand in operands:
            tensor, strides, quant = operand.tensor, operand.strides, operand.quant
            flip = 0x80 if tensor.dtype == "int8" else 0
            zero, scale = (quant.zero_point + flip, quant.scale) if quant else (flip, 1)
            rest, axes = _pack_coding(flip, zero, scale), strides if isinstance(strides, str) else ""
            rest += b"" if axes else _PACK_STRIDES[len(strides)](*strides)
            self._views.append((tensor, operand.offset * tensor.itemsize, rest, axes))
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
        for tensor, offset, rest, axes in self._views:
            views += _pack_address(tensor.address + offset) + rest
            if axes:
                views += _packed_along(axes, self.layout, tensor.strides)
        return views + self._parameters

    def run(self, windows: Sequence[bytes]) -> None:
        function, rest = (self._compiled or self.compiled()).function, self.after_window()
        for window in windows:
            function(window + rest)
