"""Lays a graph out in rows, from its inputs down to its outputs."""

from collections import defaultdict
from dataclasses import dataclass
from textwrap import wrap

from ...graph.case import Graph
from ...graph.ops import Node
from ...graph.text import attribute_text, printable, type_text

MAX_NODES = 12
LINE_LENGTH = 34  # characters
CHARACTER, LINE, INSET = 7.3, 17, 11  # pixels, for the 12 px monospace of the style sheet
GAP, ROW_GAP, MARGIN = 18, 30, 12


@dataclass
class Box:
    """A value. With no lines, it only keeps a place for an edge that passes through a row."""

    lines: list[tuple[str, str]]  # the style of each, and its text
    role: str = "passage"
    x: int = 0
    y: int = 0
    floor: int = 0  # the bottom of its row

    @property
    def width(self) -> int:
        """Even, so that boxes that stand one above the other have the same centre."""
        longest = max((len(text) for _, text in self.lines), default=0)
        return 2 * (round(CHARACTER * longest / 2) + INSET) if longest else 0

    @property
    def height(self) -> int:
        return LINE * len(self.lines) + 14 if self.lines else 0

    def port(self, slot: int = 0, slots: int = 1) -> int:
        return round(self.x + self.width * (slot + 1) / (slots + 1))


@dataclass
class Drawing:
    boxes: list[Box]
    edges: list[str]  # SVG paths
    width: int
    height: int
    left_out: int  # nodes


def draw(graph: Graph, guilty: str | None = None) -> Drawing:
    nodes = _shown_nodes(graph, guilty)
    # Each value stands just above its first reader; height 0 is the bottom row.
    heights = {name: 0 for name in graph.outputs[:MAX_NODES] if name in graph.inputs}
    for node in reversed(nodes.values()):
        height = heights.setdefault(node.name, 0)
        for name in node.inputs:
            heights[name] = max(heights.get(name, 0), height + 1)

    # A row follows the order in which the row below reads it, so that few edges cross.
    rows: dict[int, dict[str, Box]] = defaultdict(dict)
    for height in range(max(heights.values(), default=0) + 1):
        wanted = [
            source
            for name in rows.get(height - 1, ())
            for source in ([name] if heights[name] >= height else nodes[name].inputs if name in nodes else ())
        ]
        for name in [*wanted, *(name for name in heights if heights[name] == height)]:
            passes = heights[name] > height
            rows[height].setdefault(name, Box([]) if passes else _box(graph, name, nodes.get(name), guilty))

    width, height = _place([list(rows[height].values()) for height in sorted(rows, reverse=True)])
    edges = []
    for node in nodes.values():
        reader = rows[heights[node.name]][node.name]
        for slot, name in enumerate(node.inputs):
            route = [rows[row][name] for row in range(heights[name], heights[node.name], -1)]
            edges.append(_edge(route, reader.port(slot, len(node.inputs)), reader.y))
    boxes = [box for row in rows.values() for box in row.values() if box.lines]
    return Drawing(boxes, edges, width, height, len(graph.nodes) - len(nodes))


def _shown_nodes(graph: Graph, guilty: str | None) -> dict[str, Node]:
    """All of them, or those that run just before and after the guilty one."""
    names = [node.name for node in graph.nodes]
    end = max(MAX_NODES, names.index(guilty) + 3) if guilty in names else len(names)
    return {node.name: node for node in graph.nodes[:end][-MAX_NODES:]}


def _box(graph: Graph, name: str, node: Node | None, guilty: str | None) -> Box:
    stated = node.stated_attributes(*graph.operand_types(node)) if node else {}
    kind = f"{stated.pop('kind')} " if "kind" in stated else ""
    attributes = " ".join(f"{key}={attribute_text(value)}" for key, value in stated.items())
    what = kind + node.op if node else "input" if name in graph.inputs else "…"
    label = printable(name)
    label = label if len(label) <= 20 else f"{label[:19]}…"
    lines = [
        ("head", f"{label} = {what}"),
        *(("", line) for line in wrap(attributes, LINE_LENGTH, max_lines=5, placeholder=" …")),
        *(("type", line) for line in wrap(type_text(graph.types[name]), LINE_LENGTH)),
    ]
    if name in graph.outputs:
        lines[0] = ("head", f"{lines[0][1]} → output")
    return Box(lines, "guilty" if name == guilty else "node" if node and node.inputs else "source")


def _place(rows: list[list[Box]]) -> tuple[int, int]:
    """Centre the rows, from the top down, and return the size of the drawing."""
    widths = [sum(box.width + GAP for box in row) - GAP for row in rows]
    top = MARGIN
    for row, width in zip(rows, widths, strict=True):
        x = MARGIN + (max(widths) - width) // 2
        floor = top + max(box.height for box in row)
        for box in row:
            box.x, box.y, box.floor = x, top, floor
            x += box.width + GAP
        top = floor + ROW_GAP
    return max(widths, default=0) + 2 * MARGIN, top - ROW_GAP + MARGIN


def _edge(route: list[Box], x: int, y: int) -> str:
    """A path from the first box through the passages after it, which ends in an arrowhead at x, y."""
    path = f"M{route[0].port()} {route[0].y + route[0].height}"
    stops = [*((passage.port(), passage.y) for passage in route[1:]), (x, y - 7)]
    for box, (next_x, next_y) in zip(route, stops, strict=True):
        middle = (box.floor + next_y) // 2
        path += f"V{box.floor}C{box.port()} {middle} {next_x} {middle} {next_x} {next_y}"
    return f"{path}v6m-4-5l4 5 4-5"
