"""Times each contender in a process of its own, so that no idle thread pool spins beside another."""

import math
import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

from graphparity.backends.cpu.tensor import Tensor
from graphparity.graph.tensor import Array, dtype_name

from .workloads import CONVOLUTION, Workload

# The module with its calls, and its environment. TensorFlow's oneDNN kernels are faster for some ops only.
CONTENDERS: dict[str, tuple[str, dict[str, str]]] = {
    "cpu": ("cpu_calls", {}),
    "copy": ("copy_calls", {}),
    "PyTorch": ("torch_calls", {}),
    "TensorFlow": ("tensorflow_calls", {"TF_ENABLE_ONEDNN_OPTS": "0"}),
    "TensorFlow with oneDNN": ("tensorflow_calls", {"TF_ENABLE_ONEDNN_OPTS": "1"}),
}
ROUNDS = 3  # over all the workloads, so that one bad moment of the machine spoils no figure
SAMPLES = 509


class Timing(NamedTuple):
    seconds: float
    sample: Array  # evenly spread elements of the result, to check that all contenders did the same work


def time_apart(contender: str, workloads: list[Workload], threads: int, budget: float) -> list[Timing | None]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_time_all, contender, workloads, threads, budget).result()


def _time_all(contender: str, workloads: list[Workload], threads: int, budget: float) -> list[Timing | None]:
    name, environment = CONTENDERS[contender]
    os.environ.update(environment, OMP_NUM_THREADS=str(threads), TF_CPP_MIN_LOG_LEVEL="3")
    warnings.simplefilter("ignore")
    library = import_module(f"{__package__}.{name}")
    # The allocator gives large blocks back to the system until it has seen a larger one freed.
    np.empty(30 << 20, np.uint8)

    chosen: list[Callable[[], Any] | None] = []
    for workload in workloads:
        if workload.group == CONVOLUTION and "oneDNN" in contender:
            chosen.append(None)  # these take seconds each, and PyTorch's convolutions are oneDNN's too
            continue
        calls = library.calls(workload, [_aligned(array) for array in workload.arrays()], threads)
        trials = [(_best(call, budget / 10), call) for call in calls if _works(call) or contender == "cpu"]
        chosen.append(min(trials, key=lambda trial: trial[0])[1] if trials else None)
    rounds = [[_best(call, budget / ROUNDS) if call else math.inf for call in chosen] for _ in range(ROUNDS)]
    return [
        Timing(min(seconds), _sample(library.to_numpy(call()))) if call else None
        for call, *seconds in zip(chosen, *rounds, strict=True)
    ]


def _aligned(array: Array) -> Array:
    """Every library gets its inputs on a cache line, as the frameworks' own allocators give them."""
    tensor = Tensor(dtype_name(array), array.shape)  # type: ignore[arg-type]
    tensor.allocate(poison=False)[...] = array
    return tensor.take()


def _works(call: Callable[[], Any]) -> bool:
    """A framework has no kernel for some dtypes and layouts, and says so only when called."""
    try:
        call()
    except Exception:
        return False
    return True


def _best(call: Callable[[], Any], budget: float) -> float:
    best, stop, runs = math.inf, time.perf_counter() + budget, 0
    while (start := time.perf_counter()) < stop or runs < 2:
        call()
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return best


def _sample(result: Array) -> Array:
    return result.ravel()[np.linspace(0, result.size - 1, SAMPLES).astype(int)].astype(np.float64)
