"""Kernels compile on first use, and are kept in the user's cache folder."""

import ctypes
import hashlib
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from msgspec import Struct
from numba import types
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

if sys.platform == "linux":
    # Where the processor cannot convert float16 (x86 without F16C), LLVM calls this library to do it.
    ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)


class Compiled(Struct):
    function: Callable[..., None]
    address: int
    owner: Any  # keeps the machine code alive


@cache
def cache_folder() -> Path:
    """Numba would not notice a changed helper in another file, so the folder is named for all the sources."""
    machine = cpu_target.target_context.codegen().magic_tuple()
    digest = hashlib.sha256(repr((numba.__version__, machine)).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return user_cache_path("graphparity") / "kernels" / digest.hexdigest()[:16]


def compile_function(function: Callable[..., None], name: str, *arguments: Any) -> Compiled:
    # One folder each: two processes that add to one index of Numba's at once can swap their entries.
    folder, default = cache_folder() / name, numba.config.CACHE_DIR
    try:
        folder.mkdir(parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        compiled = _cfunc(function, *arguments, cache=True)
    except (OSError, EOFError, UnpicklingError):
        # A full disk or a damaged entry costs time, and nothing else.
        shutil.rmtree(folder, ignore_errors=True)
        compiled = _cfunc(function, *arguments)
    finally:
        numba.config.CACHE_DIR = default
    # Undeclared arguments are converted sooner. Each must be `bytes` or a ctypes pointer, never an `int`.
    return Compiled(ctypes.CFUNCTYPE(None)(compiled.address), compiled.address, compiled)


def compile_kernel(kernel: Callable[[Any], None], name: str, argument: Any) -> Compiled:
    return compile_function(kernel, name, types.CPointer(argument))


def assembly(kernel: Callable[[Any], None], argument: Any) -> str:
    """Compiled afresh, since the cache holds only machine code."""
    return str(_cfunc(kernel, types.CPointer(argument))._library.get_asm_str())


def _cfunc(function: Callable[..., None], *arguments: Any, **options: Any) -> Any:
    return numba.cfunc(types.void(*arguments), error_model="numpy", **options)(function)
