"""Narrows ranges by estimating the rounding noise, where their worst case is too wide to tell anything.

A range assumes that all the errors in a sum pull the same way, so it grows manyfold with each sum. Here the
graph is evaluated several more times, with every result disturbed by its own rounding, and each sum is held
to a multiple of how far those samples spread. Other ops keep their ranges, so a comparison or a division
still accepts either side of a step.
"""

import math
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..case import Case, Graph
from ..ops import Node, Pool
from ..tensor import FLOATS, Array, TensorType
from .evaluation import evaluate, node_range
from .precision import FORMATS, stored
from .ranges import Range
from .sharpness import is_blunt, middle_and_radius
from .traits import ONE_ROUNDING, STRICT, Traits

_RANDOM_SAMPLES = 16
_DEVIATIONS = 10  # of the random samples, which are themselves noisier than real arithmetic
_DRIFTS = 2  # of the samples whose errors all pull one way
_JUMP = 8  # a range this many times wider than its samples suggest holds something that they missed
_SHORT_SUM = 64  # roundings of float32 that any sum is granted, which leaves room for Winograd's method
_FEW_TERMS = 200  # up to here the worst case is no wider than the estimate
_FEW_HALF_TERMS = 8  # the same, where a trait may let them accumulate in a half type


class Rounding(NamedTuple):
    """How far one node's own arithmetic moves its result."""

    scatter: Array  # either way
    drift: Array  # the part that may go one way in every element
    is_sum: bool


def can_narrow(graph: Graph, nodes: list[Node], traits: Traits, proven: dict[str, Range]) -> bool:
    """Whether long sums make ranges blunt among the nodes. Bluntness of any other origin is real."""
    terms = dict.fromkeys(graph.inputs, 1.0)  # multiplied along the sums that lead to each value
    for node in nodes:
        inherited = terms[node.name] = max([terms[name] for name in node.inputs], default=1)
        operands, result = graph.operand_types(node), graph.types[node.name]
        if not operands or any(kind.dtype not in FLOATS for kind in (*operands, result)):
            continue
        own = node.work(*operands) / result.size
        if traits:  # which are seldom needed, so a sum such as softmax's is worth looking for
            ordinary = [Range.exactly(np.linspace(1 / 16, 1 / 8, x.size).reshape(x.shape)) for x in operands]
            own = np.fmax.reduce(_Step(graph, node, ordinary).terms(), None, initial=own)
        terms[node.name] *= own
        is_long = own > 1 and terms[node.name] > (_FEW_HALF_TERMS if traits else _FEW_TERMS)
        if is_long and _is_finitely_blunt(proven[node.name], result):
            from_elsewhere = any(is_blunt(proven[x], graph.types[x].dtype) for x in node.inputs)
            if inherited > 1 or not from_elsewhere:
                return True
    return False


def _is_finitely_blunt(x: Range, kind: TensorType) -> bool:
    """Blunt even without the elements that may overflow, which no estimate narrows."""
    if not is_blunt(x, kind.dtype):
        return False
    return is_blunt(Range(x.low, np.where(np.isfinite(x.high - x.low), x.high, x.low)), kind.dtype)


def estimate(case: Case, traits: Traits) -> dict[str, Range]:
    """The range of every input and node, within its proven one."""
    roundings: dict[str, Rounding] = {}

    def settle(node: Node, operands: list[Range], _: Traits, accepted: Range) -> Range:
        dtype = case.graph.types[node.name].dtype
        if dtype not in FLOATS:
            return accepted
        middle, radius = middle_and_radius(accepted, dtype)
        roundings[node.name] = _Step(case.graph, node, operands).rounding(radius)
        return accepted if accepted.is_exact else Range.exactly(middle)

    evaluate(case, traits, settle=settle)
    return evaluate(case, traits, settle=_Samples(case.graph, roundings).settle)


class _Step(NamedTuple):
    """One float node on single values, so that its range is its own rounding alone."""

    graph: Graph
    node: Node
    operands: list[Range]

    def range(self, *traits: str) -> Range:
        types, result = self.graph.operand_types(self.node), self.graph.types[self.node.name]
        return node_range(self.node, self.operands, types, result, frozenset(traits))

    def measured(self, *traits: str) -> tuple[Array, Array]:
        return middle_and_radius(self.range(*traits), self.graph.types[self.node.name].dtype)

    def terms(self) -> Array:
        """About how many terms each element sums: how much it matters that a sum rounds more than once."""
        ratio: Array = self.measured("half_accumulate")[1] / self.measured("half_accumulate", ONE_ROUNDING)[1]
        return ratio

    def rounding(self, worst: Array) -> Rounding:
        """`worst` is the radius of its range under the backend's traits."""
        terms, form = self.terms(), FORMATS[self.graph.types[self.node.name].dtype]
        if not (terms > 1).any():
            return Rounding(worst, worst, is_sum=False)
        total, strict = self.measured()
        least = np.minimum(strict, _SHORT_SUM * self.measured(ONE_ROUNDING)[1])
        # A pool may count its terms in the half type too, and in a long window that count stops growing.
        count_stagnates = isinstance(self.node, Pool) and math.prod(self.node.size) > 2 / form.epsilon
        if count_stagnates or not (worst > 2 * least + form.normal).any():
            return Rounding(worst, worst, is_sum=True)
        # Terms of random sign keep the partial sums small, and their errors come to a fraction of one
        # rounding of Σ|term|. Terms that agree make the errors agree too, until the sum stagnates and the
        # worst case is real.
        halfway = [self._replace(operands=halved).measured()[0] for halved in _halves(self.operands)]
        magnitude = self.measured("half_accumulate", ONE_ROUNDING)[1] / form.epsilon
        agreement = np.minimum(np.fmax.reduce(np.abs([total, *halfway])) / magnitude, 1)
        drift = worst * agreement**3 / 8
        scatter = worst / terms * np.maximum(0.25, 0.12 * np.sqrt(terms) * agreement) + drift
        return Rounding(np.fmin(worst, least + scatter), np.fmin(worst, least + drift), is_sum=True)


