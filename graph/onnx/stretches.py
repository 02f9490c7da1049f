"""Cut a translated model into cases, short enough that their accepted ranges stay narrow."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..case import Case, live_nodes
from ..limits import MAX_TENSOR_ELEMENTS
from ..ops import Conv2d, Matmul, Node, Pad, Pool
from ..tensor import FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, Tensor, TensorType
from .translation import Translation

MAX_STRETCH = 12  # nodes, constants aside


def cut(translation: Translation, wanted: set[str]) -> list[list[Node]]:
    """Runs of connected nodes with one sum at most, since a sum multiplies the width of what it reads."""
    # This drops the float ops that live on as quantized ones.
    live = {node.name for node in live_nodes(translation.nodes.values(), wanted)}
    stretches: list[list[Node]] = []
    for step in translation.steps:
        if not (nodes := [node for node in step if node.name in live]):
            continue
        last = stretches[-1] if stretches else []
        elements = sum(translation.types[x].size for n in last + nodes for x in (n.name, *n.inputs))
        if (
            any(earlier.name in node.inputs for earlier in last for node in nodes)
            and len(last + nodes) <= MAX_STRETCH
            and elements <= MAX_TENSOR_ELEMENTS
            # A pad belongs with the window after it.
            and not (any(map(_sums, last)) and any(_sums(node) or isinstance(node, Pad) for node in nodes))
        ):
            last += nodes
        else:
            stretches.append(nodes)
    return stretches


def _sums(node: Node) -> bool:
    return isinstance(node, Conv2d | Matmul) or (isinstance(node, Pool) and node.kind != "max")


def cases(
    translation: Translation, stretches: list[list[Node]], wanted: set[str], seed: int
) -> Iterator[tuple[str, Case]]:
    """Each stretch as a case, named after its last result. `wanted` are read by something not translated."""
    reads = Counter(name for stretch in stretches for node in stretch for name in node.inputs)
    for number, stretch in enumerate(stretches):
        rng = np.random.default_rng([seed, number])
        inside = Counter(name for node in stretch for name in node.inputs)
        names = [node.name for node in stretch]
        constants = [translation.constants[x] for x in inside if x in translation.constants]
        inputs = {}
        for name in inside:
            if name not in names and name not in translation.constants:
                kind = translation.types[name]
                given = translation.values.given.get(translation.origins.get(name, name))
                inputs[name] = Tensor(_seeded(kind, rng) if given is None else given, kind.quant)
        outputs = [x for x in names if x in wanted or reads[x] > inside[x] or not inside[x]]
        yield names[-1], Case.of(inputs, [*constants, *stretch], outputs)


def _seeded(kind: TensorType, rng: np.random.Generator) -> Array:
    if kind.dtype in FLOATS:
        return rng.standard_normal(kind.shape, np.float32).astype(NUMPY_DTYPE[kind.dtype], copy=False)
    least, greatest = (-100, 100) if kind.dtype == "int32" else FINITE_RANGE[kind.dtype]
    return rng.integers(int(least), int(greatest), kind.shape, NUMPY_DTYPE[kind.dtype], endpoint=True)
