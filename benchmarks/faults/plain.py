"""A correct NumPy backend for every op, in methods small enough that a fault overrides just one."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from graphparity.backends.base import Backend
from graphparity.graph.case import Case, Memory
from graphparity.graph.ops import Node, WindowAxis
from graphparity.graph.tensor import FINITE_RANGE, NUMPY_DTYPE, Array, DType, Quant, TensorType

FORMULAS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "squared_difference": lambda a, b: np.square(a - b),
    # np.power takes a square root for one exponent of 0.5, which is NaN and not inf for -inf.
    "pow": lambda a, b: np.float_power(a, b).astype(np.result_type(a, b)),
    "prelu": lambda x, alpha: np.where(x >= 0, x, alpha * x),
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
}
PADDING = -1  # the offset of a tap that lies outside the data


class Step(NamedTuple):
    """One node about to run, with all that a kernel may look at."""

    node: Any  # each kernel knows the class of its node
    operands: Sequence[Array]
    types: Sequence[TensorType]
    result: TensorType
    case: Case

    @property
    def x(self) -> Array:
        return self.operands[0]

    @property
    def dtype(self) -> DType:
        return self.types[-1].dtype

    def producer(self, op: str, slot: int = 0) -> "Step | None":
        """The step that computed an operand, if it is that op. It comes without its operands' values."""
        graph = self.case.graph
        for node in graph.nodes:
            if node.name == self.node.inputs[slot] and node.op == op:
                return Step(node, (), graph.operand_types(node), self.types[slot], self.case)
        return None

    def memory(self, slot: int = 0) -> Memory:
        return self.case.hints.memory.get(self.node.inputs[slot], "contiguous")

    def pools(self, *layouts: str) -> bool:
        return self.node.op == "pool" and self.node.layout in layouts

    def with_operands(self, *operands: Array) -> "Step":
        return self._replace(operands=operands)

    def with_attributes(self, **changes: Any) -> "Step":
        return self._replace(node=self.node.replace(**changes))


