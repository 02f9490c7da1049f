"""A node in its graph, as the facts about it see it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..case import Case, Graph
from ..ops import Node
from ..reference import STRICT, Range, Traits, evaluate
from ..tensor import FINITE_RANGE, Array, Quant, Tensor, TensorType


class Ranges(dict[Traits, dict[str, Range]]):
    """A case's ranges under any traits, each evaluated on first use."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def __missing__(self, traits: Traits) -> dict[str, Range]:
        return self.setdefault(traits, evaluate(self._case, traits))


class Site:
    """Only a lazy fact may ask for ranges or values."""

    def __init__(self, graph: Graph, node: Node, ranges: Ranges | None = None) -> None:
        self.graph, self._ranges = graph, ranges
        self.node: Any = node  # a fact knows the class of its own op
        self.operands, self.result = graph.operand_types(node), graph.types[node.name]

    @property
    def operand_quants(self) -> list[Quant]:
        return [kind.quant for kind in self.operands if kind.quant]

    def maker(self, slot: int) -> Node | None:
        return next((node for node in self.graph.nodes if node.name == self.node.inputs[slot]), None)

    def range(self, name: str, traits: Traits = STRICT) -> Range:
        assert self._ranges is not None
        return self._ranges[traits][name]

    def tensors(self) -> list[Tensor]:
        """One right value of each operand."""
        pairs = zip(self.node.inputs, self.operands, strict=True)
        return [Tensor(self.range(name).typical(kind.dtype), kind.quant) for name, kind in pairs]

    def real_values(self) -> list[Array]:
        """The same in float64, with codes as the values that they stand for."""
        pairs = [(x.array.astype(np.float64), x.type.quant or Quant(1, 0)) for x in self.tensors()]
        return [(array - quant.zero_point) * quant.scale for array, quant in pairs]

    def real_result(self) -> Range:
        """A quantized result before it is rounded to a code."""
        if not self.operand_quants:
            return Range.exactly(self.tensors()[0].array)
        with np.errstate(over="ignore"):
            return self.alone(self.node.replace(out_quant=None), [*map(Tensor.of, self.real_values())])

    @staticmethod
    def alone(node: Node, operands: Sequence[Tensor]) -> Range:
        case = Case.of(dict(zip(node.inputs, operands, strict=True)), [node], [node.name])
        return evaluate(case)[node.name]

    @staticmethod
    def words(values: Range, kind: TensorType) -> list[str]:
        """What some element may be. The ends are the dtype's finite ones, and a sign is the real value's."""
        lowest, highest = FINITE_RANGE[kind.dtype]
        zero = kind.quant.zero_point if kind.quant else 0
        tests = {
            "nan": values.nan,
            "-inf": values.low == -np.inf,
            "inf": values.high == np.inf,
            "lowest": values.holds(lowest),
            "highest": values.holds(highest),
            "negative": values.low < zero,
            "zero": values.holds(zero),
            "positive": values.high > zero,
        }
        return [word for word, where in tests.items() if where is not None and where.any()]
