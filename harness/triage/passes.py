"""Findings against the optimizer. They need no backend: the reference judges both graphs."""

from collections.abc import Mapping, Sequence

from ...graph.case import Case
from ...graph.passes.pipeline import pass_name
from ..running.trial import Optimizer, Trial, WrongPass
from ..running.verdict import Failure, Verdict
from ..runs.records import OPTIMIZER, Finding, Signature, Symptom
from ..shrinking.localizing import localize
from ..shrinking.probe import Failing, Probe
from ..shrinking.reducer import Reducer
from . import wording
from .explaining import explain
from .known import KnownCase
from .ledger import Ledger, Sighting
from .minimizing import with_fewest_needs
from .triggers import finding_id
from .writeup import renamed, shrinkage


class PassInvestigator:
    """A pass is one rule, so all that it gets wrong is one finding."""

    def __init__(
        self,
        optimizer: Optimizer,
        specs: Mapping[str, str],
        ledger: Ledger,
        known: Sequence[KnownCase],
        keeps_names: bool,
    ) -> None:
        """`specs` has the --pass text of each of the user's passes, by name."""
        self._optimizer, self._specs, self._ledger, self._keeps_names = optimizer, specs, ledger, keeps_names
        self._known = {entry.known.id: entry.known for entry in known if entry.known.backend == OPTIMIZER}

    def cause(self, case: Case, wrong: WrongPass) -> Sighting:
        symptom = Symptom("mismatch", wrong.name)
        identity = finding_id(OPTIMIZER, symptom, {})
        if identity in self._ledger.counts:
            return Sighting(identity)
        # The pass alone, on the graph that it was given, so that the other passes cannot get in the way.
        rule = next(rule for rule in self._optimizer.passes if pass_name(rule) == wrong.name)
        alone = Optimizer([rule], self._optimizer.ops)

        def check(trial: Trial) -> Verdict:
            found = alone.prepare(trial.case)[2]
            return found and Failure(symptom, found.message)

        probe = Probe(check)
        given = Failing(Trial(case.with_graph(wrong.before)), Failure(symptom, wrong.message))
        minimal, _ = with_fewest_needs(localize(given, probe, lambda _: True), probe, lambda _: True)
        explanation = explain(minimal, probe)
        smallest = Reducer(minimal, probe).to_fewest_elements().trial.case
        sent = smallest if self._keeps_names else renamed(smallest)
        shown = alone.prepare(sent)[2]
        if shown is None:
            sent, shown = given.trial.case, wrong
        replayed = self._optimizer.prepare(sent)[2]
        changed = [node.name for node in sent.graph.nodes if not shown.after or node not in shown.after.nodes]
        finding = Finding(
            id=identity,
            backend=OPTIMIZER,
            spec=self._specs.get(wrong.name, ""),
            greeted_as=OPTIMIZER,
            symptom=Symptom(shown.kind, wrong.name),
            trigger=explanation.trigger,
            title=f"pass {wrong.name} {'raises an error' if shown.kind == 'error' else 'changes the result'}",
            message=shown.message,
            needs=wording.needs(explanation.trigger),
            indifferent=wording.indifferent(explanation.indifferent),
            # An earlier pass may rewrite the shrunk graph before this one sees it.
            case=sent if replayed and replayed.name == wrong.name else case,
            sent=sent,
            rewritten=sent.with_graph(shown.after)
            if shown.after and shown.after.inputs == sent.graph.inputs
            else None,
            guilty=changed[-1] if changed else None,
            known=self._known.get(identity),
            shrinkage=shrinkage(case, probe),
        )
        return Sighting(identity, finding, Signature(identity, OPTIMIZER, symptom, {}))
