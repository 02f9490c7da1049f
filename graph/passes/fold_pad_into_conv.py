import numpy as np

from ..case import Graph
from ..ops import Constant, Conv2d, Pad
from .draft import Draft
from .pad_folding import fold_pads


def fold_pad_into_conv(graph: Graph) -> Graph:
    """A pad of zeros around the spatial axes joins a convolution's own padding."""
    draft = Draft(graph)
    for conv in draft.each(Conv2d):
        if not draft.producer(conv.inputs[0], Pad):
            continue
        # A kernel may skip its own padding, which would lose the NaN of 0 × inf.
        weights = draft.producer(conv.inputs[1], Constant)
        if not weights or np.isfinite(weights.value.array.astype(np.float32, copy=False)).all():
            fold_pads(graph, draft, conv, neutral=0)
    return draft.finish()
