"""The one edit that knows where the result is wrong: it keeps only what that element is computed from."""

from ...graph import ops
from ...graph.ops.sliding import split_shape
from ...graph.tensor import Array
from ..runs.records import WrongOutput
from .draft import Draft, Edits
from .refitting import refitted
from .window_edits import ELEMENTWISE, Slide, only_windows, slides, with_slides


def focused(draft: Draft, wrong: WrongOutput | None) -> Edits:
    if not wrong or not wrong.index or wrong.name not in draft.nodes:
        return
    index, node = wrong.index, draft.nodes[wrong.name]
    if all(isinstance(each, ELEMENTWISE) for each in draft.nodes.values()):
        yield draft.map_leaves(lambda x: _at(x, dict(enumerate(index, -len(index)))))
    elif isinstance(node, ops.Sliding) and node.inputs[0] in draft.leaves:
        item, channel, windows = split_shape(node.layout, index)
        axes = [
            Slide(window, slide.source, start)
            for slide, position in zip(slides(draft, node), windows, strict=True)
            for window, start in [only_windows(slide.window, position, 1)]
        ]
        positions = {0: item} | ({node.layout.index("C"): channel} if isinstance(node, ops.Pooling) else {})
        source = node.inputs[0]
        one_window = [with_slides(draft, node, axes)] if all(x.window.extent > 0 for x in axes) else []
        for each in (*one_window, draft):
            yield refitted(each.with_arrays({source: _at(each.leaves[source].array, positions)}))


def _at(array: Array, positions: dict[int, int]) -> Array:
    """An axis that is broadcast, or absent, stays as it is."""
    for axis, position in positions.items():
        if -array.ndim <= axis < array.ndim and position < array.shape[axis]:
            array = array.take([position], axis)
    return array
