"""Findings against the optimizer. They need no backend: the reference judges both graphs."""

from collections.abc import Mapping, Sequence

from ...backends.protocol import PROTOCOL, Greeting
from ...graph.case import Case
from ...graph.passes.pipeline import pass_name
from ...graph.tensor import Tensor
from ..running.elements import first_index
from ..running.trial import Optimizer, Trial, WrongPass
from ..running.verdict import Failure, Verdict
from ..runs.records import OPTIMIZER, Finding, Symptom, WrongOutput
from .investigator import Investigator
from .known import KnownCase
from .ledger import Ledger, Sighting
from .subject import Subject
from .writeup import FindingWriter


class PassSubject(Subject):
    """One pass alone, so that the others cannot get in the way. Its answer is what its graph computes."""

    greeting = Greeting(PROTOCOL, OPTIMIZER, "")

    def __init__(self, alone: Optimizer, spec: str) -> None:
        self.name, self.spec, self._alone = OPTIMIZER, spec, alone

    def wrong_pass(self, case: Case) -> WrongPass | None:
        return self._alone.prepare(case.with_hints(optimize=True))[2]

    def check(self, trial: Trial, patience: float = 1) -> Verdict:
        wrong = self.wrong_pass(trial.case)
        return wrong and Failure(Symptom(wrong.kind, wrong.name), wrong.message, _wrong_output(trial, wrong))

    def restart(self, earlier: Sequence[bytes] = ()) -> None:
        pass


def _wrong_output(trial: Trial, wrong: WrongPass) -> WrongOutput | None:
    before, after = trial.case.graph, wrong.after
    if not after or after.inputs != before.inputs or len(after.outputs) != len(before.outputs):
        return None
    ranges = Trial(trial.case.with_graph(after)).ranges()
    for old, new in zip(before.outputs, after.outputs, strict=True):
        if (kind := before.types[old]) == after.types[new]:
            actual = ranges[new].typical(kind.dtype)
            if (mask := ~trial.accepted()[old].accepts(actual)).any():
                return WrongOutput(old, Tensor(actual, kind.quant), first_index(mask), int(mask.sum()))
    return None


class PassInvestigator:
    """A pass is one rule, so all that it gets wrong is one finding, but for what is known."""

    def __init__(
        self,
        optimizer: Optimizer,
        specs: Mapping[str, str],
        ledger: Ledger,
        known: Sequence[KnownCase],
        keeps_names: bool,
    ) -> None:
        """`specs` has the --pass text of each of the user's passes, by name."""
        self._optimizer, self._specs, self._ledger, self._known = optimizer, specs, ledger, known
        self._writer = FindingWriter(Optimizer([]), {}, keeps_names)
        self._investigators: dict[str, Investigator] = {}

    def cause(self, case: Case, wrong: WrongPass) -> Sighting:
        known = {entry.known.id for entry in self._known}
        for signature in self._ledger.signatures:
            if (signature.backend, signature.symptom.sign) == (
                OPTIMIZER,
                wrong.name,
            ) and signature.id not in known:
                return Sighting(signature.id)
        rules = [rule for rule in self._optimizer.passes if pass_name(rule) == wrong.name]
        subject = PassSubject(Optimizer(rules, self._optimizer.ops), self._specs.get(wrong.name, ""))
        if wrong.name not in self._investigators:
            self._investigators[wrong.name] = Investigator(
                subject, self._ledger, self._known, self._writer, False
            )
        given = Trial(case.with_graph(wrong.before))
        failure = subject.check(given)
        if not isinstance(failure, Failure):
            failure = Failure(Symptom(wrong.kind, wrong.name), wrong.message)
        for sighting in self._investigators[wrong.name].causes(given.case, given, failure):
            if sighting.finding:
                self._describe(sighting.finding, subject, case)
            if sighting.id not in known or sighting.finding:
                break
        return sighting

    def _describe(self, finding: Finding, subject: PassSubject, original: Case) -> None:
        name, sent = finding.symptom.sign, finding.sent
        after = shown.after if (shown := subject.wrong_pass(sent)) else None
        finding.title = (
            f"pass {name} {'raises an error' if finding.symptom.kind == 'error' else 'changes the result'}"
        )
        finding.rewritten = sent.with_graph(after) if after and after.inputs == sent.graph.inputs else None
        changed = [node.name for node in sent.graph.nodes if not after or node not in after.nodes]
        finding.guilty = changed[-1] if changed else None
        # An earlier pass may rewrite the shrunk graph before this one sees it.
        replayed = self._optimizer.prepare(sent)[2]
        finding.case = sent if replayed and replayed.name == name else original
