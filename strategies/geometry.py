"""Pooling and convolution windows, valid by construction."""

from typing import Literal, NamedTuple

from ..graph.ops import LAYOUTS, Layout, WindowAxis
from ..graph.tensor import Shape
from . import extents
from .choices import Choices

# Libraries keep special paths for square and global windows, and overflow in large ones.
Style = Literal["free", "square", "global", "large", "long"]
STYLES: tuple[Style, ...] = ("free",) * 9 + ("square",) * 9 + ("global",) * 2 + ("large",) * 2 + ("long",)


class Wish(NamedTuple):
    """The window sizes wished for, before the input's extents are known."""

    style: Style
    sizes: Shape
    stride: int | None = None


SPECIAL = (
    *(Wish("square", (size, size), stride) for size, stride in ((2, 2), (2, 2), (3, 2), (3, 1))),
    *(Wish(style, ()) for style in ("global", "large")),
)
SUMS_OVERFLOW = 900  # elements in a window, past which narrow accumulators give way


def layouts_of(rank: int) -> tuple[Layout, ...]:
    return tuple(layout for layout in LAYOUTS if len(layout) == rank)


def wish_for(choices: Choices, rank: int, budget: int, style: Style | None = None) -> Wish:
    style = style or choices.pick(STYLES)
    if style == "square" and choices.chance(0.55):  # the windows of real networks
        size, stride = choices.pick(((2, 2), (2, 2), (3, 2), (3, 1), (1, 2)))
        return Wish(style, (size,) * rank, stride)
    if style == "square":
        return Wish(style, (choices.pick((2, 2, 3, 3, 3, 1, 4, 5, 7)),) * rank)
    if style == "free":
        return Wish(style, tuple([choices.pick((1, 1, 2, 2, 2, 3, 3, 4, 5, 6)) for _ in range(rank)]))
    if style == "long":  # on one axis, as in a 1×7 convolution
        along = choices.integer(0, rank - 1)
        return Wish(style, (1,) * along + (extents.wide(choices, budget),) + (1,) * (rank - 1 - along))
    reach = max(2, int(min(budget, 4096) ** (1 / rank)))
    return Wish(style, tuple([choices.integer(1 + reach // 3, reach) for _ in range(rank)]))


def window_axes(
    choices: Choices, wish: Wish, spatial: Shape, *, dilates: bool, pools: bool, plain: bool = False
) -> list[WindowAxis]:
    """A pooling window may round up and must hold data. A convolution's may lie wholly in padding."""
    ceil = pools and not plain and choices.chance(0.4)
    if wish.style == "global":
        return [WindowAxis(n, n, choices.pick((1, 1, n)), ceil=ceil) for n in spatial]
    padding = "none" if plain else choices.pick(("none", "none", "same", "symmetric", "free", "free"))
    dilated = dilates and not plain and choices.chance(0.15 if wish.style == "square" else 0.4)
    axes: list[WindowAxis] = []
    for extent, size in zip(spatial, wish.sizes, strict=True):
        if wish.style == "square" and axes:
            stride, dilation = axes[0].stride, axes[0].dilation
        else:
            usual = (1, 1, 2, 2, 2, 2, size) if wish.style == "square" else (1, 1, 2, 2, 3, size)
            stride = wish.stride or choices.pick((*usual, 3, size + 1))
            dilation = choices.pick((1, 2, 2, 3, 4)) if dilated else 1
            if extent > 2 * size + 4 and not wish.stride and choices.chance(0.15):
                far = extents.wide(choices, max(1, (extent - 1) // size))
                stride, dilation = (stride, far) if dilated else (far, dilation)
        if wish.style in ("large", "long"):  # keeps the reads near the size of the input
            stride = max(stride, min(size, extent - size) // 3)
        axis = WindowAxis(extent, size, stride, dilation=dilation, ceil=ceil)
        axes.append(_made_valid(_padded(choices, axis, padding), pools))
    return axes


def _padded(choices: Choices, axis: WindowAxis, padding: str) -> WindowAxis:
    if padding == "none":
        return axis
    if padding == "same":
        before, after = axis.same_padding
    elif padding == "symmetric":
        before = after = choices.pick((axis.size // 2, min(1, axis.size - 1), (axis.span - 1) // 2))
    else:
        most = min(axis.span - 1, 8 if axis.size < 10 else 300) + choices.chance(0.3) * 2
        before, after = choices.integer(0, most), choices.integer(0, most)
    return axis._replace(before=before, after=after)


def _made_valid(axis: WindowAxis, needs_data: bool) -> WindowAxis:
    """The nearest valid window: first the dilation gives way, then the size, then the padding."""
    if axis.span > axis.padded or (needs_data and axis.dilation > 1 and not axis.every_window_has_data):
        axis = axis._replace(dilation=1, size=min(axis.size, axis.padded))
    if needs_data and not axis.every_window_has_data:
        before, after = min(axis.before, axis.size - 1), min(axis.after, axis.size - 1)
        axis = axis._replace(before=before, after=after)
    return axis


def without_padding(axis: WindowAxis) -> WindowAxis:
    """A window that gives no more outputs than it has inputs."""
    return _made_valid(axis._replace(before=0, after=0), needs_data=True)
