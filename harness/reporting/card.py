"""Everything that is shown of one finding, worked out from its stored cases and the reference."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...graph.ops import Node, Pooling
from ...graph.reference import Range, Reference
from ...graph.text import case_text
from ..runs.attachments import repro_script
from ..runs.folder import finding_case_json
from ..runs.records import Finding, WrongOutput
from ..terminal import replay_command
from .drawing import Drawing, draw
from .grids import ValuesFigure, values_around
from .markup import render
from .report import Entry
from .window import WindowFigure, spatial_axes, window_at

EMBEDDED_CHARACTERS = 24_000  # of one text; a bug tracker takes about 65,000 in all


@dataclass
class Card:
    entry: Entry
    room: int = EMBEDDED_CHARACTERS  # a longer file is only named, and a longer text is cut

    @property
    def finding(self) -> Finding:
        return self.entry.finding

    @property
    def message(self) -> str:
        return self._cut(self.finding.message)

    @property
    def stderr(self) -> str:
        text = self.finding.stderr.strip()
        return text if len(text) <= self.room else f"…{text[-self.room :]}"

    @property
    def graph_text(self) -> str:
        text = case_text(self.finding.sent)
        if self.finding.rewritten:
            text += f"\n\nafter the pass:\n{case_text(self.finding.rewritten)}"
        return self._cut(text)

    @property
    def drawings(self) -> dict[str, Drawing]:
        sent = draw(self.finding.sent.graph, self.finding.guilty)
        if self.finding.rewritten:
            return {"Before the pass": sent, "After the pass": draw(self.finding.rewritten.graph)}
        return {"Graph" if self.finding.sent.graph == self.finding.case.graph else "Optimized graph": sent}

    @property
    def values(self) -> ValuesFigure | None:
        wrong = self._wrong
        if not (wrong and wrong.actual):
            return None
        spatial = spatial_axes(getattr(self._producer(wrong.name), "layout", ""))
        return values_around(wrong.index, self._ranges[wrong.name], wrong.actual, spatial)

    @property
    def window(self) -> WindowFigure | None:
        wrong = self._wrong
        if not (wrong and isinstance(node := self._producer(wrong.name), Pooling)):
            return None
        (source,) = node.inputs
        return window_at(wrong.index, node, self.finding.sent.graph.types[source], self._ranges[source])

    @property
    def replay_command(self) -> str:
        return replay_command(self.finding, self.entry.case_file) if self.entry.case_file else ""

    @property
    def pasted_replay_command(self) -> str:
        return replay_command(self.finding, Path("case.json"))

    @cached_property
    def script(self) -> str | None:
        return self._if_room(repro_script(self.finding)) if self._small else None

    @cached_property
    def case_json(self) -> str | None:
        return self._if_room(finding_case_json(self.finding)) if self._small else None

    @property
    def bug_report(self) -> str:
        return render("bug.md", card=self)

    @property
    def _small(self) -> bool:
        """False spares the writing of a file that could not fit."""
        graph = self.finding.sent.graph
        return sum(kind.size for kind in graph.inputs.values()) <= self.room

    @cached_property
    def _ranges(self) -> dict[str, Range]:
        return Reference(self.finding.sent, frozenset(self.finding.allow)).ranges

    @property
    def _wrong(self) -> WrongOutput | None:
        """The wrong values, if they can be drawn. A record that was edited must not stop the report."""
        wrong, graph = self.finding.wrong, self.finding.sent.graph
        kind = graph.types[wrong.name] if wrong and wrong.name in graph.outputs else None
        if not (wrong and wrong.actual and kind and kind.shape == wrong.actual.type.shape):
            return None
        inside = all(0 <= at < extent for at, extent in zip(wrong.index, kind.shape, strict=False))
        return wrong if inside and len(wrong.index) == kind.rank else None

    def _producer(self, name: str) -> Node | None:
        return next((node for node in self.finding.sent.graph.nodes if node.name == name), None)

    def _if_room(self, text: str | None) -> str | None:
        return text if text and len(text) <= self.room else None

    def _cut(self, text: str) -> str:
        return text if len(text) <= self.room else f"{text[: self.room]}…"
