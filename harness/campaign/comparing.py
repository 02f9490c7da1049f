"""Sorts findings against a baseline's. An id that matches, or a random run that misses a bug, proves nothing.

The baseline's findings stand in for known ones, so the same behaviour excuses a failure here as in a run.
"""

from dataclasses import replace
from importlib.metadata import version

from msgspec import structs

from ...backends.registry import BUILT_IN
from ...graph.errors import UsageError
from ...graph.facts import facts
from ...graph.passes import PASSES
from ...graph.passes.pipeline import pass_name
from ..reporting.changes import baseline_of, regressions
from ..reporting.report import Build, Entry, Report, Status
from ..running.panel import canonical, open_panel
from ..running.signs import same_symptom
from ..running.trial import Optimizer, Trial
from ..running.verdict import Failure, fails_with
from ..runs.records import OPTIMIZER, Finding
from ..shrinking.probe import Failing
from ..terminal import cpu_text, shell_line
from ..triage.known import KnownCase, entry_for
from ..triage.ledger import Ledger
from ..triage.passes import PassSubject
from ..triage.recognizing import Recognizer
from ..triage.subject import FATAL, Subject
from ..triage.triggers import holds, matching
from ..triage.witnesses import case_of
from .checker import load_pass
from .options import Options


class _CannotTell(Exception):
    """Why a replay here would say nothing about the new run."""


def compare(new: Report, old: Report, options: Options) -> Report:
    """Replays use built-in backends and those of `options`, never one that only a stored file names."""
    comparer = _Comparer(new, old, options)
    entries, present = [], {entry.finding.id for entry in new.entries}
    for entry in new.entries:
        if entry.status == "new":
            earlier, note = comparer.earlier_form(entry.finding)
            entry = replace(entry, status="still failing" if earlier else "new", note=note)
            present.add(earlier)
        entries.append(entry)
    entries += [comparer.settled(entry) for entry in old.entries if entry.finding.id not in present]
    return Report(new.runs, new.backends, entries, baseline_of(old, new), [*regressions(old, new)])


