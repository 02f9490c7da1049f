"""Hypothesis strategies for shapes, layouts, windows, values, graphs and cases."""

from collections.abc import Iterable

from hypothesis import event
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from ..graph.case import Case, Graph
from ..graph.limits import MAX_RANK
from ..graph.ops import LAYOUTS, Layout, Sliding, WindowAxis
from ..graph.plugins import load_plugins
from ..graph.tensor import QUANTIZED, DType, Quant, Shape, Tensor, TensorType
from ..graph.windows import Dimension, Window
from . import data, extents
from .choices import Choices
from .drawing import Drawn, DrawnChoices
from .generator import Generator
from .geometry import layouts_of, window_axes, wish_for
from .space import DEFAULT_MAX_ELEMENTS, DEFAULT_MAX_NODES, Space

__all__ = [
    "broadcastable_shapes",
    "cases",
    "execution_windows",
    "graphs",
    "layouts",
    "quants",
    "reshapes",
    "shapes",
    "values",
    "windows",
]


def cases(
    ops: Iterable[str] | None = None,
    dtypes: Iterable[str] | None = None,
    *,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_elements: int = DEFAULT_MAX_ELEMENTS,
) -> st.SearchStrategy[Case]:
    """Graphs with values and hints. They have fan-out, constants and several outputs."""
    load_plugins()
    # Space takes any iterable of names, and keeps a tuple.
    space = Space(ops=ops, dtypes=dtypes, max_nodes=max_nodes, max_elements=max_elements)  # type: ignore[arg-type]
    generator = Generator(space)
    return Drawn(lambda choices: _described(choices.simplified(generator.make)))


def _described(case: Case) -> Case:
    """Tell `--hypothesis-show-statistics` what was drawn."""
    graph, hints = case.graph, case.hints
    drawn: dict[str, list[str]] = {
        "nodes": [str(len(graph.nodes))],
        "op": [node.op for node in graph.nodes],
        "dtype": [kind.dtype for kind in graph.types.values()],
        "layout": [node.layout for node in graph.nodes if isinstance(node, Sliding)],
        "hint": [name if value else f"no {name}" for name, value in hints.stated().items()],
    }
    for what, names in drawn.items():
        for name in names:
            event(f"{what}: {name}")
    return case


def graphs(
    ops: Iterable[str] | None = None,
    dtypes: Iterable[str] | None = None,
    *,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_elements: int = DEFAULT_MAX_ELEMENTS,
) -> st.SearchStrategy[Graph]:
    return cases(ops, dtypes, max_nodes=max_nodes, max_elements=max_elements).map(lambda case: case.graph)


def shapes(
    *, min_rank: int = 0, max_rank: int = MAX_RANK, max_elements: int = 512
) -> st.SearchStrategy[Shape]:
    """Shapes that favour extents of 1 and extents around the widths of vectors."""
    if not 0 <= min_rank <= max_rank <= MAX_RANK or max_elements < 1:
        raise InvalidArgument(f"shapes need 0 ≤ min_rank ≤ max_rank ≤ {MAX_RANK} and max_elements ≥ 1")

    def make(choices: Choices) -> Shape:
        least = (1,) * choices.integer(min_rank, max_rank)
        return extents.shape(choices, least, min(max_elements, choices.pick((extents.LARGE, max_elements))))

    return Drawn(make)


def broadcastable_shapes(count: int = 2, *, max_elements: int = 512) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Shapes that broadcast together, to at most `max_elements`."""
    whole = shapes(max_elements=max_elements)
    return whole.flatmap(lambda x: Drawn(lambda c: tuple([extents.squeezed(c, x) for _ in range(count)])))


def reshapes(shape: Shape) -> st.SearchStrategy[Shape]:
    """Shapes with as many elements as `shape`."""
    return Drawn(lambda choices: extents.reshaped(choices, shape))


def layouts(spatial_rank: int | None = None) -> st.SearchStrategy[Layout]:
    return st.sampled_from(LAYOUTS if spatial_rank is None else layouts_of(spatial_rank + 2))


def windows(
    spatial: Shape | None = None, *, dilation: bool = True
) -> st.SearchStrategy[tuple[WindowAxis, ...]]:
    """Valid pooling windows over the given spatial extents, or over two drawn ones: one entry an axis."""

    def make(choices: Choices) -> tuple[WindowAxis, ...]:
        wish = wish_for(choices, len(spatial) if spatial else 2, 512)
        over = spatial or extents.shape(choices, wish.sizes, 512)
        return tuple(window_axes(choices, wish, over, dilates=dilation, pools=True))

    return Drawn(make)


def quants(dtype: DType = "uint8") -> st.SearchStrategy[Quant]:
    return Drawn(lambda choices: data.quant(choices, dtype))


def values(shape: Shape, dtype: DType = "float32") -> st.SearchStrategy[Tensor]:
    """Tensors of ordinary values, ties, extremes, subnormals, infinities and NaN."""

    def make(choices: DrawnChoices) -> Tensor:
        kind = TensorType(dtype, shape, data.quant(choices, dtype) if dtype in QUANTIZED else None)
        return choices.editor()(Tensor(data.values(choices, kind, choices.pick(data.PROFILES)), kind.quant))

    return Drawn(make)


def execution_windows(
    *,
    min_rank: int = 1,
    max_rank: int = 3,
    min_iterations: int = 1,
    max_iterations: int = 6,
    max_start: int = 8,
    max_step: int = 5,
) -> st.SearchStrategy[Window]:
    """Valid windows; the iterations are those of each dimension. They shrink to one element at the origin."""
    if not 0 <= min_rank <= max_rank <= MAX_RANK:
        raise InvalidArgument(f"needs 0 ≤ min_rank ≤ max_rank ≤ {MAX_RANK}, not {min_rank} and {max_rank}")
    if not 0 <= min_iterations <= max_iterations or max_start < 0 or max_step < 1:
        raise InvalidArgument("needs 0 ≤ min_iterations ≤ max_iterations, max_start ≥ 0 and max_step ≥ 1")
    dimensions = st.builds(
        lambda iterations, start, step: Dimension(start, start + iterations * step, step),
        st.integers(min_iterations, max_iterations),
        st.integers(0, max_start),
        st.integers(1, max_step),
    )
    return st.lists(dimensions, min_size=min_rank, max_size=max_rank).map(tuple).map(Window)
