"""The `cpu` backend."""

import numba

from ...graph.case import Case
from ...graph.ops import OPS, Layout, Node, Sliding
from ...graph.tensor import Array
from ..base import Backend
from .operators import configure, tensors_of
from .scheduler import Scheduler
from .support import support

OTHER_LAYOUT: dict[Layout, Layout] = {"NCW": "NWC", "NCHW": "NHWC", "NCDHW": "NDHWC"}
OTHER_LAYOUT |= {last: first for first, last in OTHER_LAYOUT.items()}


class CpuBackend(Backend):
    name = "cpu"
    version = f"numba {numba.__version__}"
    hints = ("memory", "window_parts", "mixed_layout:pool", "mixed_layout:max_pool_indices")

    def __init__(self, threads: int = 1) -> None:
        self.scheduler = Scheduler(threads)
        self.ops = [op for op in OPS if support(op, OPS[op].dtypes(op)[0]) != "unsupported"]

    def run_node(self, node: Node, operands: list[Array], case: Case) -> Array:
        tensors = tensors_of(node, operands, case.graph.types)
        steps = configure(node, *tensors)
        if case.hints.mixed_layout and isinstance(node, Sliding):
            for tensor in tensors:
                tensor.layout = OTHER_LAYOUT[tensor.layout]
        self.scheduler.run(steps, case.hints.window_parts)
        return tensors[0].take()
