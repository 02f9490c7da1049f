"""Keeps a run's summary and findings, and writes them to its folder as they come."""

import platform
import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from ..runs.folder import RunFolder
from ..runs.records import BackendEntry, Finding, FindingEntry, Signature, Summary
from ..triage.ledger import Ledger, Sighting
from .checker import Tally
from .events import Advanced, Found, Listener, Started, ignore

REFRESH_SECONDS = 20.0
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
        self.findings = {finding.id: finding for finding in findings or ()}
        self.met: Counter[str] = Counter()  # in this invocation
        self.ledger = Ledger()
        for finding in self.findings.values():
            self.ledger.signatures.append(
                Signature(finding.id, finding.backend, finding.symptom, finding.trigger)
            )
        self._earlier_seconds = summary.seconds
        self._earlier_checked = self._checked_in_all()
        self._started = self._saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """Of this invocation, start-up left out."""
        return time.monotonic() - self._started

    @property
    def new_findings(self) -> list[Finding]:
        return [self.findings[identity] for identity in self.met if not self.findings[identity].known]

    @property
    def checked(self) -> int:
        """The verdicts of this invocation."""
        return self._checked_in_all() - self._earlier_checked

    def start(self, backends: list[BackendEntry], notes: list[str]) -> None:
        self.add_backends(backends)
        self.summary.state = "running"
        self._started = time.monotonic()
        if self.folder:
            self.folder.save_summary(self.summary)
        self.listener(Started(self.summary, notes))

    def add_backends(self, backends: list[BackendEntry]) -> None:
        present = {entry.name for entry in self.summary.backends}
        self.summary.backends += [entry for entry in backends if entry.name not in present]

    def sighted(self, index: int, sighting: Sighting) -> None:
        self.ledger.record(sighting)
        if entry := next((entry for entry in self.summary.findings if entry.id == sighting.id), None):
            entry.count += 1
            self.met[sighting.id] += 1
        elif finding := sighting.finding:
            finding.first_case, finding.first_seconds = index, round(self._earlier_seconds + self.seconds, 3)
            self._add(finding)

    def _add(self, finding: Finding) -> None:
        if self.folder:
            self.folder.save_finding(finding)
        self.findings[finding.id] = finding
        self.met[finding.id] += 1
        self.summary.findings.append(
            FindingEntry(
                id=finding.id,
                backend=finding.backend,
                kind=finding.symptom.kind,
                known=finding.known is not None,
                case=f"findings/{finding.id}/case.json",
                title=finding.title,
                stability=finding.stability,
            )
        )
        if self.folder:
            self.folder.save_summary(self.summary)
        self.listener(Found(finding))

    def advance(self, cases: int, tallies: Mapping[str, Tally], passes: Counter[str]) -> None:
        summary = self.summary
        summary.cases += cases
        summary.passes = dict(passes + Counter(summary.passes))
        for entry in summary.backends:
            if tally := tallies.get(entry.name):
                entry.checked += tally.checked
                entry.unsupported += tally.unsupported
                entry.avoided += tally.avoided
                for cell, count in (+tally.coverage).items():
                    entry.coverage[cell] = entry.coverage.get(cell, 0) + count
        self._mark_time(spacing=summary.seconds / _TIMELINE_POINTS)
        if time.monotonic() - self._saved > REFRESH_SECONDS:
            self.save()
        self.listener(Advanced(summary))

    def finish(self, interrupted: bool) -> None:
        self.summary.state = "interrupted" if interrupted else "finished"
        self._mark_time(spacing=0)
        self.save()

    def save(self) -> None:
        self._saved = time.monotonic()
        if self.folder:
            from ..reporting import write_reports  # Jinja is slow to import, and a run may have no folder

            self.folder.save_summary(self.summary)
            write_reports(self.folder, self.summary, list(self.findings.values()))

    def _checked_in_all(self) -> int:
        return sum(entry.checked for entry in self.summary.backends)

    def _mark_time(self, spacing: float) -> None:
        summary, timeline = self.summary, self.summary.timeline
        summary.seconds = round(self._earlier_seconds + self.seconds, 3)
        if not timeline or summary.seconds - timeline[-1][0] >= spacing:
            timeline.append((summary.seconds, summary.cases, len(summary.findings)))
        if len(timeline) > 2 * _TIMELINE_POINTS:
            del timeline[-2:0:-2]