class PlainBackend(Backend):
    """Each kernel is the method named after its op; the two-operand ops share `binary`."""

    def run(self, case: Case) -> Sequence[Array]:
        with np.errstate(all="ignore"):
            return super().run(case)

    def run_node(self, node: Node, operands: list[Array], case: Case) -> Array:
        graph = case.graph
        return self.execute(Step(node, operands, graph.operand_types(node), graph.types[node.name], case))

    def execute(self, step: Step) -> Array:
        kernel = self.binary if step.node.op in FORMULAS else getattr(self, step.node.op)
        return np.asarray(kernel(step))

    # Numbers

    def load(self, step: Step, slot: int = 0) -> Array:
        """An operand's real values: float32 for the floats, float64 for codes."""
        x, kind = step.operands[slot], step.types[slot]
        if kind.quant:
            return (x.astype(np.float64) - kind.quant.zero_point) * kind.quant.scale
        return x if kind.dtype in ("int32", "bool") else x.astype(np.float32, copy=False)

    def store(self, step: Step, real: Array) -> Array:
        """Real values rounded to the result's type."""
        if step.result.quant:
            real = self.saturate(step, self.codes(step, real, step.result.quant))
        return np.asarray(real).astype(NUMPY_DTYPE[step.result.dtype], copy=False)

    def codes(self, step: Step, real: Array, quant: Quant) -> Array:
        return self.nearest(step, np.asarray(real, np.float64) / quant.scale) + quant.zero_point

    def nearest(self, step: Step, value: Array) -> Array:
        return np.rint(value)

    def saturate(self, step: Step, codes: Array) -> Array:
        least, greatest = FINITE_RANGE[step.result.dtype]
        return np.fmin(np.fmax(codes, least), greatest)

    def total(self, step: Step, terms: Array) -> Array:
        """The sum along the last axis."""
        return terms.sum(-1)

    # Moving data

    def reshape(self, step: Step) -> Array:
        return step.x.reshape(step.node.shape)

    def transpose(self, step: Step) -> Array:
        return step.x.transpose(step.node.perm)

    def broadcast_to(self, step: Step) -> Array:
        return np.broadcast_to(step.x, step.node.shape)

    def pad(self, step: Step) -> Array:
        padded = np.full(step.result.shape, step.node.value, step.x.dtype)
        padded[self.interior(step)] = step.x
        return padded

    def interior(self, step: Step) -> tuple[slice, ...]:
        """Where a pad's operand lies in its result."""
        axes = zip(step.node.padding, step.types[0].shape, strict=True)
        return tuple(slice(before, before + extent) for (before, _), extent in axes)

    def concat(self, step: Step) -> Array:
        return np.concatenate(step.operands, step.node.axis)

    def weights_reshape(self, step: Step) -> Array:
        rows = np.concatenate([operand.reshape(len(operand), -1) for operand in step.operands], axis=1)
        return self.grouped(step, rows).swapaxes(1, 2)

    def grouped(self, step: Step, rows: Array) -> Array:
        """One row a filter, as (groups, filters of a group, row)."""
        return rows.reshape(step.node.groups, -1, rows.shape[-1])

    # Element by element

    def binary(self, step: Step) -> Array:
        return self.store(step, self.combine(step, self.load(step, 0), self.load(step, 1)))

    def combine(self, step: Step, a: Array, b: Array) -> Array:
        return FORMULAS[step.node.op](a, b)

    def select(self, step: Step) -> Array:
        return np.where(*step.operands)

    def clamp(self, step: Step) -> Array:
        least, greatest = step.node.bounds
        return self.store(step, np.minimum(np.maximum(self.load(step), least), greatest))

    def quantize(self, step: Step) -> Array:
        return self.store(step, self.load(step))

    def dequantize(self, step: Step) -> Array:
        return self.store(step, self.load(step))

    # Along axes

    def matmul(self, step: Step) -> Array:
        sums = self.load(step, 0) @ self.load(step, 1)
        return self.store(step, sums + self.bias(step) if len(step.operands) == 3 else sums)

    def softmax(self, step: Step) -> Array:
        x = self.load(step).swapaxes(step.node.axis, -1)
        powers = np.exp(x - x.max(-1, keepdims=True))
        return self.store(step, (powers / self.total(step, powers)[..., None]).swapaxes(step.node.axis, -1))

    # Sliding windows

    def axes(self, step: Step) -> list[WindowAxis]:
        return step.node.axes(*step.types)

    def positions(self, step: Step) -> list[Array]:
        """For each axis, where the taps fall, as (windows, size). The data starts at 0."""
        return [
            np.add.outer(np.arange(axis.windows) * axis.stride, np.arange(axis.size) * axis.dilation)
            - axis.before
            for axis in self.axes(step)
        ]

    def offsets(self, step: Step) -> Array:
        """Each tap's offset into a plane, or PADDING, as (windows, taps)."""
        offsets = np.zeros((1, 1), np.intp)
        for axis, positions in zip(self.axes(step), self.positions(step), strict=True):
            outer, inner = offsets[:, None, :, None], positions[:, None]
            real = (outer != PADDING) & (inner >= 0) & (inner < axis.extent)
            offsets = np.where(real, outer * axis.extent + inner, PADDING)
            offsets = offsets.reshape(len(outer) * len(inner), -1)
        return offsets

    def planes(self, step: Step, x: Array) -> Array:
        """A tensor in the node's layout as (batch, channels, plane)."""
        if step.node.channels_last:
            return x.reshape(len(x), -1, x.shape[-1]).swapaxes(1, 2)
        return x.reshape(*x.shape[:2], -1)

    def from_planes(self, step: Step, planes: Array) -> Array:
        return (planes.swapaxes(1, 2) if step.node.channels_last else planes).reshape(step.result.shape)

    def taps(self, step: Step, fill: float) -> Array:
        """The real values under each window, as (batch, channels, windows, taps)."""
        planes = self.planes(step, self.load(step))
        # PADDING indexes this extra last cell.
        border = np.full((*planes.shape[:2], 1), fill, planes.dtype)
        return np.concatenate([planes, border], axis=2).take(self.offsets(step), axis=2)

    def pool(self, step: Step) -> Array:
        pooled = self.maximum(step) if step.node.kind == "max" else self.average(step)
        return self.store(step, self.from_planes(step, pooled))

    def lowest(self, step: Step) -> float:
        return FINITE_RANGE["int32"][0] if step.dtype == "int32" else -math.inf

    def maximum(self, step: Step) -> Array:
        return self.taps(step, self.lowest(step)).max(-1)

    def average(self, step: Step) -> Array:
        taps = self.taps(step, 0)
        divisor = self.divisor(step).astype(taps.dtype)
        if step.node.kind == "l2":
            return np.sqrt(self.total(step, taps * taps) / divisor)
        return self.total(step, taps) / divisor

    def divisor(self, step: Step) -> Array:
        return reduce(np.multiply.outer, self.counts(step)).ravel()

    def counts(self, step: Step) -> list[Array]:
        """For each axis, how many taps of each window count towards an average."""
        counts = []
        for axis, positions in zip(self.axes(step), self.positions(step), strict=True):
            before, after = (0, 0) if step.node.exclude_padding else (axis.before, axis.after)
            counts.append(((positions >= -before) & (positions < axis.extent + after)).sum(-1))
        return counts

    def max_pool_indices(self, step: Step) -> Array:
        offsets = self.offsets(step)
        cells = offsets[np.arange(len(offsets)), self.winners(step, offsets).argmax(-1)]
        return self.from_planes(step, self.item_offsets(step, cells)).astype(np.int32)

    def winners(self, step: Step, offsets: Array) -> Array:
        """Which taps hold their window's maximum. A NaN beats every number."""
        taps = self.taps(step, self.lowest(step))
        return ((taps == taps.max(-1, keepdims=True)) | (taps != taps)) & (offsets != PADDING)

    def item_offsets(self, step: Step, cells: Array) -> Array:
        """Offsets into a plane, as (batch, channels, windows), made offsets into a batch item."""
        channels = cells.shape[1]
        channel = np.arange(channels)[:, None]
        if step.node.channels_last:
            return cells * channels + channel
        return channel * (step.x[0].size // channels) + cells

    def conv2d(self, step: Step) -> Array:
        sums = self.multiply(step, self.filters(step), self.columns(step))
        sums = sums.reshape(len(sums), -1, sums.shape[-1])
        if len(step.operands) == 3:
            sums = sums + self.bias(step)[:, None]
        return self.store(step, self.from_planes(step, sums))

    def columns(self, step: Step) -> Array:
        """im2col: (batch, groups, channels of a group × taps, windows)."""
        taps = self.taps(step, 0).swapaxes(2, 3)
        return taps.reshape(len(taps), step.node.groups, -1, taps.shape[-1])

    def filters(self, step: Step) -> Array:
        """(groups, filters of a group, channels of a group × taps)."""
        weights = self.planes(step, self.load(step, 1))
        return self.grouped(step, weights.reshape(len(weights), -1))

    def bias(self, step: Step) -> Array:
        return self.load(step, 2)

    def multiply(self, step: Step, filters: Array, columns: Array) -> Array:
        return filters @ columns
