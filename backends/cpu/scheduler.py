"""Runs steps: whole, in parts, or in parts on several threads."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from llvmlite import ir
from numba import prange, types

from ...graph.errors import UsageError
from ...graph.tensor import Shape
from ...graph.windows import Window
from .compiler import Compiled, compile_function
from .simd.staging import staged
from .step import Step, pack_window

MIN_READS_FOR_THREADS = 2**16  # less work than this is done before another thread has started


class Scheduler:
    def __init__(self, threads: int = 1, poison: bool = True) -> None:
        if threads < 1:
            raise UsageError(f"needs at least one thread, not {threads}")
        self.threads, self.poison = threads, poison

    def run(self, steps: Sequence[Step], parts: int = 1) -> None:
        """Run each step as this many partial windows, once its destination has memory."""
        for step in steps:
            if step.destination.array is None:
                step.destination.allocate(self.poison)
            if self.threads > 1 and math.prod(step.extents) * step.cost >= MIN_READS_FOR_THREADS:
                arguments = step.arguments(split(step.extents, max(parts, self.threads)))
                kernel, size = step.compiled().address, len(arguments[0])
                _launcher().function(kernel, b"".join(arguments), size, len(arguments), self.threads)
            else:
                step.run(split(step.extents, parts))


@lru_cache(1024)
def split(extents: Shape, parts: int) -> list[bytes]:
    """Along the outermost dimension that shares out evenly, or else the longest. No part is empty."""
    window = Window.over(extents)
    if parts == 1:
        return [pack_window(window)]
    even = [index for index, extent in enumerate(extents) if extent % parts == 0 or extent >= 8 * parts]
    index = even[-1] if even else extents.index(max(extents))
    parts = min(parts, extents[index])
    return [pack_window(window.split(index, part, parts)) for part in range(parts)]


@staged
def _invoke(kernel: Any, call: Any) -> None:
    builder, pointer = kernel.builder, ir.IntType(8).as_pointer()
    function = builder.inttoptr(kernel.ir, ir.FunctionType(ir.VoidType(), [pointer]).as_pointer())
    builder.call(function, [builder.inttoptr(call.ir, pointer)])


def _launch(kernel: int, calls: int, call_size: int, parts: int, threads: int) -> None:
    for thread in prange(threads):
        for part in range(thread, parts, threads):
            _invoke(kernel, calls + part * call_size)


@cache
def _launcher() -> Compiled:
    """Numba's threads start in microseconds, which Python's do not."""
    return compile_function(_launch, "launch", *[types.intp] * 5, parallel=True)
