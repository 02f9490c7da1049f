"""Convolution, and the rearrangement of its weights into a matrix."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np

from ..errors import InvalidCase
from ..tensor import DTYPES, FLOATS, Array, TensorType
from .attributes import Geometry, nearby, smaller
from .edits import Edit, Picks, Variants, span
from .facts import Fact
from .node import Node
from .registry import op
from .signature import Labels, Signature
from .sliding import Sliding, WindowAxis, split_shape

if TYPE_CHECKING:
    from ..facts import Site
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals

_GROUPS = Fact("groups", "", lambda at: at.node.groups, 2, feature="groups")


def _check_weights(groups: int, weights: TensorType, bias: TensorType | None = None) -> None:
    if weights.rank != 4:
        raise InvalidCase(f"the weights need rank 4, not shape {list(weights.shape)}")
    filters = weights.shape[0]
    if groups < 1 or filters % groups:
        raise InvalidCase(f"{filters} filter(s) do not split into {groups} group(s)")
    if bias and bias.shape != (filters,):
        raise InvalidCase(f"the bias needs shape [{filters}], not {list(bias.shape)}")
    if bias and weights.quant:
        raise InvalidCase("quantized weights take no bias")


def _grouped(groups: int, each: int, old_groups: int, old_each: int) -> Array:
    """Positions for so many groups of so many members."""
    return np.ravel(span(groups, old_groups)[:, None] * old_each + span(each, old_each))


def _other_counts(counts: tuple[int, ...], bold: bool) -> Iterator[tuple[int, ...]]:
    for index, count in enumerate(counts):
        yield from ((*counts[:index], n, *counts[index + 1 :]) for n in (smaller if bold else nearby)(count))


@op("weights_reshape")
class WeightsReshape(Node, frozen=True, kw_only=True):
    """One matrix for each group, with a column for each filter and the bias as its last row."""

    signature = Signature("weights: T[filters, _, _, _], bias?: T[filters] -> T[_, _, _]", T=DTYPES)
    on_codes = True
    facts = (*Node.facts, _GROUPS)

    op: str = "weights_reshape"
    groups: Annotated[int, Geometry()] = 1

    def result_type(self, *operands: TensorType) -> TensorType:
        _check_weights(self.groups, *operands)
        weights, *bias = operands
        filters = weights.shape[0]
        return weights.with_shape((self.groups, weights.size // filters + len(bias), filters // self.groups))

    def reference(self, m: "Intervals", *operands: "Range") -> "Range":
        def matrices(parts: list[Array]) -> Array:
            rows = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
            return rows.reshape(self.groups, -1, rows.shape[1]).transpose(0, 2, 1)

        return m.joined(matrices, operands)

    def to_onnx(self, w: "Writer", *operands: str) -> str:
        rows = [w.reshape(part, self.groups, w.result.shape[2], -1) for part in operands]
        return w.transpose(w.op("Concat", *rows, axis=2) if rows[1:] else rows[0], (0, 2, 1))

    def variants(self, bold: bool, *operands: TensorType) -> Variants:
        old = self.groups, operands[0].shape[0] // self.groups
        for groups, each in _other_counts(old, bold):
            yield partial(Edit, self.replace(groups=groups))
            yield partial(Edit, self.replace(groups=groups), [{0: _grouped(groups, each, *old)}])


def _is_depthwise(at: "Site") -> bool:
    return split_shape(at.node.layout, at.operands[1].shape)[:2] == (at.node.groups, 1)


@op("conv2d")
class Conv2d(Sliding, frozen=True, kw_only=True):
    """The weights are (O, I/G, H, W) for NCHW and (O, H, W, I/G) for NHWC."""

    signature = Signature(
        "x: T[batch, channels, _, _], weights: T[filters, channels, _, _], bias?: T[filters]"
        " -> T[batch, filters, _, _]",
        T=FLOATS,
    )
    facts = (*Sliding.facts, _GROUPS, Fact("depthwise", "one filter for each channel", _is_depthwise))

    op: str = "conv2d"
    groups: Annotated[int, Geometry()] = 1

    def labels(self, *operands: TensorType) -> Labels:
        """In groups, the weights have only some of the channels, and a filter's place picks them."""
        grouped = self.groups > 1
        weights = self._laid_out("filters", "_" if grouped else "channels")
        labels = self._laid_out("batch", "channels"), weights, weights[:1]
        whole = frozenset(["filters"] * grouped)
        return Labels(labels[: len(operands)], self._laid_out("batch", "filters"), whole)

    def work(self, *operands: TensorType) -> int:
        return super().work(*operands) * split_shape(self.layout, operands[1].shape)[1]

    def axes(self, *operands: TensorType) -> list[WindowAxis]:
        return self._axes(operands[0], split_shape(self.layout, operands[1].shape)[2], ceil=False)

    def result_type(self, *operands: TensorType) -> TensorType:
        x, weights = operands[:2]
        if self.layout not in ("NCHW", "NHWC"):
            raise InvalidCase(f"takes layout NCHW or NHWC, not {self.layout}")
        self._check_attributes(x)
        _check_weights(self.groups, *operands[1:])
        filters, depth, _ = split_shape(self.layout, weights.shape)
        channels = split_shape(self.layout, x.shape)[1]
        if channels != depth * self.groups:
            raise InvalidCase(f"the weights read {depth} × {self.groups} channel(s), but x has {channels}")
        return x.with_shape(self._result_shape(x, self.axes(x, weights), filters, depth))

    def reference(self, m: "Intervals", *operands: "Range") -> "Range":
        return m.convolved(self, operands)

    def to_onnx(self, w: "Writer", *operands: str) -> str:
        from ..onnx.export_windows import conv2d

        return conv2d(w, self, list(operands), w.types)

    def variants(self, bold: bool, *operands: TensorType) -> Variants:
        filters, depth, _ = split_shape(self.layout, operands[1].shape)
        axis, each = self.layout.index("C"), filters // self.groups
        for groups, new_depth, new_each in _other_counts((self.groups, depth, each), bold):
            x = {axis: _grouped(groups, new_depth, self.groups, depth)}
            weights = {0: _grouped(groups, new_each, self.groups, each), axis: span(new_depth, depth)}
            yield partial(Edit, self.replace(groups=groups), [x, weights])
        if self.groups > 1 and not bold:  # as many channels in one group, to tell the two needs apart
            yield partial(Edit, self.replace(groups=1), [{}, {axis: span(depth * self.groups, depth)}])
        yield from super().variants(bold, *operands)

    def cropped(self, picks: Picks, *operands: TensorType) -> Edit:
        """One filter reads only the channels of its group."""
        edit, axis = super().cropped(picks, *operands), self.layout.index("C")
        if self.groups == 1 or len(picks.get(axis, ())) != 1:
            return edit
        filters, depth, _ = split_shape(self.layout, operands[1].shape)
        channels = np.arange(depth) + picks[axis][0] // (filters // self.groups) * depth
        return Edit(edit.node.replace(groups=1), [{**edit.picks[0], axis: channels}])
