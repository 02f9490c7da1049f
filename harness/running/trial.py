"""A case made ready to run: optimized, with its accepted ranges. The optimizer is judged on the way."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from ...backends.protocol import Greeting, request_line
from ...graph.case import Case, Graph
from ...graph.passes import Pass, PassError, Rewrite, rewrites
from ...graph.reference import STRICT, Range, Reference, Traits, evaluate
from ..runs.records import Kind
from .elements import element_text, first_index, range_text
from .runner import RunnerRequest

_WORK_PER_TIMEOUT = 200_000  # elements and window reads; a runner in plain Python still keeps up
_SMALL = 2000  # elements


class Trial:
    """A graph exactly as backends get it."""

    def __init__(self, case: Case, proven: dict[str, Range] | None = None) -> None:
        self.case = case
        self._references = {STRICT: Reference(case, STRICT, proven)} if proven else {}
        self.right_data: dict[str, object] = {}  # for each output, an answer that was within the strict range

    def reference(self, traits: Traits = STRICT) -> Reference:
        if traits not in self._references:
            self._references[traits] = Reference(self.case, traits)
        return self._references[traits]

    def ranges(self, traits: Traits = STRICT) -> dict[str, Range]:
        return self.reference(traits).ranges

    def accepted(self, traits: Traits = STRICT) -> dict[str, Range]:
        """What `judge` holds each output to."""
        return self.reference(traits).outputs

    @cached_property
    def request(self) -> RunnerRequest:
        graph = self.case.graph
        work = sum([kind.size for kind in graph.types.values()])
        # Asking takes time, and in a small graph only a window can take far more steps than it has elements.
        costly = [node for node in graph.nodes if work > _SMALL or hasattr(node, "layout")]
        work += sum([node.work(*graph.operand_types(node)) for node in costly]) // 8
        results = sum([graph.types[name].size for name in graph.outputs])
        line = request_line(self.case)
        weight = max(1, work / _WORK_PER_TIMEOUT)
        return RunnerRequest(line, weight, (16 << 20) + 64 * results, len(line) + 6 * results)

    def outside(self, greeting: Greeting) -> str | None:
        """Why the backend's own lists rule this case out, if they do."""
        graph = self.case.graph
        if greeting.ops is not None and (ops := {node.op for node in graph.nodes} - set(greeting.ops)):
            return f"it does not declare {', '.join(sorted(ops))}"
        if greeting.dtypes is not None:
            dtypes = {kind.dtype for kind in graph.types.values()} - set(greeting.dtypes)
            return f"it does not declare {', '.join(sorted(dtypes))}" if dtypes else None
        return None


class WrongPass(NamedTuple):
    name: str
    before: Graph
    after: Graph | None
    kind: Kind
    message: str


class Optimizer(NamedTuple):
    passes: Sequence[Pass]
    ops: Collection[str] | None = None  # what the backends claim

    def prepare(self, case: Case) -> tuple[Trial, list[str], WrongPass | None]:
        """The trial, the passes that fired, and the first wrong one. Backends never get a wrong graph."""
        if not case.hints.optimize:
            return Trial(case), [], None
        fired: list[Rewrite] = []
        wrong, unproven = None, False
        try:
            fired.extend(rewrites(case.graph, self.passes, self.ops))  # keeps those before an error
        except PassError as error:
            kind: Kind = "error" if error.after is None else "mismatch"
            wrong = WrongPass(error.name, error.before, error.after, kind, str(error))
        original = trial = Trial(case)
        for rewrite in fired:
            optimized = case.with_graph(rewrite.after)
            after = Trial(optimized, evaluate(optimized, earlier=(rewrite.before, trial.reference().proven)))
            if difference := _difference(trial, after):
                wrong = WrongPass(*rewrite, "mismatch", f"pass {rewrite.name} {difference}")
                break
            # What cannot be judged must not come out of a pass as something else that can.
            if _changed(trial, after) and trial.reference().unjudged and not after.reference().unjudged:
                unproven = True
            trial = after
        return original if wrong or unproven else trial, [rewrite.name for rewrite in fired], wrong


def _changed(before: Trial, after: Trial) -> list[tuple[str, str]]:
    """The outputs whose ranges a rewrite did not keep, by their old and new names."""
    pairs = zip(before.case.graph.outputs, after.case.graph.outputs, strict=True)
    return [(x, y) for x, y in pairs if before.reference().proven[x] is not after.reference().proven[y]]


def _difference(before: Trial, after: Trial) -> str | None:
    for old, new in _changed(before, after):
        was, now = before.ranges()[old], after.ranges()[new]
        if not (shared := was.overlaps(now)).all():
            index = first_index(~shared)
            old_value, new_value = range_text(was, index), range_text(now, index)
            return f"changed {element_text(old, index)} from {old_value} to {new_value}"
    return None
