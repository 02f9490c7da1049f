"""The tests that `--parity` adds: one for each family of cases, and one for each stored case."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
from msgspec import structs

from ...backends.protocol import PROTOCOL, Greeting
from ...graph.errors import UsageError
from ...graph.text import printable
from .. import interrupts
from ..campaign.options import Options
from ..campaign.recorder import Recorder
from ..campaign.replaying import Stored, load_stored, replay
from ..parity import ParityError
from ..running.panel import open_panel
from ..runs.records import Finding
from ..runs.shortfalls import shortfalls
from ..terminal import finding_text, headline
from ..triage.known import KnownCase
from .families import FAMILIES, Family
from .shared_run import SharedRun


@dataclass
class Setup:
    options: Options
    chosen: bool  # whether the backends were named on the command line
    run: SharedRun
    fuzzed: list[Finding] = field(default_factory=list)  # what this process's fuzzing tests have found


SETUP = pytest.StashKey[Setup]()


class ParityTest(pytest.Item):
    @property
    def _setup(self) -> Setup:
        return self.config.stash[SETUP]

    @property
    def parity_folder(self) -> Path:
        return self._setup.options.out

    def _check(self, job: Callable[[], Recorder]) -> Recorder:
        """Run the job and record it. It fails the test if it finds anything new."""
        try:
            with interrupts.handled():
                recorder = job()
                self._setup.run.add(recorder)
        except interrupts.Interrupted:
            raise KeyboardInterrupt from None
        if recorder.summary.state == "interrupted":
            raise KeyboardInterrupt
        self.user_properties.append(("cases", recorder.summary.cases))
        if new := recorder.new_findings:
            texts = [finding_text(finding, self.parity_folder) for finding in new]
            raise ParityError("\n\n".join(texts), new)
        return recorder

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, UsageError):
            lines = str(excinfo.value).replace("add: --", "add: --parity-").splitlines()
            return "\n".join(map(printable, lines))
        if isinstance(excinfo.value, ParityError | KnownFindingFixed):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class FuzzTests(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        for family in FAMILIES:
            yield FuzzTest.from_parent(self, name=f"test_{family.name}", family=family)


class FuzzTest(ParityTest):
    def __init__(self, *, family: Family, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.family = family
        self.add_marker("parity_fuzz")

    def runtest(self) -> None:
        self.user_properties.append(("seed", self._setup.run.opening.seed))
        if not any(backend.checked for backend in self._check(self._fuzz).summary.backends):
            pytest.skip("the backends support none of its cases")

    def _fuzz(self) -> Recorder:
        setup = self._setup
        recorder = self.family.fuzz(self._share(), setup.run.opening.seed, setup.run.listen, setup.fuzzed)
        setup.fuzzed = list(recorder.findings.values())
        return recorder

    def _share(self) -> Options:
        """The options, with this test's part of the budget. Every process works out the same parts."""
        options = self._setup.options
        panel = open_panel(options.backends, options.timeout)
        selected = {item.family for item in self.session.items if isinstance(item, FuzzTest)}
        sharing = [family for family in FAMILIES if family in selected and family.applies(options, panel)]
        if self.family not in sharing:
            pytest.skip("the backends or the options leave out its ops")
        cases = None
        if options.cases:  # what is left over goes to the last tests, which are the broadest
            cases = (options.cases + sharing.index(self.family)) // len(sharing)
            if not cases:
                pytest.skip(f"{options.cases} case(s) do not reach to this test")
        most = 1 if self.config.getoption("maxfail") == 1 else options.max_findings
        time = None if cases and not options.time else options.seconds / len(sharing)
        return structs.replace(options, cases=cases, time=time, max_findings=most)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseTest.from_parent(self, name="replay")


class KnownFindingFixed(Exception):
    """An expected failure did not happen."""


class CaseTest(ParityTest):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.add_marker("parity_case")
        # Read now, since the file may be in the earlier run, which the first test sets aside.
        self._stored: Stored | UsageError
        try:
            self._stored = load_stored(self.path)._replace(label=self.nodeid.rpartition("::")[0])
        except UsageError as error:
            self._stored = error

    def runtest(self) -> None:
        stored, setup = self._stored, self._setup
        if isinstance(stored, UsageError):
            raise stored
        recorder = self._check(
            lambda: replay([stored], setup.options, None, setup.run.listen, chosen=setup.chosen)
        )
        if lines := shortfalls(recorder.summary):
            raise UsageError("\n".join(lines))
        if stored.known and (backend := self._fixed_on(stored.known, recorder)):
            known = stored.known.known
            raise KnownFindingFixed(
                printable(f"known finding {known.id} is fixed on {backend}: {known.reason}")
                + "\nRemove its `known` entry or narrow its `versions`, and it is a regression test."
            )
        for finding in recorder.findings.values():
            pytest.xfail(printable(f"known {headline(finding)}: {finding.known and finding.known.reason}"))
        if not any(backend.checked for backend in recorder.summary.backends):
            reasons = [f"{result.backend}: {result.detail}" for result in recorder.summary.replayed]
            pytest.skip(printable("; ".join(reasons)))

    @staticmethod
    def _fixed_on(known: KnownCase, recorder: Recorder) -> str | None:
        """A backend that passes the case, though the entry says that its version is affected."""
        versions = {entry.name: entry.version for entry in recorder.summary.backends}
        for result in recorder.summary.replayed:
            version = versions.get(result.backend)  # the optimizer has none
            greeting = Greeting(PROTOCOL, known.known.backend, version or "")
            if result.outcome == "fixed" and (version is None or known.concerns(greeting)):
                return f"{result.backend} {version or ''}".strip()
        return None
