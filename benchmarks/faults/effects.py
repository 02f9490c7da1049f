"""What faults in native code do."""

import resource
import signal
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphparity.graph.tensor import Array


def crash(how: signal.Signals = signal.SIGSEGV) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a benchmark crashes hundreds of times
    signal.raise_signal(how)


def unwritten(result: Array, where: Any) -> Array:
    """A result with part of it left as the allocator gave it."""
    result = result.copy()
    result[where] = 0
    return result


def reread(buffer: Array, shape: tuple[int, ...]) -> Array:
    """A buffer read as a dense tensor of some shape, with zeros past its end."""
    result = np.zeros(shape, buffer.dtype)
    count = min(buffer.size, result.size)
    result.reshape(-1)[:count] = buffer.reshape(-1)[:count]
    return result


def restrided(x: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """The memory under a view, walked with other strides. They must not lead out of its buffer."""
    return as_strided(x.view(f"u{x.itemsize}"), shape, strides).view(x.dtype)  # as_strided knows no bfloat16
