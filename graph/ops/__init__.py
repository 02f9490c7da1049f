"""The ops, one module a family, and what a definition is made of. docs/defining-ops.md is the reference."""

from .attributes import (
    Attribute,
    Axis,
    AxisSet,
    Choice,
    Choices,
    Count,
    Element,
    Flag,
    Geometry,
    Quantization,
    Real,
)
from .facts import Fact
from .node import OPS, Direct, Node
from .registry import op
from .signature import InvalidDefinition, Labels, Signature
from .sliding import LAYOUTS, Layout, Padding, Sliding, WindowAxis

# Importing a family registers its ops. Seeded cases and the ids of findings depend on their order.
# isort: off
from .movement import BroadcastTo, Constant, Pad, Rearranging, Reshape, Transpose
from .elementwise import Arithmetic, Broadcasting, Clamp, Comparison, Logical, Prelu, Select
from .quantization import Dequantize, Quantize
from .pooling import MaxPoolIndices, Pool, Pooling
from .convolution import Conv2d, WeightsReshape
from .matmul import Matmul
from .softmax import Softmax
from .concat import Concat
# isort: on

__all__ = [
    "LAYOUTS",
    "OPS",
    "Arithmetic",
    "Attribute",
    "Axis",
    "AxisSet",
    "BroadcastTo",
    "Broadcasting",
    "Choice",
    "Choices",
    "Clamp",
    "Comparison",
    "Concat",
    "Constant",
    "Conv2d",
    "Count",
    "Dequantize",
    "Direct",
    "Element",
    "Fact",
    "Flag",
    "Geometry",
    "InvalidDefinition",
    "Labels",
    "Layout",
    "Logical",
    "Matmul",
    "MaxPoolIndices",
    "Node",
    "Pad",
    "Padding",
    "Pool",
    "Pooling",
    "Prelu",
    "Quantization",
    "Quantize",
    "Real",
    "Rearranging",
    "Reshape",
    "Select",
    "Signature",
    "Sliding",
    "Softmax",
    "Transpose",
    "WeightsReshape",
    "WindowAxis",
    "op",
]
