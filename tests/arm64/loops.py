"""Finds the innermost loops of aarch64 assembly, as LLVM prints it."""

import re

import networkx

_LEAVES = {"b", "br", "ret", "brk"}  # the next line does not follow these


def inner_loops(assembly):
    """The instructions of each loop that holds no other."""
    lines = [line.split("//")[0].strip() for line in assembly.splitlines()]
    lines = [line for line in lines if line.endswith(":") or line[:1].isalpha()]
    labels = {line[:-1]: number for number, line in enumerate(lines) if line.endswith(":")}
    flow = networkx.DiGraph()
    for number, line in enumerate(lines):
        words = line.split()
        if words[0] not in _LEAVES:
            flow.add_edge(number, number + 1)
        if re.fullmatch(r"b|b\.\w+|[ct]bn?z", words[0]) and words[-1] in labels:
            flow.add_edge(number, labels[words[-1]])
    return [[lines[n] for n in sorted(loop) if not lines[n].endswith(":")] for loop in _innermost(flow, flow)]


def _innermost(flow, part):
    for loop in networkx.strongly_connected_components(networkx.DiGraph(flow.subgraph(part))):
        if len(loop) > 1:
            entries = {node for node in loop if set(flow.predecessors(node)) - loop} or {min(loop)}
            yield from list(_innermost(flow, loop - entries)) or [loop]
