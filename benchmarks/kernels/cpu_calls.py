"""The `cpu` backend's call: an operator configured once, which allocates and runs each time."""

from collections.abc import Callable, Iterator

from graphparity.backends.cpu.operators import configure, tensors_of
from graphparity.backends.cpu.scheduler import Scheduler
from graphparity.graph.tensor import Array

from .workloads import Workload


def calls(workload: Workload, arrays: list[Array], threads: int) -> Iterator[Callable[[], Array]]:
    result, *sources = tensors_of(workload.node, arrays, workload.graph.types)
    steps, scheduler = configure(workload.node, result, *sources), Scheduler(threads, poison=False)
    workspace = {step.destination for step in steps} - {result}

    def run() -> Array:
        scheduler.run(steps)
        for tensor in workspace:
            tensor.take()
        return result.take()

    yield run


def to_numpy(result: Array) -> Array:
    return result
