"""The one run that all of a pytest session's parity tests add to, from whichever process they are in."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path

import msgspec
from filelock import FileLock

from ...graph.errors import UsageError
from ..campaign.events import Event, Found, Started
from ..campaign.recorder import Recorder
from ..reporting import set_aside_earlier_run, write_reports
from ..runs.folder import Run, RunFolder, load_run, load_summary
from ..runs.summary import Summary


class _Turn(RunFolder):
    """A turn at writing. The session holds the folder's own lock, which keeps other runs out."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, FileLock(path / ".turn.lock")
        self._lock.acquire()


class SharedRun:
    def __init__(self, path: Path, opening: Summary) -> None:
        """`opening` is the summary before any test, and the same in every process."""
        self.path, self.opening = path, opening

    def listen(self, event: Event) -> None:
        """Saves each finding as it is found. `add` counts it once its test is over."""
        match event:
            case Started(test, _):
                self._test = test
            case Found(finding):
                with self._summary() as (folder, summary):
                    if all(entry.id != finding.id for entry in summary.findings):
                        folder.save_finding(finding)
                        (entry,) = (entry for entry in self._test.findings if entry.id == finding.id)
                        summary.findings.append(msgspec.structs.replace(entry, count=0))

    def add(self, recorder: Recorder) -> None:
        test, met = recorder.summary, recorder.met
        with self._summary() as (folder, summary):
            for identity in recorder.widened:
                folder.save_finding(recorder.findings[identity])
            listed = [entry.id for entry in test.findings]
            met_before = {entry.id for entry in summary.findings if entry.count}
            for entry in summary.findings:
                entry.count += met[entry.id]
            summary.timeline += [
                (summary.seconds + seconds, summary.cases + cases, len(met_before | {*listed[:found]}))
                for seconds, cases, found in test.timeline
            ]
            summary.add(test.cases, test.backends, test.passes)
            summary.seconds = round(summary.seconds + test.seconds, 3)
            summary.replayed += test.replayed

    def finish(self, interrupted: bool) -> Run | None:
        """Write the reports, unless no test added anything."""
        if not self._stored():
            return None
        with self._summary() as (_, summary):
            summary.state = "interrupted" if interrupted else "finished"
            for entry in summary.findings:
                entry.count = entry.count or 1  # its test was cut short
        with _Turn(self.path) as folder:
            run = load_run(self.path)
            write_reports(folder, run.summary, run.findings)
        return run

    @contextmanager
    def _summary(self) -> Iterator[tuple[RunFolder, Summary]]:
        with _Turn(self.path) as folder:
            summary = self._stored()
            if summary is None:
                set_aside_earlier_run(folder)
                summary = deepcopy(self.opening)
            yield folder, summary
            folder.save_summary(summary)

    def _stored(self) -> Summary | None:
        """The folder's summary, if it is this session's."""
        with suppress(UsageError):
            summary = load_summary(self.path)
            if summary.started == self.opening.started:
                return summary
        return None
