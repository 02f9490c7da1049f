"""The workloads: layers of ResNet, MobileNet, Inception and their kin, and some odd sizes."""

import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphparity.graph import ops
from graphparity.graph.case import Graph
from graphparity.graph.ops.sliding import join_shape
from graphparity.graph.tensor import NUMPY_DTYPE, Array, DType, Quant, Shape, TensorType

LAYOUTS: tuple[ops.Layout, ...] = ("NHWC", "NCHW")
CONVOLUTION = "convolution"
QUANT = Quant(0.05, 128)
Vary = Callable[[int], int]

# name, dtype, kind, channels, side, size (0: global), stride, SAME padding
POOLS = [
    ("resnet stem", "float32", "max", 64, 112, 3, 2, True),
    ("vgg block", "float32", "max", 256, 56, 2, 2, False),
    ("inception reduce", "float32", "max", 192, 71, 3, 2, False),
    ("googlenet branch", "float32", "max", 480, 14, 3, 1, True),
    ("inception branch", "float32", "avg", 288, 35, 3, 1, True),
    ("inception aux", "float32", "avg", 768, 17, 5, 3, False),
    ("resnet-d shortcut", "float32", "avg", 512, 28, 2, 2, False),
    ("resnet head", "float32", "avg", 2048, 7, 0, 1, False),
    ("mobilenet squeeze", "float32", "avg", 120, 28, 0, 1, False),
    ("facenet branch", "float32", "l2", 256, 28, 3, 1, True),
    ("odd", "float32", "max", 37, 61, 3, 2, True),
    ("odd", "float32", "l2", 19, 83, 2, 2, False),
    ("resnet stem", "float16", "max", 64, 112, 3, 2, True),
    ("inception branch", "float16", "avg", 768, 17, 3, 1, True),
    ("facenet reduce", "float16", "l2", 128, 56, 3, 2, True),
    ("resnet stem", "uint8", "max", 64, 112, 3, 2, True),
    ("inception branch", "uint8", "avg", 288, 35, 3, 1, True),
    ("mobilenet head", "uint8", "avg", 1280, 7, 0, 1, False),
]
# name, dtype, op, channels, side, what the second operand spans
BROADCASTS = [
    ("resnet bias", "float32", "add", 256, 56, "channel"),
    ("mobilenet excite", "float32", "mul", 672, 14, "channel"),
    ("mobilenet bias", "float16", "add", 96, 56, "channel"),
    ("odd", "float32", "sub", 37, 61, "row"),
]
UNLABELLED_BROADCASTS = [
    ("mobilenet scale", "float32", "mul", 32, 112, "scalar"),
    ("resnet relu", "float32", "maximum", 512, 28, "scalar"),
    ("resnet shortcut", "uint8", "add", 512, 28, "all"),
]
TRANSPOSES = [
    ("resnet to NHWC", "float32", (1, 256, 56, 56), (0, 2, 3, 1)),
    ("mobilenet to NCHW", "float32", (1, 112, 112, 32), (0, 3, 1, 2)),
    ("image to NCHW", "float32", (1, 224, 224, 3), (0, 3, 1, 2)),
    ("inception to NHWC", "float16", (1, 288, 35, 35), (0, 2, 3, 1)),
    ("resnet to NCHW", "uint8", (1, 56, 56, 256), (0, 3, 1, 2)),
    ("odd", "float32", (3, 37, 61, 45), (0, 3, 2, 1)),
]
# name, dtype, weights, groups, bias
WEIGHTS = [
    ("resnet", "float32", (256, 256, 3, 3), 1, True),
    ("mobilenet", "float32", (1280, 320, 1, 1), 1, False),
    ("resnext", "float32", (512, 16, 3, 3), 32, True),
    ("inception", "uint8", (384, 288, 3, 3), 1, False),
]
# name, channels, side, filters, size, stride, depthwise
CONVOLUTIONS = [
    ("resnet 3x3", 64, 56, 64, 3, 1, False),
    ("resnet 1x1", 512, 28, 128, 1, 1, False),
    ("inception stem", 3, 149, 32, 3, 2, False),
    ("mobilenet depthwise", 144, 28, 144, 3, 1, True),
]


