"""What pooling and convolution share: a window that slides over the spatial axes of a layout."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from ..errors import InvalidCase, unknown
from ..limits import MAX_TENSOR_ELEMENTS, MAX_WINDOW_READS
from ..tensor import Shape, TensorType
from .attributes import Geometry
from .edits import Edit, Order, Picks, Variants, span
from .facts import PADDING, Fact, either
from .node import Node
from .signature import Label, run_of
from .window_axis import WindowAxis as WindowAxis
from .window_edits import Slide, only_windows, other_windows

Layout = Literal["NCW", "NWC", "NCHW", "NHWC", "NCDHW", "NDHWC"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)
Padding = tuple[tuple[int, int], ...]

if TYPE_CHECKING:
    from ..facts import Site


def split_shape(layout: Layout, shape: Shape) -> tuple[int, int, Shape]:
    """Batch, channels and spatial extents."""
    return (shape[0], shape[-1], shape[1:-1]) if layout[-1] == "C" else (shape[0], shape[1], shape[2:])


def join_shape(layout: Layout, batch: int, channels: int, spatial: Sequence[int]) -> Shape:
    return (batch, *spatial, channels) if layout[-1] == "C" else (batch, channels, *spatial)


@lru_cache
def layout_perm(source: str, target: str) -> tuple[int, ...]:
    """The transpose that takes a tensor from one layout to another of the same rank."""
    return tuple(source.index(letter) for letter in target)


@lru_cache(2**14)
def _axis(
    extent: int, size: int, stride: int, padding: tuple[int, int], dilation: int, ceil: bool
) -> WindowAxis:
    return WindowAxis(extent, size, stride, *padding, dilation, ceil)


def _windows(at: "Site") -> list[WindowAxis]:
    axes: list[WindowAxis] = at.node.axes(*at.operands)
    return axes


def _has_unit_extent(at: "Site") -> bool:
    _, channels, spatial = split_shape(at.node.layout, at.operands[0].shape)
    return 1 in (channels, *spatial)


def _padded_before(at: "Site") -> list[str]:
    if not (maker := at.maker(0)) or maker.op != "pad":
        return []
    pairs = zip(at.node.layout, maker.attributes()["padding"], strict=True)
    return [{"N": "batch", "C": "channels"}.get(letter, "space") for letter, widths in pairs if any(widths)]


_FACTS: tuple[Fact, ...] = (
    Fact("layout", "", lambda at: at.node.layout),
    Fact("extent", "an extent {}", lambda at: max(axis.padded for axis in _windows(at)), 2),
    Fact("axes", "{} axes longer than 1", lambda at: sum(axis.padded > 1 for axis in _windows(at)), 2),
    Fact(
        "size",
        "a window of {} elements",
        lambda at: math.prod(axis.size for axis in _windows(at)),
        2,
        need=True,
    ),
    Fact("stride", "", lambda at: max(at.node.stride), 2, feature="stride"),
    Fact("dilation", "", lambda at: max(at.node.dilation), 2, feature="dilation"),
    Fact("overhang", "a window past the padding", lambda at: any(axis.overhang for axis in _windows(at))),
    *PADDING,
    either(
        *("square", "the same size and stride on every axis", "a size or stride that differs between axes"),
        lambda at: len({(axis.size, axis.stride) for axis in _windows(at)}) == 1,
    ),
    either(
        *("global", "a global window", "a window that is not global"),
        lambda at: all(axis.size == axis.extent == axis.padded for axis in _windows(at)),
        feature={"true": "global"},
    ),
    either(
        *("pointwise", "a window of one element", "a window of several elements"),
        lambda at: all(axis.size == 1 for axis in _windows(at)),
    ),
    either("strided", "stride > 1", "stride = 1", lambda at: max(at.node.stride) > 1),
    either("padded", "padding", "no padding", lambda at: any(map(any, at.node.padding))),
    either(
        *("skips", "a stride past the window's span", "a stride within the window's span"),
        lambda at: any(axis.stride > axis.span for axis in _windows(at)),
    ),
    either("unit_extent", "an extent of 1", "no extent of 1", _has_unit_extent),
    Fact("first_padded", "a pad of the operand's {}", _padded_before),
)


class _Layouts(Geometry):
    def weight(self, value: Layout, x: TensorType) -> float:
        """Two dimensions are what most readers and libraries know."""
        return 2 * (4, 3, 5).index(len(value)) + (value[-1] == "C")


class Sliding(Node, frozen=True, kw_only=True):
    """The list attributes have one entry for each spatial axis, outermost first."""

    facts = _FACTS

    layout: Annotated[Layout, _Layouts()]
    stride: Annotated[tuple[int, ...], Geometry()] = ()
    padding: Annotated[Padding, Geometry()] = ()
    dilation: Annotated[tuple[int, ...], Geometry()] = ()

    @property
    def channels_last(self) -> bool:
        return self.layout[-1] == "C"

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        rank = len(self.layout) - 2
        return {"stride": (1,) * rank, "padding": ((0, 0),) * rank, "dilation": (1,) * rank}

    def spelled_out(self, *operands: TensorType) -> Self:
        complete = self.stride and self.padding and self.dilation and not operands[0].quant
        return self if complete else super().spelled_out(*operands)

    def axes(self, *operands: TensorType) -> list[WindowAxis]:
        raise NotImplementedError

    def work(self, *operands: TensorType) -> int:
        return self.result_type(*operands).size * math.prod([axis.size for axis in self.axes(*operands)])

    def variants(self, bold: bool, *operands: TensorType) -> Variants:
        yield from super().variants(bold, *operands)
        for slides in other_windows(self.axes(*operands), bold):
            yield partial(self._with_windows, slides, operands)
        batch, channels, spatial = split_shape(self.layout, tuple(range(len(self.layout))))
        for layout in LAYOUTS:
            # Outer axes are added, or the shortest ones are dropped.
            rank, shortest = len(layout) - 2, sorted(spatial, key=operands[0].shape.__getitem__)
            kept: list[Any] = [None] * (rank - len(spatial)) + sorted(shortest[-rank:])
            yield partial(Edit, self, order=join_shape(layout, batch, channels, kept))
        yield partial(Edit, self, order=join_shape(self.layout, batch, channels, spatial[::-1]))

    def cropped(self, picks: Picks, *operands: TensorType) -> Edit:
        slides = [
            only_windows(axis, int(picks[index][0]), len(picks[index])) if index in picks else (axis, 0)
            for index, axis in enumerate(self.axes(*operands), 2 - self.channels_last)
        ]
        return self._with_windows(slides, operands)

    def fitted(self, result: Shape, *operands: TensorType) -> Self:
        """A window that has outgrown its data gets padding."""
        if any(kind.rank != len(self.layout) for kind in operands[:2]):
            return self
        pairs = [(x.before, x.after + max(0, x.span - x.padded)) for x in self.axes(*operands)]
        return self.replace(padding=tuple(pairs))

    def rearranged(self, order: Order) -> Self:
        letters = "".join(["" if axis is None else self.layout[axis] for axis in order])
        layout = next(
            (x for x in LAYOUTS if len(x) == len(order) and (x[-1] == "C") == (letters[-1] == "C")), None
        )
        if not layout or not {"N", "C"} <= set(letters):
            raise InvalidCase(f"no layout has the axes {letters}")
        first = 2 - self.channels_last
        spatial = [axis for axis in order if axis is None or self.layout[axis] not in "NC"]
        changes = {
            name: tuple([neutral if axis is None else getattr(self, name)[axis - first] for axis in spatial])
            for name, neutral in {"size": 1, "stride": 1, "padding": (0, 0), "dilation": 1}.items()
            if name in self.attribute_types
        }
        return self.replace(layout=layout, **changes)

    def _with_windows(self, slides: list[Slide], operands: Sequence[TensorType]) -> Edit:
        """The size of a window is an attribute, or else the shape of the second operand."""
        data, taps, axes = {}, {}, [axis for axis, _ in slides]
        pairs = zip(slides, self.axes(*operands), strict=True)
        for index, ((new, start), old) in enumerate(pairs, 2 - self.channels_last):
            if new.extent != old.extent:
                data[index] = span(new.extent, old.extent, start)
            if new.size != old.size:
                taps[index] = span(new.size, old.size)
        node = self.replace(
            stride=tuple([axis.stride for axis in axes]),
            padding=tuple([(axis.before, axis.after) for axis in axes]),
            dilation=tuple([axis.dilation for axis in axes]),
        )
        if "size" in self.attribute_types:
            return Edit(node.replace(size=tuple([axis.size for axis in axes])), [data])
        return Edit(node, [data, taps])

    def _laid_out(self, outer: str, inner: str) -> tuple[Label, ...]:
        """Labels for a tensor in the node's layout, from the names of its N and C axes."""
        names = {"N": outer, "C": inner}
        return tuple([run_of(names.get(letter, "_"), 1)[0] for letter in self.layout])

    def _axes(self, x: TensorType, sizes: Shape, ceil: bool) -> list[WindowAxis]:
        spatial = x.shape[1:-1] if self.layout[-1] == "C" else x.shape[2:]
        pairs, ceils = map(tuple, self.padding), (ceil,) * len(sizes)
        return list(map(_axis, spatial, sizes, self.stride, pairs, self.dilation, ceils))

    def _check_attributes(self, x: TensorType, **more: Shape) -> None:
        if self.layout not in LAYOUTS:
            raise InvalidCase(unknown("layout", self.layout, LAYOUTS))
        if x.rank != len(self.layout):
            raise InvalidCase(
                f"layout {self.layout} needs rank {len(self.layout)}, not shape {list(x.shape)}"
            )
        rank = x.rank - 2
        for name, values in {**more, "stride": self.stride, "dilation": self.dilation}.items():
            if len(values) != rank or min(values) < 1 or max(values) > MAX_TENSOR_ELEMENTS:
                raise InvalidCase(
                    f"{name} needs {rank} number(s) from 1 to {MAX_TENSOR_ELEMENTS:,}, not {list(values)}"
                )
        if len(self.padding) != rank or min(map(min, self.padding)) < 0:
            raise InvalidCase(f"padding needs {rank} [before, after] pair(s), none of them negative")

    def _result_shape(self, x: TensorType, axes: list[WindowAxis], channels: int, depth: int) -> Shape:
        """The result's shape, where each of its elements reads `depth` channels."""
        batch, in_channels, _ = split_shape(self.layout, x.shape)
        padded, reads = batch * in_channels, depth
        for axis in axes:
            if axis.span > axis.padded:
                raise InvalidCase(f"a window spans {axis.span}, more than the padded extent of {axis.padded}")
            padded *= axis.padded
            reads *= axis.size
        if padded > 2 * MAX_TENSOR_ELEMENTS:
            raise InvalidCase(f"the padded input is past the limit of {2 * MAX_TENSOR_ELEMENTS:,} elements")
        shape = join_shape(self.layout, batch, channels, [axis.windows for axis in axes])
        if reads * math.prod(shape) > MAX_WINDOW_READS:
            raise InvalidCase(f"its windows are past the limit of {MAX_WINDOW_READS:,} reads in all")
        return shape
