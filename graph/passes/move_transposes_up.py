from ..case import Graph
from ..ops import Broadcasting, Clamp, Dequantize, Node, Quantize, Transpose
from .draft import Draft, lineage

ELEMENTWISE = (Broadcasting, Clamp, Quantize, Dequantize)


def move_transposes_up(graph: Graph) -> Graph:
    """A transpose of an elementwise result moves onto every operand, as far up as it can go."""
    draft = Draft(graph)

    def movable(name: str, rank: int) -> Node | None:
        base = draft.private_producer(name, Node)
        if isinstance(base, ELEMENTWISE) and all(graph.types[x].rank == rank for x in base.inputs):
            return base
        return None

    for transpose in draft.each(Transpose, backwards=True):
        rank = len(transpose.perm)
        if not (top := movable(transpose.inputs[0], rank)):
            continue
        # Each entry is a node whose result is wanted transposed, under its new name.
        pending = [top.replace(name=transpose.name, related=lineage(transpose, top))]
        moved: list[Node] = []  # readers before their operands
        while pending:
            base = pending.pop()
            names = {x: draft.fresh_name(f"moved_up-{x}") for x in dict.fromkeys(base.inputs)}
            moved.append(base.replace(inputs=tuple([names[x] for x in base.inputs])))
            for old, new in names.items():
                if above := movable(old, rank):
                    pending.append(above.replace(name=new, related=lineage(above)))
                else:
                    moved.append(transpose.replace(name=new, inputs=(old,), related=(transpose.name,)))
        draft.replace(moved[0], *moved[:0:-1])
    return draft.finish()
