"""Turns a minimal failure into a finding that a person can read."""

from collections.abc import Mapping
from itertools import count

from ...backends.reproducer import reproducer
from ...graph.case import Case, Graph
from ...graph.ops import LAYOUTS, Sliding
from ..running.trial import Optimizer, Trial
from ..running.verdict import Unjudged, Unsupported, fails_with
from ..runs.records import Finding, Shrinkage, Trigger
from ..shrinking.cost import input_elements
from ..shrinking.draft import Draft
from ..shrinking.probe import Failing, Probe
from ..shrinking.window_edits import in_layout
from . import wording
from .explaining import Explanation
from .features import features
from .subject import Subject
from .triggers import unmet


class Writer:
    def __init__(self, optimizer: Optimizer, subjects: Mapping[str, Subject], keeps_names: bool) -> None:
        self._optimizer, self._subjects, self.keeps_names = optimizer, subjects, keeps_names

    def prepare(self, case: Case) -> Trial:
        return self._optimizer.prepare(case)[0]

    def shrunk(
        self,
        identity: str,
        subject: Subject,
        start: Failing,
        minimal: Failing,
        explanation: Explanation,
        probe: Probe,
    ) -> Finding:
        minimal = _in_native_layout(subject, minimal, explanation.trigger)
        case, shown = self._presentable(subject, minimal, probe)
        finding = self._finding(identity, subject, case, shown)
        finding.trigger = explanation.trigger
        finding.needs = wording.needs(explanation.trigger)
        finding.indifferent = wording.indifferent(explanation.indifferent)
        finding.shrinkage = shrinkage(start.trial.case, probe)
        return finding

    def unshrunk(self, identity: str, subject: Subject, start: Failing) -> Finding:
        finding = self._finding(identity, subject, self._as_sent(start.trial.case), start)
        finding.shrinkage = Shrinkage(
            len(finding.case.graph.nodes), input_elements(finding.case), complete=False
        )
        return finding

    def _as_sent(self, case: Case) -> Case:
        """The case, marked so that a replay sends the same graph."""
        return case if self.prepare(case).case.graph is case.graph else case.with_hints(optimize=False)

    def _presentable(self, subject: Subject, minimal: Failing, shrink: Probe) -> tuple[Case, Failing]:
        """With short names, if it still fails under them."""
        case = self._as_sent(minimal.trial.case)
        if not self.keeps_names:
            tidy = renamed(case)
            if minimal.failure.symptom.kind == "hang":  # too slow to try again, and no name causes one
                return tidy, Failing(Trial(tidy), minimal.failure)
            probe = Probe(subject.check)
            probe.tries = shrink.tries
            verdict = probe(trial := Trial(tidy))
            if fails_with(verdict, minimal.failure.symptom):
                return tidy, Failing(trial, verdict)
        return case, minimal

    def _finding(self, identity: str, subject: Subject, case: Case, shown: Failing) -> Finding:
        greeting, (trial, failure) = subject.runner.greeting, shown
        working = [node.name for node in trial.case.graph.nodes if node.inputs]
        wrong_node = failure.wrong.name if failure.wrong and failure.wrong.name in working else None
        return Finding(
            id=identity,
            backend=subject.name,
            spec=subject.runner.spec,
            greeted_as=greeting.name,
            version=greeting.version,
            built_in=greeting.built_in,
            machine=greeting.machine or "",
            cpu=greeting.cpu,
            allow=greeting.allow or (),
            symptom=failure.symptom,
            title=wording.title(trial.case, failure.symptom),
            message=failure.message,
            case=case,
            sent=trial.case,
            guilty=wrong_node or (working[-1] if working else None),
            wrong=failure.wrong,
            stderr=failure.answer.stderr if failure.answer else "",
            others={
                name: _standing(other, trial)
                for name, other in self._subjects.items()
                if other is not subject
            },
        )


def _in_native_layout(subject: Subject, minimal: Failing, trigger: Trigger) -> Failing:
    """Where either layout fails, the one whose reproducer needs no transposes."""

    def script_length(trial: Trial) -> int:
        expected = [trial.ranges()[name] for name in trial.case.graph.outputs]
        return len(reproducer(subject.runner.greeting.name, trial.case, expected, "") or "")

    draft = Draft(minimal.trial.case)
    for node in draft.nodes.values():
        if len(draft.nodes) == 1 and isinstance(node, Sliding) and minimal.failure.symptom.kind != "hang":
            (other,) = (x for x in LAYOUTS if len(x) == len(node.layout) and x != node.layout)
            case = next(in_layout(draft, node, other)).case()
            if (
                case
                and not unmet(trigger, features(case))
                and script_length(trial := Trial(case)) < script_length(minimal.trial)
            ):
                verdict = Probe(subject.check)(trial)
                return Failing(trial, verdict) if fails_with(verdict, minimal.failure.symptom) else minimal
    return minimal


def _standing(subject: Subject, trial: Trial) -> str:
    verdict = Probe(subject.check)(trial)
    if isinstance(verdict, Unjudged):
        return "not judged"
    return "unsupported" if isinstance(verdict, Unsupported) else "wrong" if verdict else "right"


def shrinkage(start: Case, probe: Probe) -> Shrinkage:
    return Shrinkage(
        len(start.graph.nodes),
        input_elements(start),
        probe.attempts,
        round(probe.seconds, 3),
        not probe.cut_short,
    )


def renamed(case: Case) -> Case:
    """The names that a person would choose: x, w and bias for the operands, and y for the result."""
    graph, wishes = case.graph, dict[str, str]()
    for node in graph.nodes:
        roles = {
            "conv2d": "x w bias",
            "weights_reshape": "w bias",
            "select": "condition a b",
            "prelu": "x alpha",
        }
        usual = roles.get(node.op, "a b" if len(set(node.inputs)) == 2 else "x x").split()
        for name, role in zip(node.inputs, usual, strict=False):
            wishes.setdefault(name, role if name in graph.inputs else "t")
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
