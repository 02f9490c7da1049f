"""Threads that share the parts of a window, as the Compute Library's do: each takes the next that is left.

The caller takes parts too, so it never waits for a helper to wake. `prange` waits for every thread, and takes
4 µs to do so, in which a kernel could have written 150 kB.
"""

from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64
from functools import cache
from struct import Struct
from threading import Lock
from typing import Any

from llvmlite import ir
from numba import types

from .compiler import compile_function
from .simd.staging import staged
from .simd.values import Value

PATIENCE = 2**21  # the times that a helper looks for a part before it goes to sleep: about a millisecond
WORD = 8
UNCLAIMED, UNFINISHED, JOB = 0, WORD, 2 * WORD  # the board, which the threads share
KERNEL, PARTS, CALL_SIZE, CALLS = range(0, 4 * WORD, WORD)  # a job
_pack_job = Struct("qqq").pack


class Team:
    def __init__(self, helpers: int) -> None:
        self._board, self._in_use = (c_int64 * 3)(), Lock()
        self._lead = compile_function(_lead, "lead", types.int64, types.int64)
        self._help = compile_function(_help, "help", types.int64)
        self._pool, self._asleep = ThreadPoolExecutor(helpers), [None] * helpers

    def run(self, kernel: int, calls: bytes, parts: int) -> None:
        """Call the kernel once for each of the equal parts of `calls`."""
        with self._in_use:
            while self._asleep:
                self._asleep.pop()
                self._pool.submit(self._help_until_idle)
            self._lead.function(self._board, _pack_job(kernel, parts, len(calls) // parts) + calls)

    def _help_until_idle(self) -> None:
        self._help.function(self._board)
        self._asleep.append(None)


team_with = cache(Team)  # one for all schedulers, whose helpers would otherwise compete for the cores


def _pointer(address: Value) -> Any:
    return address.builder.inttoptr(address.ir, address.ir.type.as_pointer())


@staged
def _read(address: Any) -> Any:
    return address.emit("load_atomic", _pointer(address), "acquire", WORD)


@staged
def _write(address: Any, value: Any) -> None:
    address.builder.store_atomic(value.ir, _pointer(address), "release", WORD)


@staged
def _count_down(address: Any) -> Any:
    return address.emit("atomic_rmw", "sub", _pointer(address), address.like(1).ir, "acq_rel") - 1


@staged
def _do_part(board: Any, part: Any) -> None:
    """The job cannot change while a part that was claimed is unfinished."""
    builder, job = board.builder, _read(board + JOB)
    call = _pointer(job + CALLS + part * _read(job + CALL_SIZE))
    kernel = ir.FunctionType(ir.VoidType(), [call.type]).as_pointer()
    builder.call(builder.inttoptr(_read(job + KERNEL).ir, kernel), [call])
    _count_down(board + UNFINISHED)


def _lead(board: int, job: int) -> None:
    parts = _read(job + PARTS)
    _write(board + JOB, job)
    _write(board + UNFINISHED, parts)
    part = parts - 1  # the same one each time, whose data may still be in this core's cache
    _write(board + UNCLAIMED, part)
    while part >= 0:
        _do_part(board, part)
        part = _count_down(board + UNCLAIMED)
    while _read(board + UNFINISHED):
        pass


def _help(board: int) -> None:
    idle = 0
    while idle < PATIENCE:
        part = _count_down(board + UNCLAIMED) if _read(board + UNCLAIMED) > 0 else -1
        if part >= 0:
            _do_part(board, part)
        idle = 0 if part >= 0 else idle + 1