def _halves(operands: list[Range]) -> Iterator[list[Range]]:
    """The operands with the later half of one axis set to zero, which shows a sum halfway through."""
    for slot, x in enumerate(operands):
        for axis, extent in enumerate(x.low.shape):
            if extent > 1:
                halved = x.low.copy()
                np.moveaxis(halved, axis, 0)[extent // 2 :] = 0
                yield [*operands[:slot], Range.exactly(halved), *operands[slot + 1 :]]


class _Samples:
    """Disturbed evaluations that run beside the ranges. A sample is NaN wherever it cannot be trusted."""

    def __init__(self, graph: Graph, roundings: dict[str, Rounding]) -> None:
        self._graph, self._roundings = graph, roundings
        self._samples: dict[str, Array] = {}
        self._last_reader = {name: node.name for node in graph.nodes for name in node.inputs}

    def settle(self, node: Node, operands: list[Range], _: Traits, accepted: Range) -> Range:
        dtype = self._graph.types[node.name].dtype
        if dtype not in FLOATS or accepted.is_exact:
            return accepted
        samples = self._disturbed(node, operands)
        random, drifting = samples[:_RANDOM_SAMPLES], samples[_RANDOM_SAMPLES:]
        centre = random.mean(0)
        reach = _DEVIATIONS * random.std(0, ddof=1) + _DRIFTS * np.abs(drifting - centre).max(0)
        if self._roundings[node.name].is_sum:
            likely = stored(Range(centre - reach, centre + reach), dtype, STRICT)
            # The samples never overflow, so they say nothing of an element that may.
            trusted = np.isfinite(likely.low + likely.high + accepted.low + accepted.high)
            accepted = _narrowed(accepted, likely, trusted)
        else:
            trusted = _is_explained(accepted, reach)
        self._samples[node.name] = np.where(trusted, samples, self._untrusted(accepted))
        for name in node.inputs:
            if self._last_reader[name] == node.name:
                self._samples.pop(name, None)
        return accepted

    @staticmethod
    def _untrusted(accepted: Range) -> Array:
        """NaN, unless the range leaves no choice."""
        certain = accepted.low == accepted.high
        return np.where(certain if accepted.nan is None else certain & ~accepted.nan, accepted.low, np.nan)

    def _disturbed(self, node: Node, operands: list[Range]) -> Array:
        result = self._graph.types[node.name]
        count = _RANDOM_SAMPLES + 3
        sources = [self._samples.get(name) for name in node.inputs]
        # An uncertain bool or code is a jump, which no number of samples can rule out.
        types = self._graph.operand_types(node)
        if any(
            y.dtype not in FLOATS and (x.low < x.high).any() for x, y in zip(operands, types, strict=True)
        ):
            return np.full((count, *result.shape), np.nan)
        middles, radii = np.empty((2, count, *result.shape))
        for index in range(count):
            points = [
                x if own is None else Range.exactly(own[index])
                for own, x in zip(sources, operands, strict=True)
            ]
            own_range = _Step(self._graph, node, points).range()
            middles[index], radii[index] = middle_and_radius(own_range, result.dtype)
            if own_range.nan is not None:
                middles[index] = np.where(own_range.nan, np.nan, middles[index])
        scatter, drift, _ = self._roundings[node.name]
        radii[:_RANDOM_SAMPLES] = np.maximum(radii[:_RANDOM_SAMPLES], scatter)
        radii[_RANDOM_SAMPLES:] = np.maximum(radii[_RANDOM_SAMPLES:], drift)
        disturbed: Array = middles + radii * _directions(middles[-1])
        return disturbed


def _directions(values: Array) -> Array:
    """Which way each sample moves each element: at random, then all up, all down, and all away from zero.

    Equal values round alike, so half of the random samples move them alike. The values are the only seed,
    so neither names nor the rest of the graph can change a verdict.
    """
    sizes = np.abs(values).astype(np.float32).ravel()
    rng = np.random.default_rng(zlib.crc32(sizes.tobytes()))
    distinct, which = np.unique(sizes, return_inverse=True)
    outward, half = np.where(values < 0, -1, 1).ravel(), _RANDOM_SAMPLES // 2
    apart = rng.choice((-1, 1), (half, sizes.size))
    alike = rng.choice((-1, 1), (half, distinct.size))[:, which] * outward
    up = np.ones(sizes.size)
    return np.vstack([apart, alike, up, -up, outward]).reshape(-1, *np.shape(values))


def _narrowed(accepted: Range, likely: Range, where: Array) -> Range:
    where = where & (likely.low <= accepted.high) & (accepted.low <= likely.high)
    if accepted.nan is not None:
        where = where & ~accepted.nan
    low = np.where(where, np.maximum(accepted.low, likely.low), accepted.low)
    high = np.where(where, np.minimum(accepted.high, likely.high), accepted.high)
    return Range(low, high, accepted.nan, accepted.poles)


def _is_explained(accepted: Range, reach: Array) -> Array:
    """Where the samples account for the range, which they do not near a step, a pole or an overflow."""
    width = accepted.high - accepted.low
    uncertain = reach[(width > 0) & np.isfinite(reach)]
    # Just below a kink, such as ReLU's, no sample moves, but the range is no wider than its neighbours'.
    usual = np.quantile(uncertain, 0.75) if uncertain.size else 0
    explained: Array = width <= _JUMP * np.maximum(reach, usual)
    return explained if accepted.nan is None else explained & ~accepted.nan
