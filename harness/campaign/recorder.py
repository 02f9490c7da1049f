"""Keeps a run's summary and findings, and writes them to its folder as they come."""

import platform
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version

from .. import interrupts
from ..reporting import set_aside_earlier_run, write_reports
from ..runs.folder import RunFolder
from ..runs.records import Finding, Signature
from ..runs.summary import BackendEntry, FindingEntry, Summary
from ..runs.tally import Tally
from ..triage.behaviour import combined
from ..triage.ledger import Ledger, Sighting
from .events import Advanced, Found, Listener, Started, ignore
from .schedule import is_to_do

REFRESH_SECONDS = 20.0  # of the reports
CHECKPOINT_SECONDS = 5.0  # of the summary, and so the most work that a kill can undo
_TIMELINE_SECONDS = 0.25
_TIMELINE_POINTS = 400


def new_summary(seed: int, command: list[str]) -> Summary:
    environment = {
        "graphparity": version("graphparity"),
        "python": platform.python_version(),
        "system": platform.system(),
        "machine": platform.machine(),
    }
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return Summary(seed=seed, command=command, started=started, environment=environment)


class Recorder:
    """To resume a run, pass its summary and findings."""

    def __init__(
        self,
        summary: Summary,
        folder: RunFolder | None,
        listener: Listener = ignore,
        findings: list[Finding] | None = None,
    ) -> None:
        self.summary, self.folder, self.listener = summary, folder, listener
        self.findings: dict[str, Finding] = {}
        self.met: Counter[str] = Counter()  # in this invocation
        self.ledger = Ledger()
        self._entries = {entry.id: entry for entry in summary.findings}
        self.widened: set[str] = set()  # the findings whose records have changed since they were saved
        self._unlisted: set[str] = set()
        self._rough: dict[str, Finding] = {}  # cut short, and to be replaced when their cases come again
        for finding in findings or ():
            self._list(finding)
            if not finding.shrinkage.complete and is_to_do(summary, finding.first_case):
                self._rough[finding.id] = finding  # its trigger is a guess, and could hide other faults
            else:
                self.ledger.signatures += finding.signatures()
        self._earlier_seconds = summary.seconds
        self._started = self._saved = self._checkpointed = time.monotonic()

    @property
    def seconds(self) -> float:
        """Of this invocation, start-up left out."""
        return time.monotonic() - self._started

    @property
    def new_findings(self) -> list[Finding]:
        return [self.findings[identity] for identity in self.met if not self.findings[identity].known]

    @contextmanager
    def recording(self, backends: list[BackendEntry], notes: Sequence[str] = ()) -> Iterator[None]:
        """Call it once the backends have started, since it sets aside an earlier run. It always saves."""
        summary, finished = self.summary, False
        summary.add(0, backends, {})
        summary.state = "running"
        if self.folder:
            if summary.since_resumed is None:
                set_aside_earlier_run(self.folder)
            for finding in self.findings.values():  # a kill may have left only a part of its files
                self.folder.save_finding(finding)
            self.folder.save_summary(summary)
        self._started = time.monotonic()
        self.listener(Started(summary, notes))
        try:
            with suppress(interrupts.Interrupted):
                yield
            finished = not interrupts.requested.is_set()
        finally:
            summary.state = "finished" if finished else "interrupted"
            self._mark_time(spacing=0)
            self._save()

    def sighted(self, index: int, sighting: Sighting) -> None:
        identity, finding = sighting.id, sighting.finding
        if finding and (identity not in self.findings or self._rough.pop(identity, None)):
            self._add(self._stamped(index, finding))
            if not sighting.signature:
                self._rough[identity] = finding
        elif identity in self.findings:
            # The first case comes twice if its worker was lost.
            self._entries[identity].count += index != self.findings[identity].first_case
            self.met[identity] += 1
            if sighting.form and not self.findings[identity].known:
                self._widen(self.findings[identity], sighting.form)
        else:
            return  # of a finding past the run's limit
        self.ledger.record(sighting)

    def _widen(self, finding: Finding, form: Signature) -> None:
        """So that `known add` covers every form in which the run has met the bug."""
        if form.trigger not in finding.triggers:
            finding.other_triggers += (form.trigger,)
        if finding.behaviour and form.behaviour:
            finding.behaviour = combined(finding.behaviour, form.behaviour)
        self.widened.add(finding.id)

    def rough_draft_of(self, index: int, finding: Finding) -> Finding | None:
        """What was saved of this very failure by a worker that was stopped in mid-shrink."""
        failure = (index, finding.backend, finding.symptom)
        return next(
            (f for f in self._rough.values() if (f.first_case, f.backend, f.symptom) == failure), None
        )

    def keep_safe(self, index: int, finding: Finding) -> None:
        """Store a finding that is not to be listed yet. If the run is killed, it is read with the rest."""
        if self.folder and finding.id not in self.findings:
            self.folder.save_finding(self._stamped(index, finding))
            self._unlisted.add(finding.id)

    def discard(self, finding: Finding) -> None:
        """Undo `keep_safe`."""
        if self.folder and finding.id in self._unlisted:
            self._unlisted.remove(finding.id)
            self.folder.remove_finding(finding.id)

    def _stamped(self, index: int, finding: Finding) -> Finding:
        finding.first_case, finding.first_seconds = index, round(self._earlier_seconds + self.seconds, 3)
        return finding

    def _add(self, finding: Finding) -> None:
        if self.folder:
            self.folder.save_finding(finding)
        self._unlisted.discard(finding.id)
        self._list(finding)
        self.met[finding.id] += 1
        if self.folder:
            self.folder.save_summary(self.summary)
        self.listener(Found(finding))

    def _list(self, finding: Finding) -> None:
        earlier = self._entries.get(finding.id)
        self.findings[finding.id] = finding
        self._entries[finding.id] = FindingEntry(
            id=finding.id,
            backend=finding.backend,
            kind=finding.symptom.kind,
            known=finding.known is not None,
            case=f"findings/{finding.id}/case.json",
            count=earlier.count if earlier else 1,
            title=finding.title,
            stability=finding.stability,
        )
        self.summary.findings = list(self._entries.values())

    def count(self, cases: int, backends: list[BackendEntry], passes: Counter[str]) -> None:
        self.summary.add(cases, backends, passes)
        if (recent := self.summary.since_resumed) is not None:
            for backend in backends:
                recent.setdefault(backend.name, Tally()).add(backend)

    def refresh(self) -> None:
        """Tell the listener, and write whatever is due."""
        self._mark_time(spacing=max(_TIMELINE_SECONDS, self.summary.seconds / _TIMELINE_POINTS))
        now = time.monotonic()
        if now - self._saved > REFRESH_SECONDS:
            self._save()
        elif self.folder and now - self._checkpointed > CHECKPOINT_SECONDS:
            self._checkpointed = now
            self.folder.save_summary(self.summary)
        self.listener(Advanced(self.summary))

    def _save(self) -> None:
        self._saved = self._checkpointed = time.monotonic()
        if self.folder:
            while self.widened:
                self.folder.save_finding(self.findings[self.widened.pop()])
            self.folder.save_summary(self.summary)
            write_reports(self.folder, self.summary, list(self.findings.values()))

    def _mark_time(self, spacing: float) -> None:
        summary, timeline = self.summary, self.summary.timeline
        summary.seconds = round(self._earlier_seconds + self.seconds, 3)
        if not timeline or summary.seconds - timeline[-1][0] >= spacing:
            timeline.append((summary.seconds, summary.cases, len(summary.findings)))
        if len(timeline) > 2 * _TIMELINE_POINTS:
            del timeline[-2:0:-2]
