"""The facts about a case as a whole."""

import math

import numpy as np

from ..case import Case
from ..ops import Broadcasting, BroadcastTo, Constant, Fact, Pad, Transpose
from ..tensor import Array, Tensor

ORDINARY_MAGNITUDE = 64  # the reducer's plainest values stay below this

INFINITE_EXPONENT = 128  # no finite value of any dtype reaches 2^128


def _leaves(case: Case) -> list[Tensor]:
    constants = [node.value for node in case.graph.nodes if isinstance(node, Constant)]
    return [leaf for leaf in (*case.tensors().values(), *constants) if leaf.type.dtype != "bool"]


def _numbers(case: Case) -> Array:
    """Every given value, with a code as its distance from the zero point."""
    fills = [x.value for x in case.graph.nodes if isinstance(x, Pad) and not math.isfinite(x.value)]
    return np.concatenate([fills, *[leaf.offsets() for leaf in _leaves(case)]])


def _finite(case: Case) -> Array:
    numbers = _numbers(case)
    return np.asarray(numbers[np.isfinite(numbers)])


def _special(case: Case) -> list[str]:
    numbers = _numbers(case)
    return [str(value) for value in np.unique(numbers[~np.isfinite(numbers)])]


def _has_negative(case: Case) -> bool:
    codes = [leaf.array for leaf in _leaves(case) if leaf.type.quant]
    return any((array < 0).any() for array in (_finite(case), *codes))


def _large(case: Case) -> int:
    largest = np.fmin(np.fmax.reduce(np.abs(_numbers(case)), initial=0), 2.0**INFINITE_EXPONENT)
    return int(math.log2(largest)) if largest >= ORDINARY_MAGNITUDE else 0


def _tiny(case: Case) -> int:
    sizes = np.abs(_finite(case))
    smallest = sizes[sizes > 0].min(initial=1)
    return int(-math.log2(smallest)) if smallest <= 1 / ORDINARY_MAGNITUDE else 0


def _is_shared(case: Case) -> bool:
    return any(len(x) + case.graph.outputs.count(name) > 1 for name, x in case.graph.consumers().items())


def _storages(case: Case) -> set[str]:
    return {storage for storage in case.hints.memory.values() if storage != "contiguous"}


def _is_contiguous(memory: str, shape: tuple[int, ...]) -> bool:
    """Whether the storage comes to the same as the plain one, as it may where extents are 1."""
    if memory == "channels_last":
        return math.prod(shape[1:2]) == 1 or math.prod(shape[2:]) == 1
    return memory == "contiguous" or math.prod(shape[:-1] if memory == "padded" else shape) == 1


def _reads_strided(case: Case) -> bool:
    """Whether a framework that makes views would hand some node an operand that is not contiguous."""
    graph = case.graph
    strided = {
        x for x, memory in case.hints.memory.items() if not _is_contiguous(memory, graph.types[x].shape)
    }
    for node in graph.nodes:
        operands = graph.operand_types(node)
        stretches = any(kind.size < graph.types[node.name].size for kind in operands)
        if not strided.isdisjoint(node.inputs) or (stretches and isinstance(node, Broadcasting)):
            return True
        moved = (
            [axis for axis in node.perm if operands[0].shape[axis] > 1] if isinstance(node, Transpose) else []
        )
        if moved != sorted(moved) or (stretches and isinstance(node, BroadcastTo)):
            strided.add(node.name)
    return False


def _shapes(case: Case) -> list[tuple[int, ...]]:
    return [(), *(kind.shape for kind in case.graph.inputs.values())]


_TABLES = {
    "graph": (
        Fact("nodes", "{} nodes", lambda case: sum(bool(node.inputs) for node in case.graph.nodes), 2),
        Fact("outputs", "{} outputs", lambda case: len(case.graph.outputs), 2),
        Fact("constant", "a constant operand", lambda case: any(not x.inputs for x in case.graph.nodes)),
        Fact("strided", "an operand that is not contiguous", _reads_strided),
        Fact("shared", "a value used twice", _is_shared),
        Fact(
            *("passthrough", "an input that is also an output"),
            lambda case: any(name in case.graph.inputs for name in case.graph.outputs),
        ),
    ),
    "input": (  # these count only for a fault that needs no op at all
        Fact("op", "", lambda case: "any"),
        Fact("dtype", "", lambda case: [kind.dtype for kind in case.graph.inputs.values()]),
        Fact("extent", "an extent {}", lambda case: max(max(x, default=1) for x in _shapes(case)), 2),
        Fact("rank", "", lambda case: max(map(len, _shapes(case))), 2),
    ),
    "hints": (
        Fact("unoptimized", "optimize=false", lambda case: not case.hints.optimize),
        Fact("mixed_layout", "mixed_layout=true", lambda case: case.hints.mixed_layout),
        Fact("window_parts", "", lambda case: case.hints.window_parts, 2),
        Fact("laid_out", "storage that is not contiguous", lambda case: bool(_storages(case))),
        Fact("memory", "", _storages),
    ),
    "values": (
        Fact("non_finite", "a value that is not finite", lambda case: bool(_special(case))),
        Fact("special", "a value of {}", _special),
        Fact("negative", "a negative value", _has_negative),
        Fact("zero", "a zero", lambda case: bool((_numbers(case) == 0).any())),
        Fact("fraction", "a value that is not whole", lambda case: bool((_finite(case) % 1 != 0).any())),
        Fact("large", "a magnitude {relation} 2^{number}", _large),
        Fact("tiny", "a magnitude {reverse} 2^-{number}", _tiny),
    ),
}
OF_CASES = {owner: {fact.name: fact for fact in table} for owner, table in _TABLES.items()}
