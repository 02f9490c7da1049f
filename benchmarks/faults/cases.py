"""Shorthand for writing minimal cases."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphparity.graph.case import NO_HINTS, Case, Hints
from graphparity.graph.ops import OPS, Node
from graphparity.graph.tensor import QUANTIZED, DType, Quant, Tensor

UNIT = Quant(1.0, 0)
UNOPTIMIZED = Hints(optimize=False)


def tensor(values: Any, dtype: DType = "float32", quant: Quant = UNIT) -> Tensor:
    return Tensor.of(values, dtype, quant if dtype in QUANTIZED else None)


def full(value: float, *shape: int, dtype: DType = "float32", quant: Quant = UNIT) -> Tensor:
    return tensor(np.full(shape, value), dtype, quant)


def ramp(*shape: int, dtype: DType = "float32") -> Tensor:
    """1, 2, 3, … in row-major order."""
    return tensor(np.arange(1, math.prod(shape) + 1).reshape(shape), dtype)


def node(op: str, *inputs: str, name: str = "y", **attributes: Any) -> Node:
    return OPS[op](name=name, op=op, inputs=inputs, **attributes)


def constant(name: str, value: Tensor) -> Node:
    return node("constant", name=name, value=value)


def pool(kind: str, layout: str, size: tuple[int, ...], of: str = "x", **attributes: Any) -> Node:
    return node("pool", of, kind=kind, layout=layout, size=size, **attributes)


def case(*nodes: Node, outputs: Sequence[str] = (), hints: Hints = NO_HINTS, **inputs: Tensor) -> Case:
    """The output is the last node, unless `outputs` says otherwise."""
    return Case.of(inputs, nodes, outputs or [nodes[-1].name], hints)