class Workload(NamedTuple):
    group: str
    name: str
    graph: Graph

    @property
    def node(self) -> ops.Node:
        return self.graph.nodes[0]

    @property
    def largest_bytes(self) -> int:
        return max(kind.size * NUMPY_DTYPE[kind.dtype].itemsize for kind in self.graph.types.values())

    def arrays(self) -> list[Array]:
        rng = np.random.default_rng(0)
        return [
            rng.integers(0, 256, kind.shape, np.uint8)
            if kind.quant
            else np.asarray(rng.random(kind.shape, np.float32) - 0.25, kind.dtype)
            for kind in self.graph.inputs.values()
        ]


def workloads(fresh_seed: int | None = None) -> list[Workload]:
    """With a seed, each extent above 7 is scaled at random, so that no shape has been tuned for."""
    rng = random.Random(fresh_seed)

    def vary(extent: int) -> int:
        return extent if fresh_seed is None or extent <= 7 else round(extent * 2 ** rng.uniform(-0.5, 0.5))

    by_layout = [w for layout in LAYOUTS for w in (*_pools(layout, vary), *_broadcasts(layout, vary))]
    return [*by_layout, *_broadcasts(None, vary), *_moves(vary), *_convolutions(vary)]


def _workload(group: str, name: str, dtype: DType, node: ops.Node, *shapes: Shape) -> Workload:
    inputs = {
        operand: TensorType(dtype, shape, QUANT if dtype == "uint8" else None)
        for operand, shape in zip("abc", shapes, strict=False)
    }
    graph = Graph(inputs, [node.replace(inputs=tuple(inputs))], [node.name])
    return Workload(group, f"{name}, {dtype} {'×'.join(map(str, shapes[0]))}", graph)


def _same(side: int, size: int, stride: int) -> ops.Padding:
    return (ops.WindowAxis(side, size, stride).same_padding,) * 2


def _pools(layout: ops.Layout, vary: Vary) -> Iterator[Workload]:
    for name, dtype, kind, channels, side, size, stride, same in POOLS:
        side = vary(side)
        node = ops.Pool(
            name="y",
            kind=kind,
            layout=layout,
            size=(size or side,) * 2,
            stride=(stride, stride),
            padding=_same(side, size, stride) if same else (),
            exclude_padding=True,
        )
        title = f"{name}: {kind} pool {f'{size}/{stride}' if size else 'global'}"
        yield _workload(layout, title, dtype, node, join_shape(layout, 1, vary(channels), (side, side)))


def _broadcasts(layout: ops.Layout | None, vary: Vary) -> Iterator[Workload]:
    for name, dtype, op, channels, side, spans in BROADCASTS if layout else UNLABELLED_BROADCASTS:
        channels, side = vary(channels), vary(side)
        shape = join_shape(layout or "NHWC", 1, channels, (side, side))
        other = {
            "channel": join_shape(layout or "NHWC", 1, channels, (1, 1)),
            "row": shape[2:] if layout == "NHWC" else shape[3:],
            "scalar": (),
            "all": shape,
        }[spans]
        node = ops.Arithmetic(name="y", op=op)
        yield _workload(layout or "no layout", f"{name}: {op} by {spans}", dtype, node, shape, other)


def _moves(vary: Vary) -> Iterator[Workload]:
    for name, dtype, shape, perm in TRANSPOSES:
        node = ops.Transpose(name="y", perm=perm)
        yield _workload("no layout", f"{name}: transpose", dtype, node, tuple(map(vary, shape)))
    for name, dtype, (filters, depth, *size), groups, bias in WEIGHTS:
        filters = math.ceil(vary(filters) / groups) * groups
        shapes = [(filters, vary(depth), *size), *[(filters,)] * bias]
        node = ops.WeightsReshape(name="y", groups=groups)
        yield _workload("no layout", f"{name}: weights reshape", dtype, node, *shapes)


def _convolutions(vary: Vary) -> Iterator[Workload]:
    for layout in LAYOUTS:
        for name, channels, side, filters, size, stride, depthwise in CONVOLUTIONS:
            channels, side = vary(channels), vary(side) | (stride - 1)  # odd, so that SAME is symmetric
            filters, groups = (channels, channels) if depthwise else (vary(filters), 1)
            padding = _same(side, size, stride)
            node = ops.Conv2d(
                name="y", layout=layout, stride=(stride, stride), padding=padding, groups=groups
            )
            x = join_shape(layout, 1, channels, (side, side))
            weights = join_shape(layout, filters, channels // groups, (size, size))
            yield _workload(CONVOLUTION, f"{name}: conv {layout}", "float32", node, x, weights, (filters,))
