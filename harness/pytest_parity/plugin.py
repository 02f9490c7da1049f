"""The hooks of a pytest session with `--parity`."""

import json
import os
import re
from collections.abc import Generator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ...graph.errors import UsageError
from ...graph.text import printable
from ..campaign.fuzzing import choose_seed
from ..campaign.recorder import new_summary
from ..campaign.replaying import case_files
from ..reporting.merging import merge
from ..reporting.page import coverage_page
from ..reporting.report import NOTHING_CHECKED, Report
from ..reporting.text import report_lines
from ..running.panel import canonical
from ..running.runner import command_for
from ..runs.folder import REPORT, SUMMARY, RunFolder, holds_run, to_json
from ..runs.summary import Summary
from ..settings import options_from
from ..triage.known import LOCAL_FOLDER, load_known
from .html import frame
from .items import SETUP, CaseFile, FuzzTests, Setup
from .shared_run import SharedRun

_HEAD_BYTES = 4096
_CASE_KEYS = [
    re.compile(key, re.IGNORECASE) for key in (rb'"format"\s*:\s*\d', rb'"(inputs|nodes)"\s*:\s*\[')
]


class ParityPlugin:
    def __init__(self, config: pytest.Config, flags: Mapping[str, Any]) -> None:
        config.addinivalue_line("markers", "parity_fuzz: a built-in fuzzing test of graphparity")
        config.addinivalue_line("markers", "parity_case: the replay of a stored graphparity case")
        try:
            options = options_from(flags, config.rootpath)
            for spec in options.backends:
                command_for(canonical(spec))
            load_known(options.known)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        self._is_worker = hasattr(config, "workerinput")
        if self._is_worker:
            opening = msgspec.convert(json.loads(config.workerinput["parity"]), Summary)  # type: ignore[attr-defined]
        else:
            seed = choose_seed(options)
            seed_flag = [] if options.seed is not None else ["--parity-seed", str(seed)]
            opening = new_summary(seed, ["pytest", *map(str, config.invocation_params.args), *seed_flag])
            opening.started = datetime.now(UTC).isoformat()  # exact enough to tell this session from the last
            opening.min_checked = options.min_checked
        self._run = SharedRun(options.out.absolute(), opening)
        self._options = options
        self._known = {path.resolve() for path in (*options.known, LOCAL_FOLDER) if path.is_dir()}
        self._report: Report | None = None
        self._problems: list[str] = []
        self._fuzzed = False
        config.stash[SETUP] = Setup(options, bool(flags["backends"]), self._run)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not (self._is_worker or session.config.getoption("collectonly")):
            try:
                session.config.add_cleanup(RunFolder(self._options.out).__exit__)
            except UsageError as error:
                raise pytest.UsageError(str(error).replace("--out", "--parity-out")) from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["parity"] = to_json(self._run.opening)

    def pytest_report_header(self) -> str:
        return printable(
            f"graphparity: seed {self._run.opening.seed}, on {', '.join(self._options.backends)}"
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and report.passed:
            root = collector.config.rootpath
            # Known findings are tests even where `testpaths` does not lead to them.
            for path in dict.fromkeys(path for folder in sorted(self._known) for path in case_files(folder)):
                if not collector.isinitpath(path):
                    name = Path(os.path.relpath(path, root)).as_posix()
                    report.result.append(CaseFile.from_parent(collector, path=path, nodeid=name))
            name = "graphparity"
            report.result.append(FuzzTests.from_parent(collector, name=name, nodeid=name, path=root / name))
        return report

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if file_path.suffix.lower() != ".json":
            return None
        if (
            file_path.name == SUMMARY
            and parent.session.isinitpath(run := file_path.parent)
            and holds_run(run)
        ):
            # pytest walks only over the files that exist. The test of a lost one fails.
            lost = next((path for path in case_files(run) if not path.exists()), None)
            return CaseFile.from_parent(parent, path=lost) if lost else None
        if parent.session.isinitpath(file_path) or self._is_stored_case(file_path, parent.session):
            return CaseFile.from_parent(parent, path=file_path)
        return None

    def _is_stored_case(self, path: Path, session: pytest.Session) -> bool:
        if self._known.intersection(path.resolve().parents) or path.name == "finding.json":
            return False
        if path.parent.parent.name == "findings" and holds_run(path.parents[2]):
            # A run is an output, and is replayed only if it is named.
            return any(map(session.isinitpath, path.parents[:3]))
        try:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 too
        except OSError:
            return False
        return path.name.lower().endswith(".case.json") or all(key.search(head) for key in _CASE_KEYS)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._fuzzed |= report.when == "call" and "parity_fuzz" in report.keywords

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_worker:
            return
        try:
            run = self._run.finish(interrupted=session.exitstatus == pytest.ExitCode.INTERRUPTED)
            self._report = merge([run._replace(path=self._options.out)]) if run else None
            problems = self._report.shortfalls if self._report else [NOTHING_CHECKED]
            # Stored cases that no backend supports are skipped tests, and no more.
            self._problems = [line for line in problems if self._fuzzed or line != NOTHING_CHECKED]
        except UsageError as error:
            self._problems = [str(error)]
        if self._problems:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        if self._report:
            prefix.append(frame(coverage_page(self._report), "graphparity coverage"))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report or self._problems:
            terminalreporter.section("graphparity")
        if self._report:
            for line in report_lines(self._report):
                terminalreporter.line(line)
            terminalreporter.line(f"To repeat: --parity-seed {self._run.opening.seed}")
            terminalreporter.line(printable(f"report: {self._options.out / REPORT}"))
        for problem in self._problems:
            terminalreporter.line(printable(f"error: {problem}"), red=True)
