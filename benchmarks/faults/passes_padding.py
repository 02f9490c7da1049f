"""Unsound ways to fold a pad into the convolution or pool that reads it."""

import math
from collections.abc import Iterator

from graphparity.graph.case import Graph
from graphparity.graph.ops import Conv2d, Pad, Padding, Pool, Sliding, WindowAxis
from graphparity.graph.ops.sliding import split_shape
from graphparity.graph.tensor import FINITE_RANGE, FLOATS, TensorType

from .cases import case, node, pool, ramp
from .catalogue import suspected, upstream
from .rewriting import exclusive_edges, rewritten

EARLY_FOLD = "Arm NN FoldPadIntoConvolution2d.hpp at 381f5029 against FoldPadIntoLayer2d.hpp at c42a987a"
FOLD = "Arm NN FoldPadIntoLayer2d.hpp"

PIXEL = ramp(1, 1, 1, 1)
PAD_RIGHT = node("pad", "x", name="p", padding=((0, 0), (0, 0), (0, 0), (0, 1)))
CONVOLVE = node("conv2d", "p", "x", layout="NCHW")


def spatial_padding(pad: Pad, reader: Sliding) -> Padding:
    return pad.padding[1:-1] if reader.channels_last else pad.padding[2:]


def is_spatial(pad: Pad, reader: Sliding) -> bool:
    return sum(map(sum, pad.padding)) == sum(map(sum, spatial_padding(pad, reader)))


def folded(pad: Pad, reader: Sliding) -> Sliding:
    pairs = zip(reader.padding, spatial_padding(pad, reader), strict=True)
    padding = tuple((own[0] + more[0], own[1] + more[1]) for own, more in pairs)
    return reader.replace(inputs=(*pad.inputs, *reader.inputs[1:]), padding=padding)


def padded_convolutions(graph: Graph) -> Iterator[tuple[Pad, Conv2d]]:
    return ((pad, conv) for pad, conv in exclusive_edges(graph, Pad, Conv2d) if conv.inputs[0] == pad.name)


def neutral_value(reader: Pool, x: TensorType) -> float:
    if reader.kind == "max":
        return -math.inf if x.dtype in FLOATS else FINITE_RANGE[x.dtype][0]
    return x.quant.zero_point if x.quant else 0


def pool_folds(graph: Graph) -> Iterator[tuple[Pool, Sliding, list[WindowAxis]]]:
    """Each pool that meets upstream's conditions, with its folded form and that form's axes."""
    for pad, reader in exclusive_edges(graph, Pad, Pool):
        (x,) = graph.operand_types(pad)
        excludes = reader.kind != "max" and reader.exclude_padding and any(map(any, reader.padding))
        if is_spatial(pad, reader) and pad.value == neutral_value(reader, x) and not excludes:
            fold = folded(pad, reader).replace(exclude_padding=False)
            yield reader, fold, fold.axes(x)


@upstream("pass", EARLY_FOLD, case(PAD_RIGHT, CONVOLVE.replace(padding=((0, 0), (1, 0))), x=PIXEL))
def fold_pad_replacing_own(graph: Graph) -> Graph:
    """A folded pad replaces the convolution's own padding, where it should add to it."""
    for pad, conv in padded_convolutions(graph):
        if pad.value == 0 and is_spatial(pad, conv):
            return rewritten(graph, folded(pad, conv).replace(padding=spatial_padding(pad, conv)))
    return graph


@upstream("pass", EARLY_FOLD, case(PAD_RIGHT.replace(value=1), CONVOLVE, x=PIXEL))
def fold_pad_of_any_value(graph: Graph) -> Graph:
    """A pad is folded into a convolution whatever its value."""
    for pad, conv in padded_convolutions(graph):
        if is_spatial(pad, conv):
            return rewritten(graph, folded(pad, conv))
    return graph


@upstream(
    "pass", EARLY_FOLD, case(PAD_RIGHT.replace(padding=((0, 1), (0, 0), (0, 0), (0, 0))), CONVOLVE, x=PIXEL)
)
def fold_pad_of_any_axis(graph: Graph) -> Graph:
    """A pad is folded into a convolution, and what it added to the batch or the channels is lost."""
    for pad, conv in padded_convolutions(graph):
        if pad.value == 0:
            return rewritten(graph, folded(pad, conv))
    return graph


@suspected(
    "pass",
    f"{FOLD} with Pooling2dLayer.cpp",
    case(PAD_RIGHT, pool("avg", "NCHW", (1, 1), of="p", rounding="ceil"), x=PIXEL),
)
def fold_pad_dropping_window(graph: Graph) -> Graph:
    """A pad is folded into a ceil pool, which then drops a last window that starts in that padding."""
    for _, fold, axes in pool_folds(graph):
        if all(axis.every_window_has_data for axis in axes):
            return rewritten(graph, fold)
    return graph


@suspected("pass", FOLD, case(PAD_RIGHT, pool("avg", "NCHW", (1, 1), of="p"), x=PIXEL))
def fold_pad_emptying_window(graph: Graph) -> Graph:
    """A pad is folded into a pool though a window then holds only padding, which makes the graph invalid."""
    for reader, fold, axes in pool_folds(graph):
        if (
            tuple(axis.windows for axis in axes)
            == split_shape(reader.layout, graph.types[reader.name].shape)[2]
        ):
            return rewritten(graph, fold)
    return graph


@suspected("pass", FOLD, case(PAD_RIGHT, pool("avg", "NCHW", (1, 2), of="p"), x=PIXEL))
def fold_pad_into_global_pool(graph: Graph) -> Graph:
    """A pad is folded into a global pool, which takes no padding and so averages the data alone."""
    for reader, fold, axes in pool_folds(graph):
        if not any(map(any, reader.padding)) and all(axis.size == axis.padded for axis in axes):
            return rewritten(graph, fold.replace(size=tuple(axis.extent for axis in axes), padding=()))
    return graph
