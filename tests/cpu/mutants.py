"""One small change to the real source of each part that comes from the Arm libraries."""

import inspect
import textwrap
from types import CodeType

from graphparity.backends.cpu.backend import CpuBackend
from graphparity.backends.cpu.operators.convolution import weights_reshape
from graphparity.backends.cpu.step import Step
from graphparity.graph.passes.add_broadcast_reshapes import add_broadcast_reshapes
from graphparity.graph.passes.merge_reshapes import merge_reshapes
from graphparity.graph.windows import Window

MUTATIONS = {
    # A chain vanishes if it ends at the rank that it began with.
    "merging": (merge_reshapes, "shape == last.shape", "rank == len(last.shape)"),
    # The 1s go at the wrong end.
    "broadcast": (
        add_broadcast_reshapes,
        "(1,) * (rank - operand.rank) + operand.shape",
        "operand.shape + (1,) * (rank - operand.rank)",
    ),
    # Every group gets the first one's bias.
    "weights": (weights_reshape, "(filters * bias.strides[0], *bias.strides)", "(0, *bias.strides)"),
    # The label is read at run.
    "layout": (Step.after_window, "self.layout,", "tensor.layout,"),
    # What is left of a row stands for the rows below it too.
    "iterator": (Window.visit, " if covered == pitch else 1", " or 1"),
}


def mutated(name):
    """The function, and the code that it has with the mutation."""
    function, old, new = MUTATIONS[name]
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(old) == 1, f"{function.__name__} has changed, and needs another mutation"
    module = compile(source.replace(old, new), f"<{name}>", "exec")
    (code,) = (x for x in module.co_consts if isinstance(x, CodeType) and x.co_name == function.__name__)
    return function, code


class LayoutReadAtRun(CpuBackend):
    """It writes outside its tensors, so it needs a process of its own."""

    def __init__(self):
        super().__init__()
        function, function.__code__ = mutated("layout")
