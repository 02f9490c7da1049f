"""The compact text form of graphs and cases, for terminals and bug reports."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .case import Case, Graph
from .ops import Node
from .tensor import Array, Quant, Tensor, TensorType

SHOWN_VALUES = 32


def printable(text: str) -> str:
    """A user's text on one line, with nothing in it that a terminal would act on."""
    return text if text.isprintable() else repr(text)[1:-1]


def short_float(value: float) -> float:
    """The float with the fewest digits that is read back as the same float32."""
    if not math.isfinite(value) or abs(value) > 3.4028235e38 or float(np.float32(value)) != value:
        return value
    short = float(str(np.float32(value)))
    return short if float(np.float32(short)) == value else value


def number_text(value: float) -> str:
    if isinstance(value, int):
        return str(value).lower()
    return repr(short_float(value)).removesuffix(".0")


def values_text(array: Array) -> str:
    """The first values in row-major order."""
    shown = ", ".join(number_text(value) for value in array.flat[:SHOWN_VALUES].tolist())
    return f"[{shown}{', …' if array.size > SHOWN_VALUES else ''}]"


def type_text(kind: TensorType) -> str:
    quant = f" {attribute_text(kind.quant)}" if kind.quant else ""
    return f"{kind.dtype}[{','.join(map(str, kind.shape))}]{quant}"


def attribute_text(value: Any) -> str:
    match value:
        case Tensor():
            return values_text(value.array)
        case Quant():
            return f"(scale {number_text(value.scale)}, zero {value.zero_point})"
        case tuple():
            return f"[{','.join(map(attribute_text, value))}]"
        case dict():
            return f"{{{', '.join(f'{printable(key)}: {item}' for key, item in value.items())}}}"
        case int() | float():
            return number_text(value)
    return str(value)


def node_text(graph: Graph, node: Node) -> str:
    stated = node.stated_attributes(*graph.operand_types(node))
    arguments = [*map(printable, node.inputs), *(f"{k}={attribute_text(v)}" for k, v in stated.items())]
    return f"{printable(node.name)}: {type_text(graph.types[node.name])} = {node.op}({', '.join(arguments)})"


def graph_text(graph: Graph, values: Mapping[str, Array] | None = None) -> str:
    lines = [
        f"{printable(name)}: {type_text(kind)} = {values_text(values[name]) if values else 'input'}"
        for name, kind in graph.inputs.items()
    ]
    lines += [node_text(graph, node) for node in graph.nodes]
    return "\n".join([*lines, f"return {', '.join(map(printable, graph.outputs))}"])


def case_text(case: Case) -> str:
    hints = ", ".join(f"{name}={attribute_text(value)}" for name, value in case.hints.stated().items())
    return graph_text(case.graph, case.values) + (f"\nhints: {hints}" if hints else "")
