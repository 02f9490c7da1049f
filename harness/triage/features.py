"""The vocabulary of triggers: what can be said about a case.

A feature is a set of words, or a number that is left out where it is trivial. Known findings store these
names, so add to them and never change what one means.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...graph import ops
from ...graph.case import Case, Graph
from ...graph.ops.sliding import split_shape
from ...graph.tensor import TensorType
from ..shrinking.draft import Draft
from ..shrinking.value_edits import offsets
from .measures import MEASURES, Observations, measures

Features = dict[str, int | set[str]]

ORDINARY_MAGNITUDE = 64  # the reducer's plainest values stay below this


def family(node: ops.Node) -> str:
    """Ops that tend to share their code, and so their faults."""
    if isinstance(node, ops.Broadcasting):
        return "elementwise"
    return "pool" if isinstance(node, ops.Pooling) else node.op


class _Described(dict[str, int | set[str]]):
    """It lists a case's features. A trigger that asks for a measure by name gets that too."""

    def __init__(self, case: Case, listed: Features) -> None:
        super().__init__(listed)
        self._case = case

    @cached_property
    def _measures(self) -> Features:
        return _gathered(
            (f"{family(node)}.{name}", value) for node, own in measures(self._case) for name, value in own
        )

    def get(self, key: str, default: Any = None, /) -> Any:
        owner, _, name = key.partition(".")
        if name in MEASURES and f"{owner}.op" in self:
            return self._measures.get(key, default)
        return super().get(key, default)


def features(case: Case) -> Features:
    graph = case.graph
    observed = [*_of_graph(graph), *_of_inputs(graph), *_of_hints(case), *_of_values(case)]
    for node in graph.nodes:
        if node.inputs:
            observed += [(f"{family(node)}.{name}", value) for name, value in _of_node(graph, node)]
    return _Described(case, _gathered(observed))


def _gathered(observed: Iterable[tuple[str, int | str]]) -> Features:
    found: Features = {}
    for name, value in observed:
        earlier = found.get(name)
        if isinstance(value, str):
            found[name] = {value} | (earlier if isinstance(earlier, set) else set())
        elif value:
            found[name] = max(int(value), earlier if isinstance(earlier, int) else 0)
    return found


def _above_one(number: int) -> int:
    return number if number > 1 else 0


def _word(truth: bool) -> str:
    return "true" if truth else "false"


def _of_graph(graph: Graph) -> Observations:
    readers = graph.consumers()
    yield "graph.nodes", _above_one(sum(bool(node.inputs) for node in graph.nodes))
    yield "graph.outputs", _above_one(len(graph.outputs))
    yield "graph.constant", any(not node.inputs for node in graph.nodes)
    yield "graph.shared", any(len(nodes) + graph.outputs.count(name) > 1 for name, nodes in readers.items())
    yield "graph.passthrough", any(name in graph.inputs for name in graph.outputs)


def _of_inputs(graph: Graph) -> Observations:
    """These count only for a fault that needs no op at all."""
    yield "input.op", "any"
    for kind in graph.inputs.values():
        yield "input.dtype", kind.dtype
        yield "input.extent", _above_one(max(kind.shape, default=1))
        yield "input.rank", _above_one(kind.rank)


def _of_hints(case: Case) -> Observations:
    hints = case.hints
    yield "hints.unoptimized", not hints.optimize
    yield "hints.mixed_layout", hints.mixed_layout
    yield "hints.window_parts", _above_one(hints.window_parts)
    for storage in set(hints.memory.values()) - {"contiguous"}:
        yield from (("hints.laid_out", True), ("hints.memory", storage))


def _of_values(case: Case) -> Observations:
    leaves = [leaf for leaf in Draft(case).leaves.values() if leaf.type.dtype != "bool"]
    fills = [
        node.value for node in case.graph.nodes if isinstance(node, ops.Pad) and not math.isfinite(node.value)
    ]
    numbers = np.concatenate([fills, *map(offsets, leaves)])
    finite = numbers[np.isfinite(numbers)]
    if finite.size < numbers.size:
        yield "values.non_finite", True
        yield from (("values.special", str(value)) for value in np.unique(numbers[~np.isfinite(numbers)]))
    sizes = np.abs(finite[finite != 0])
    codes = [leaf.array for leaf in leaves if leaf.type.quant]
    yield "values.negative", any((array < 0).any() for array in (finite, *codes))
    yield "values.zero", sizes.size < finite.size
    yield "values.fraction", bool((sizes % 1 > 0).any())
    # As powers of two: the exact threshold of a fault is not worth the attempts.
    if (largest := 2.0**128 if np.isinf(numbers).any() else sizes.max(initial=0)) >= ORDINARY_MAGNITUDE:
        yield "values.large", int(math.log2(largest))
    if sizes.min(initial=1) <= 1 / ORDINARY_MAGNITUDE:
        yield "values.tiny", int(-math.log2(sizes.min()))


