"""Short names for the values of a case."""

from itertools import count

from ...graph.case import Case, Graph


def renamed(case: Case) -> Case:
    """The names that a person would choose: each operand's own, and y for the result."""
    graph, wishes = case.graph, dict[str, str]()
    for node in graph.nodes:
        for name, operand in zip(node.inputs, node.signature.slots(len(node.inputs)), strict=True):
            wishes.setdefault(name, operand.name if name in graph.inputs else "t")
        wishes[node.name] = "c" if not node.inputs else "y" if node.name in graph.outputs else "t"
    names: dict[str, str] = {}
    for name in graph.types:
        stem = wishes.get(name, "x")
        names[name] = next(
            new for n in count(1) if (new := stem + (str(n) if n > 1 else "")) not in names.values()
        )
    nodes = [
        node.replace(name=names[node.name], inputs=tuple(map(names.get, node.inputs)), related=())
        for node in graph.nodes
    ]
    by_first_use = [name for name in (*wishes, *graph.inputs) if name in graph.inputs]
    inputs = {names[name]: graph.inputs[name] for name in by_first_use}
    memory = {names[name]: storage for name, storage in case.hints.memory.items()}
    values = {names[name]: array for name, array in case.values.items()}
    return Case(
        Graph(inputs, nodes, [names[name] for name in graph.outputs]),
        values,
        case.hints.replace(memory=memory),
    )
