"""Turns a minimal failure into a finding that a person can read."""

from collections.abc import Mapping

from ...backends.reproducer import reproducer
from ...graph.case import Case
from ...graph.facts import facts
from ..running.trial import Optimizer, Trial
from ..running.verdict import Declined, Unjudged, fails_with
from ..runs.records import Finding, Shrinkage, Signature, Trigger
from ..shrinking.cost import input_elements
from ..shrinking.neighbours import neighbours
from ..shrinking.probe import Failing, Probe
from . import wording
from .naming import renamed
from .subject import FATAL, Subject
from .triggers import holds, name_of


class FindingWriter:
    def __init__(self, optimizer: Optimizer, subjects: Mapping[str, Subject], keeps_names: bool) -> None:
        self._optimizer, self._subjects, self._keeps_names = optimizer, subjects, keeps_names

    def shrunk(
        self, subject: Subject, signature: Signature, start: Failing, shown: Failing, probe: Probe
    ) -> Finding:
        shown = self._renamed(subject, _in_native_layout(subject, shown, signature.trigger), probe.tries)
        finding = self._finding(signature.id, subject, shown)
        finding.trigger, finding.behaviour = signature.trigger, signature.behaviour
        finding.needs = wording.needs(signature.trigger)
        first = start.trial.case
        finding.shrinkage = Shrinkage(
            len(first.graph.nodes),
            input_elements(first),
            probe.attempts,
            round(probe.seconds, 3),
            not probe.cut_short,
        )
        return finding

    def unshrunk(self, identity: str, subject: Subject, start: Failing) -> Finding:
        finding = self._finding(identity, subject, start)
        finding.shrinkage = Shrinkage(
            len(finding.case.graph.nodes), input_elements(finding.case), complete=False
        )
        return finding

    def _as_sent(self, case: Case) -> Case:
        """The case, marked so that a replay sends the same graph."""
        return (
            case
            if self._optimizer.prepare(case)[0].case.graph is case.graph
            else case.with_hints(optimize=False)
        )

    def _renamed(self, subject: Subject, shown: Failing, tries: int) -> Failing:
        """With short names, if it still fails under them. A crash is too dear to try again for that."""
        if self._keeps_names:
            return shown
        tidy = Trial(renamed(shown.trial.case))
        if shown.failure.symptom.kind in FATAL:
            return Failing(tidy, shown.failure)
        probe = Probe(subject.check)
        probe.tries = tries
        return Failing(tidy, verdict) if fails_with(verdict := probe(tidy), shown.failure.symptom) else shown

    def _finding(self, identity: str, subject: Subject, shown: Failing) -> Finding:
        greeting, (trial, failure) = subject.greeting, shown
        case = self._as_sent(trial.case)
        working = [node.name for node in case.graph.nodes if node.inputs]
        wrong_node = failure.wrong.name if failure.wrong and failure.wrong.name in working else None
        others = {
            name: _standing(other, trial) for name, other in self._subjects.items() if other is not subject
        }
        return Finding(
            id=identity,
            backend=subject.name,
            spec=subject.spec,
            greeted_as=greeting.name,
            version=greeting.version,
            libraries=greeting.libraries,
            built_in=greeting.built_in,
            machine=greeting.machine or "",
            cpu=greeting.cpu,
            allow=greeting.allow or (),
            symptom=failure.symptom,
            title=wording.title(case, failure.symptom),
            message=failure.message,
            case=case,
            sent=case,
            guilty=wrong_node or (working[-1] if working else None),
            wrong=failure.wrong,
            stderr=failure.answer.stderr if failure.answer else "",
            others=others,
        )


def _in_native_layout(subject: Subject, shown: Failing, trigger: Trigger) -> Failing:
    """Where another layout fails too, the one whose reproducer needs no transposes."""

    def script_length(trial: Trial) -> int:
        expected = [trial.ranges()[name] for name in trial.case.graph.outputs]
        return len(reproducer(subject.greeting.name, trial.case, expected, "") or "")

    def layouts(case: Case) -> list[object]:
        return [words for key, words in facts(case).items() if name_of(key) == "layout"]

    own = shown.trial.case
    if not (subject.greeting.built_in and layouts(own)) or shown.failure.symptom.kind in FATAL:
        return shown
    for case in neighbours(own):
        same_sizes = [(x.size, x.rank) for x in case.graph.types.values()] == [
            (x.size, x.rank) for x in own.graph.types.values()
        ]
        if same_sizes and layouts(case) != layouts(own) and holds(trigger, facts(case)):
            shorter = script_length(trial := Trial(case)) < script_length(shown.trial)
            if shorter and fails_with(verdict := Probe(subject.check)(trial), shown.failure.symptom):
                return Failing(trial, verdict)
    return shown


def _standing(subject: Subject, trial: Trial) -> str:
    verdict = Probe(subject.check)(trial)
    if isinstance(verdict, Unjudged):
        return "not judged"
    return "unsupported" if isinstance(verdict, Declined) else "wrong" if verdict else "right"
