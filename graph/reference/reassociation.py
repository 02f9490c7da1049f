"""The `reassociate` trait: a compiler may regroup a chain of adds, or of multiplies, in any way."""

from typing import NamedTuple

import numpy as np

from ..ops import Node, Rearranging
from ..tensor import Array, DType
from .elementwise import binary
from .intervals import absolute, square
from .precision import FEW_ULP, FORMATS, stored
from .ranges import Range, make, widen
from .traits import Traits

_FAMILY = {"add": "sum", "sub": "sum", "mul": "product", "div": "product"}
_MOST_STEPS = 255


class Chain(NamedTuple):
    """Bounds on the size of any partial result over a chain's operands."""

    family: str
    length: int
    largest: Array
    smallest: Array  # of a product


class Chains:
    def __init__(self, traits: Traits) -> None:
        self._traits = traits
        self._chains: dict[str, Chain] = {}

    def regrouped(self, node: Node, operands: list[Range], result: Range, dtype: DType) -> Range:
        """The node's range, widened if it ends a chain."""
        if isinstance(node, Rearranging) and (chain := self._chains.get(node.inputs[0])):
            largest, smallest = node.moved(chain.largest), node.moved(chain.smallest)
            self._chains[node.name] = chain._replace(largest=largest, smallest=smallest)
        if node.op == "dequantize":  # a count of steps times the scale
            _, _, largest, smallest = self._chain("product", node.name, result)
            self._chains[node.name] = Chain("product", 2, largest * _MOST_STEPS, smallest / _MOST_STEPS)
        if dtype not in FORMATS:
            return result
        if node.op == "squared_difference":  # its difference may end a chain of adds
            chain = self._extended("sum", node, operands)
            if chain.length > 2:
                difference = _widened(
                    binary("sub", operands[0], operands[1], dtype, self._traits), chain, dtype
                )
                return stored(square(stored(difference, dtype, self._traits)), dtype, self._traits)
        if node.op not in _FAMILY:
            return result
        chain = self._chains[node.name] = self._extended(_FAMILY[node.op], node, operands)
        return result if chain.length == 2 else stored(_widened(result, chain, dtype), dtype, self._traits)

    def _extended(self, family: str, node: Node, operands: list[Range]) -> Chain:
        a, b = (self._chain(family, name, x) for name, x in zip(node.inputs, operands, strict=True))
        if node.op == "div":
            # Either the divisor's own factors or their reciprocals may be multiplied out first.
            reach = np.maximum(b.largest, 1 / b.smallest)
            b = b._replace(largest=reach, smallest=1 / reach)
        largest = a.largest + b.largest if family == "sum" else a.largest * b.largest
        return Chain(family, a.length + b.length, largest, a.smallest * b.smallest)

    def _chain(self, family: str, name: str, x: Range) -> Chain:
        if (chain := self._chains.get(name)) and chain.family == family:
            return chain
        size = absolute(x)
        largest = size.high if family == "sum" else np.maximum(size.high, 1)
        return Chain(family, 1, largest, np.minimum(size.low, 1))


def _widened(result: Range, chain: Chain, dtype: DType) -> Range:
    form = FORMATS[dtype]
    relative = chain.length * max(form.epsilon, FEW_ULP * FORMATS["float32"].epsilon)
    unbounded = chain.largest * (1 + relative) > form.greatest
    if chain.family == "sum":
        error = relative * chain.largest
    else:
        underflow = (chain.smallest < form.normal) * form.normal * chain.largest
        error = relative * result.magnitude + underflow
    error = np.where(unbounded, 0, np.minimum(error, form.greatest))
    regrouped = make(result.low - error, result.high + error, result.nan, unbounded)
    return widen(regrouped, unbounded, -np.inf, np.inf)