def _of_node(graph: Graph, node: ops.Node) -> Observations:
    operands, result = graph.operand_types(node), graph.types[node.name]
    yield "dtype", graph.dtype_of(node)
    yield "op", _op_word(node)
    yield from _of_quants([*operands, result])
    if isinstance(node, ops.Sliding):
        yield from _of_windows(node, operands, result)
    else:
        shapes = [kind.shape for kind in (*operands, result)]
        yield "scalar", _word(not any(shapes))
        yield "single", _word(result.size == 1)
        yield "extent", _above_one(max(max(shape, default=1) for shape in shapes))
        long_axes = max(sum(extent > 1 for extent in shape) for shape in shapes)
        yield "axes", _above_one(long_axes)
        yield "rank", 0 if isinstance(node, ops.WeightsReshape) else _above_one(max(map(len, shapes)))
    match node:
        case ops.Broadcasting():
            yield from _of_broadcast(operands, result)
        case ops.Pooling():
            yield "rounding", node.rounding
            yield "exclude_padding", _word(node.exclude_padding)
        case ops.Conv2d() | ops.WeightsReshape():
            yield "groups", _above_one(node.groups)
            yield "bias", len(operands) == node.arity[1]
        case ops.Transpose():
            yield "moved", sum(axis != source for axis, source in enumerate(node.perm))
        case ops.Pad():
            yield "value", node.value != 0
            yield from _of_padding(node.padding)
        case ops.Clamp():
            yield from (("min", node.min is not None), ("max", node.max is not None))
        case ops.Quantize():
            yield "to", node.dtype


def _op_word(node: ops.Node) -> str:
    if isinstance(node, ops.Pooling):
        return node.kind if isinstance(node, ops.Pool) else "indices"
    return node.op


def _of_quants(types: list[TensorType]) -> Observations:
    quants = {kind.quant for kind in types if kind.quant}
    yield "zero_point", any(quant.zero_point for quant in quants)
    yield "scale", any(quant.scale != 1 for quant in quants)
    yield "requantizes", len(quants) > 1


def _of_broadcast(operands: list[TensorType], result: TensorType) -> Observations:
    yield "broadcast", sum(kind.size < result.size for kind in operands)
    yield "rank_gap", any(kind.rank < result.rank for kind in operands)
    innermost = max((axis for axis in range(-result.rank, 0) if result.shape[axis] > 1), default=0)
    for slot, kind in enumerate(operands):
        if kind.size < result.size or kind.rank < result.rank:
            yield "smaller_operand", "second" if slot else "first"
        if 1 < kind.size < result.size:
            inner = kind.rank < -innermost or kind.shape[innermost] == 1
            yield "stretched_axis", "inner" if inner else "outer"


def _of_padding(padding: ops.Padding) -> Observations:
    yield "padding", max(map(max, padding), default=0)
    if any(map(any, padding)):
        yield "symmetric", _word(all(before == after for before, after in padding))


def _of_windows(node: ops.Sliding, operands: list[TensorType], result: TensorType) -> Observations:
    axes = node.axes(*operands)
    batch, channels, _ = split_shape(node.layout, operands[0].shape)
    yield "layout", node.layout
    yield "batch", _above_one(batch)
    yield "channels", _above_one(channels)
    yield "filters", _above_one(split_shape(node.layout, result.shape)[1]) * isinstance(node, ops.Conv2d)
    yield "extent", _above_one(max(axis.padded for axis in axes))
    yield "axes", _above_one(sum(axis.padded > 1 for axis in axes))
    yield "size", _above_one(math.prod(axis.size for axis in axes))
    yield "stride", _above_one(max(axis.stride for axis in axes))
    yield "dilation", _above_one(max(axis.dilation for axis in axes))
    yield "overhang", any(axis.overhang for axis in axes)
    yield "square", _word(len({(axis.size, axis.stride) for axis in axes}) == 1)
    yield "global", _word(all(axis.size == axis.extent == axis.padded for axis in axes))
    yield from _of_padding(node.padding)
    yield "pointwise", _word(all(axis.size == 1 for axis in axes))
    yield "strided", _word(max(node.stride) > 1)
    yield "padded", _word(any(map(any, node.padding)))
    yield "skips", _word(any(axis.stride > axis.span for axis in axes))
    yield "unit_extent", _word(channels == 1 or any(axis.extent == 1 for axis in axes))
