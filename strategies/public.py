"""The generator's parts as Hypothesis strategies."""

from collections.abc import Iterable

from hypothesis import event
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from ..graph.case import Case, Graph
from ..graph.limits import MAX_RANK
from ..graph.ops import LAYOUTS, Layout, Sliding, WindowAxis
from ..graph.ops.elementwise import broadcast_shape
from ..graph.tensor import QUANTIZED, DType, Quant, Shape, Tensor, TensorType
from . import data, extents, sliding
from .choices import Choices
from .drawing import Drawn
from .generator import Generator
from .space import DEFAULT_MAX_ELEMENTS, DEFAULT_MAX_NODES, Space


def cases(
    ops: Iterable[str] | None = None,
    dtypes: Iterable[str] | None = None,
    *,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_elements: int = DEFAULT_MAX_ELEMENTS,
) -> st.SearchStrategy[Case]:
    """Graphs with values and hints. They have fan-out, constants and several outputs."""
    # Space takes any iterable of names, and keeps a tuple.
    space = Space(ops=ops, dtypes=dtypes, max_nodes=max_nodes, max_elements=max_elements)  # type: ignore[arg-type]
    generator = Generator(space)
    return Drawn(lambda choices: _described(generator.make(choices)))


def _described(case: Case) -> Case:
    """Tell `--hypothesis-show-statistics` what was drawn."""
    graph, hints = case.graph, case.hints
    drawn = {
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

    def make(choices: Choices, first: Shape) -> tuple[Shape, ...]:
        found = [first]
        while len(found) < count:
            found.append(extents.partner(choices, broadcast_shape(*found), max_elements))
        return tuple(found)

    return shapes(max_elements=max_elements).flatmap(lambda first: Drawn(lambda c: make(c, first)))


def reshapes(shape: Shape) -> st.SearchStrategy[Shape]:
    """Shapes with as many elements as `shape`."""
    return Drawn(lambda choices: extents.reshaped(choices, shape))


def layouts(spatial_rank: int | None = None) -> st.SearchStrategy[Layout]:
    return st.sampled_from([layout for layout in LAYOUTS if spatial_rank in (None, len(layout) - 2)])


def windows(
    spatial: Shape | None = None, *, dilation: bool = True
) -> st.SearchStrategy[tuple[WindowAxis, ...]]:
    """Valid pooling windows over the given spatial extents, or over two drawn ones: one entry an axis."""

    def make(choices: Choices) -> tuple[WindowAxis, ...]:
        wish = sliding.kernel(choices, len(spatial) if spatial else 2, 512)
        over = spatial or extents.shape(choices, wish.sizes, 512)
        return tuple(sliding.window_axes(choices, wish, over, dilates=dilation, pools=True))

    return Drawn(make)


def quants(dtype: DType = "uint8") -> st.SearchStrategy[Quant]:
    return Drawn(lambda choices: data.quant(choices, dtype))


def values(shape: Shape, dtype: DType = "float32") -> st.SearchStrategy[Tensor]:
    """Tensors of ordinary values, ties, extremes, subnormals, infinities and NaN."""

    def make(choices: Choices) -> Tensor:
        kind = TensorType(dtype, shape, data.quant(choices, dtype) if dtype in QUANTIZED else None)
        return Tensor(data.values(choices, kind, choices.pick(data.PROFILES)), kind.quant)

    return Drawn(make)
