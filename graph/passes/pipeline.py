"""The order of the passes, and the checks that follow each one."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from ..case import Graph
from ..text import type_text
from .add_broadcast_reshapes import add_broadcast_reshapes
from .cancel_inverse_transposes import cancel_inverse_transposes
from .delete_broadcast_to import delete_broadcast_to
from .fold_dequantize_into_constant import fold_dequantize_into_constant
from .fold_pad_into_conv import fold_pad_into_conv
from .fold_pad_into_pool import fold_pad_into_pool
from .fold_transpose_into_constant import fold_transpose_into_constant
from .max_min_into_clamp import max_min_into_clamp
from .merge_reshapes import merge_reshapes
from .move_transposes_up import move_transposes_up
from .squash_equal_siblings import squash_equal_siblings
from .transpose_as_reshape import transpose_as_reshape

# A pass goes by its `__name__`, and returns the very graph it was given when it does not fire.
Pass = Callable[[Graph], Graph]

PASSES: tuple[Pass, ...] = (
    max_min_into_clamp,
    delete_broadcast_to,
    add_broadcast_reshapes,
    fold_dequantize_into_constant,
    cancel_inverse_transposes,
    move_transposes_up,
    cancel_inverse_transposes,  # those that have just met
    fold_transpose_into_constant,
    transpose_as_reshape,
    squash_equal_siblings,
    merge_reshapes,
    fold_pad_into_conv,
    fold_pad_into_pool,
)


class Rewrite(NamedTuple):
    """One firing of a pass."""

    name: str
    before: Graph
    after: Graph


class PassError(Exception):
    """A pass raised, or broke the graph's interface. `after` is None if it gave no graph."""

    def __init__(self, name: str, before: Graph, after: Graph | None, message: str) -> None:
        super().__init__(name, before, after, message)
        self.name, self.before, self.after, self.message = name, before, after, message

    def __str__(self) -> str:
        return f"pass {self.name} {self.message}"


def optimize(graph: Graph, passes: Iterable[Pass] = PASSES, ops: Collection[str] | None = None) -> Graph:
    for rewrite in rewrites(graph, passes, ops):
        graph = rewrite.after
    return graph


def rewrites(
    graph: Graph, passes: Iterable[Pass] = PASSES, ops: Collection[str] | None = None
) -> Iterator[Rewrite]:
    """Each pass that fires, in order. One whose result holds an op outside `ops` is skipped."""
    for rule in passes:
        try:
            after: object = rule(graph)
        except Exception as error:
            raise PassError(
                pass_name(rule), graph, None, f"raised {type(error).__name__}: {error}"
            ) from error
        if after is graph:
            continue
        if not isinstance(after, Graph):
            raise PassError(pass_name(rule), graph, None, f"returned {type(after).__name__}, not a Graph")
        if change := _interface_change(graph, after):
            raise PassError(pass_name(rule), graph, after, change)
        if ops is None or all(node.op in ops for node in after.nodes):
            yield Rewrite(pass_name(rule), graph, after)
            graph = after


def pass_name(rule: Pass) -> str:
    return getattr(rule, "__name__", type(rule).__name__)


def _interface_change(before: Graph, after: Graph) -> str | None:
    if list(before.inputs.items()) != list(after.inputs.items()):
        return "changed the graph's inputs"
    if len(before.outputs) != len(after.outputs):
        return f"left {len(after.outputs)} output(s) in place of {len(before.outputs)}"
    for old, new in zip(before.outputs, after.outputs, strict=True):
        was, now = before.types[old], after.types[new]
        if was != now:
            return f"changed output {old!r} from {type_text(was)} to {type_text(now)}"
    return None
