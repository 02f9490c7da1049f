"""What folding a pad into a convolution and into a pool have in common."""

from ..case import Graph
from ..errors import InvalidCase
from ..ops import Pad, Sliding
from .draft import Draft, lineage


def fold_pads(graph: Graph, draft: Draft, node: Sliding, neutral: float) -> None:
    """Add to a node's own padding the pads before it that hold `neutral` and widen only spatial axes."""
    pads = []
    while (pad := draft.private_producer(node.inputs[0], Pad)) and pad.value == neutral:
        spatial = pad.padding[1:-1] if node.channels_last else pad.padding[2:]
        if sum(map(sum, spatial)) != sum(map(sum, pad.padding)):
            break
        padding = tuple([(a + c, b + d) for (a, b), (c, d) in zip(node.padding, spatial, strict=True)])
        folded = node.replace(inputs=(*pad.inputs, *node.inputs[1:]), padding=padding)
        try:
            # Under ceil rounding, a window that starts in a pool's own padding is dropped.
            if folded.result_type(*graph.operand_types(folded)) != graph.types[node.name]:
                break
        except InvalidCase:  # a pooling window would hold only padding
            break
        node = folded
        pads.append(pad)
    if pads:
        draft.replace(node.replace(related=lineage(node, *pads)))