class _Comparer:
    def __init__(self, new: Report, old: Report, options: Options) -> None:
        self._new, self._options = new, options
        # A known finding was excused by its entry, which has had its say in the new run too.
        self._old = [entry.finding for entry in old.entries if not entry.finding.known]
        self._replayers: dict[tuple[str, str], tuple[Subject, Recognizer] | _CannotTell] = {}

    def earlier_form(self, finding: Finding) -> tuple[str, str]:
        """The id of the baseline's finding that it is, if any, and a note on how that was decided."""
        stored = [old for old in self._old if old.backend == finding.backend]
        alike = [old for old in stored if _as_known(old).forms_of(finding) or old.id == finding.id]
        if not alike:
            return "", ""
        try:
            same, how = self._replays_as(finding, alike), "on replay"
        except _CannotTell as reason:
            same = [
                old
                for old in alike
                if _as_known(old).explains(finding) or not (old.trigger or finding.trigger)
            ]
            how = f"by the stored cases and outputs. It was not replayed, since {reason}"
        if same:
            return same[0].id, f"It is wrong as {same[0].id} of the baseline was, {how}."
        return "", f"It is wrong in another way than {alike[0].id} of the baseline was, {how}."

    def _replays_as(self, finding: Finding, alike: list[Finding]) -> list[Finding]:
        """Every witness counts, since a second bug inside the trigger may have been taken for a repeat."""
        subject, recognizer = self._replayer(finding)
        if not (
            finding.trigger
            and fails_with(verdict := subject.check(own := Trial(finding.sent)), finding.symptom)
        ):
            raise _CannotTell("its case does not fail on every run here")
        witnesses = _as_known(finding).witnesses if finding.symptom.kind == "mismatch" else ()
        trials = [Trial(case_of(witness)) for witness in witnesses if not witness.right]
        failures = [
            Failing(x, other) for x in trials if fails_with(other := subject.check(x), finding.symptom)
        ]
        inside = [
            x for x in failures if matching(recognizer.signatures(finding.symptom), facts(x.trial.case))
        ]
        if not all(map(recognizer.match, inside)):
            return []
        forms = [(old, form) for old in alike for form in _as_known(old).forms_of(finding)]
        return [
            old
            for old, form in forms
            if recognizer.admits(form, Failing(own, verdict)) and not recognizer.unexplained_changes(old.id)
        ]

    def settled(self, entry: Entry) -> Entry:
        """A finding of the baseline that the run did not meet."""
        try:
            entry = self._replayed(entry)
        except _CannotTell as reason:
            entry = replace(entry, status="not observed", note=f"This run did not meet it, and {reason}.")
        return replace(entry, in_baseline_only=True)

    def _replayed(self, entry: Entry) -> Entry:
        finding = entry.finding
        subject, recognizer = self._replayer(finding)
        greeting = subject.greeting
        where = f"{finding.backend} {Build(greeting.version, greeting.machine or '')}".strip()
        if elsewhere := {build.machine for build in entry.seen_on} - {greeting.machine, ""}:
            raise _CannotTell(f"a replay here says nothing about {', '.join(sorted(elsewhere))}")
        if finding.earlier:
            subject.restart([Trial(case).request.line for case in finding.earlier])
        verdict = subject.check(Trial(finding.sent))
        if verdict and not isinstance(verdict, Failure):
            raise _CannotTell(f"its case could not be replayed: {verdict.reason}")
        has_witnesses = finding.id in recognizer.known
        status: Status = "known" if finding.known else "still failing"
        note = f"This run did not meet it, but it fails as before when replayed with {where}."
        if verdict and not same_symptom(verdict.symptom, finding.symptom):
            for other in (*(each.finding for each in self._new.entries), *self._old):
                if same_symptom(other.symptom, verdict.symptom) and any(
                    holds(t, facts(finding.sent)) for t in other.triggers
                ):
                    raise _CannotTell(f"its case now fails as {other.id} does")
            status, note = (
                "new",
                f"Replayed with {where}, its case is wrong in another way: {verdict.message}",
            )
        elif has_witnesses and (changes := recognizer.unexplained_changes(finding.id)):
            status, note = "new", f"Replayed with {where}, {changes[0].text('this finding')}."
        elif not verdict and not (has_witnesses and recognizer.replay(finding.id).persists):
            if finding.stability not in ("repeats", "after earlier cases"):
                raise _CannotTell("its case passes now, but it was never shown to fail every time")
            if finding.cpu != greeting.cpu and (finding.cpu or greeting.built_in):
                seen_on = cpu_text(finding.cpu) if finding.cpu else "a CPU that was not recorded"
                raise _CannotTell(f"its case passes here, but it was seen on {seen_on}")
            status, note = (
                "fixed",
                f"It passes when replayed with {where}. What follows is how it used to fail.",
            )
        return replace(entry, status=status, note=note)

    def _replayer(self, finding: Finding) -> tuple[Subject, Recognizer]:
        """A backend that would not start is tried once."""
        key = finding.backend, finding.symptom.sign if finding.backend == OPTIMIZER else ""
        if key not in self._replayers:
            try:
                subject = (
                    self._pass(finding) if finding.backend == OPTIMIZER else self._backend(finding.backend)
                )
                known = {
                    old.id: _as_known(old)
                    for old in self._old
                    if old.backend == finding.backend and old.trigger
                }
                self._replayers[key] = subject, Recognizer(subject, Ledger(), known, thorough=True)
            except (_CannotTell, UsageError) as reason:
                self._replayers[key] = _CannotTell(reason)
        if isinstance(replayer := self._replayers[key], _CannotTell):
            raise replayer
        return replayer

    def _pass(self, finding: Finding) -> Subject:
        spec, runs, installed = (
            finding.spec,
            [summary for _, summary in self._new.runs],
            version("graphparity"),
        )
        if spec and not any(word.endswith(spec) for run in runs for word in run.command):
            raise _CannotTell("it did not use that pass")
        if spec and spec not in self._options.passes:
            raise _CannotTell(f"a replay needs: --pass {shell_line([spec])}")
        if not spec and all(run.environment.get("graphparity") != installed for run in runs):
            raise _CannotTell(f"it did not use the optimizer that is here, of graphparity {installed}")
        rules = (
            [load_pass(spec)]
            if spec
            else [rule for rule in PASSES if pass_name(rule) == finding.symptom.sign]
        )
        return PassSubject(Optimizer(rules), spec)

    def _backend(self, name: str) -> Subject:
        """One that the new run used, that we may start, and that is here as it was there."""
        used = [backend for _, run in self._new.runs for backend in run.backends if backend.name == name]
        if not used:
            raise _CannotTell(f"it did not use {name}")
        allowed = {*BUILT_IN, *map(canonical, self._options.backends)}
        spec = next((backend.spec for backend in used if backend.spec in allowed), None)
        if spec is None:
            raise _CannotTell(f"a replay needs: --backend {shell_line([used[0].spec])}")
        (runner,) = open_panel([spec], self._options.timeout).values()
        here = Build(runner.greeting.version, runner.greeting.machine or "")
        used = [backend for backend in used if Build(backend.version, backend.machine) == here]
        if not used:
            raise _CannotTell(f"it did not use the {name} that is here, {here}")
        if all(backend.cpu not in (None, runner.greeting.cpu) for backend in used):
            raise _CannotTell(f"it ran {name} on another CPU than this one")
        return Subject(name, runner)


def _as_known(finding: Finding) -> KnownCase:
    """With no version to its name, a crash is run again and not taken on trust."""
    entry = entry_for(finding, reason="")
    return (
        entry._replace(known=structs.replace(entry.known, seen_in=()))
        if finding.symptom.kind in FATAL
        else entry
    )
