"""The ops, one module a family. A node class holds an op's attributes and its type rule."""

from .convolution import Conv2d, WeightsReshape
from .elementwise import Arithmetic, Broadcasting, Clamp, Comparison, Logical, Prelu, Select
from .movement import BroadcastTo, Constant, Pad, Reshape, Transpose
from .node import Node
from .pooling import MaxPoolIndices, Pool, Pooling
from .quantization import Dequantize, Quantize
from .sliding import LAYOUTS, Layout, Padding, Sliding, WindowAxis

__all__ = [
    "LAYOUTS",
    "OPS",
    "Arithmetic",
    "BroadcastTo",
    "Broadcasting",
    "Clamp",
    "Comparison",
    "Constant",
    "Conv2d",
    "Dequantize",
    "Layout",
    "Logical",
    "MaxPoolIndices",
    "Node",
    "Pad",
    "Padding",
    "Pool",
    "Pooling",
    "Prelu",
    "Quantize",
    "Reshape",
    "Select",
    "Sliding",
    "Transpose",
    "WeightsReshape",
    "WindowAxis",
]

OPS: dict[str, type[Node]] = {
    op: node_class
    for node_class in (
        *(Constant, Reshape, Transpose, BroadcastTo, Pad),
        *(Arithmetic, Prelu, Comparison, Logical, Select, Clamp, Quantize, Dequantize),
        *(Pool, MaxPoolIndices, WeightsReshape, Conv2d),
    )
    for op in node_class.ops
}
