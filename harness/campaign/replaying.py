"""Replays stored cases."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from ...backends.protocol import Cpu, Greeting
from ...backends.registry import BUILT_IN
from ...graph.case import Case
from ...graph.casefile import load_with_notes, read_json
from ...graph.documents import Document, from_document
from ...graph.errors import InvalidCase, UsageError
from ..running.panel import canonical, open_panel
from ..running.runner import Runner
from ..running.trial import Trial
from ..running.verdict import Declined, Failure, Unjudged
from ..runs.folder import RunFolder, finding_folders, holds_run, load_summary
from ..runs.records import OPTIMIZER
from ..runs.summary import Outcome, Replayed
from ..terminal import cpu_text, shell_line
from ..triage.known import KnownCase, known_note, load_known
from ..triage.ledger import Sighting
from ..triage.subject import Subject
from .checker import Checker, Result
from .events import FileReplayed, Listener, ignore
from .options import Options
from .recorder import Recorder, new_summary

# For a finding that does not fail every time. A bug that shows once in 1,000 runs escapes 1 replay in 1,000.
MOST_RUNS = 7000
_MOST_SECONDS = 60.0


class Origin(Struct, frozen=True, rename={"optimizer_pass": "pass"}):
    """A case file's `found_on` entry."""

    backend: str | None = None
    optimizer_pass: str | None = None
    after: tuple[Document, ...] = ()
    intermittent: bool = False  # it was never shown to fail every time
    name: str | None = None  # in the backend's greeting
    cpu: Cpu | None = None


class Stored(NamedTuple):
    label: str
    case: Case
    origin: Origin = Origin()
    earlier: tuple[Case, ...] = ()
    known: KnownCase | None = None


def load_stored(path: Path) -> Stored:
    case, notes = load_with_notes(path)
    try:
        origin = msgspec.convert(notes.get("found_on", {}), Origin)
        earlier = tuple(map(from_document, origin.after))
    except (msgspec.ValidationError, InvalidCase) as error:
        raise InvalidCase(f"{path}: its found_on entry is wrong: {error}") from None
    known = known_note(path, notes)
    return Stored(str(path), case, origin, earlier, KnownCase(known, case) if known else None)


def case_files(path: Path) -> Iterator[Path]:
    """A run folder's findings, every case file of another folder, or the file itself.

    The file of a finding is named even if it is lost, so that reading it fails.
    """
    if not path.is_dir():
        yield path
    elif holds_run(path):
        yield from sorted(home / "case.json" for home in finding_folders(path, load_summary(path)))
    else:
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
                yield from case_files(child)
            elif child.name == "finding.json" and not child.with_name("case.json").exists():
                yield child.with_name("case.json")
            elif child.suffix.lower() == ".json" and _may_be_case(child):
                yield child


def _may_be_case(path: Path) -> bool:
    """A file that will not parse may be a damaged case, and is not passed over in silence."""
    try:
        document = read_json(path)
    except InvalidCase:
        return True
    return isinstance(document, dict) and bool({"nodes", "outputs"} & {key.lower() for key in document})


def backends_for(stored: Stored, options: Options, chosen: bool) -> tuple[str, ...]:
    """A file never makes us run a command or import a module: only the user's flags can."""
    backend, rule = stored.origin.backend, stored.origin.optimizer_pass
    if rule and not options.passes:
        raise UsageError(f"{stored.label} was found in a pass of your own; add: --pass {shell_line([rule])}")
    if chosen or (backend is None and rule is None):
        return tuple(map(canonical, options.backends))
    if backend is None:
        return ("cpu",)  # a wrong pass shows on any backend
    if backend not in BUILT_IN and backend not in options.backends:
        raise UsageError(
            f"{stored.label} was found on a backend of your own; add: --backend {shell_line([backend])}"
        )
    return (backend,)


def replay(
    cases: Sequence[Stored],
    options: Options,
    folder: RunFolder | None = None,
    listener: Listener = ignore,
    *,
    chosen: bool,
    command: Sequence[str] = (),
) -> Recorder:
    """Unless the options' backends were `chosen`, each case runs on the one that it was found on."""
    plans = [backends_for(stored, options, chosen) for stored in cases]
    # A known finding of a framework that is not installed cannot be told; that is no reason to stop.
    optional = (
        set()
        if chosen
        else {spec for stored, plan in zip(cases, plans, strict=True) if stored.known for spec in plan}
    )
    specs = list(options.backends if chosen else dict.fromkeys(spec for plan in plans for spec in plan))
    absent = {
        spec: str(error) for spec in specs if spec in optional and (error := _start_error(spec, options))
    }
    panel = open_panel([spec for spec in specs if spec not in absent], options.timeout)
    known = [*(stored.known for stored in cases if stored.known), *load_known(options.known)]
    checker = Checker(panel, options.passes, known, from_files=True)
    recorder = Recorder(new_summary(0, list(command)), folder, listener)
    recorder.summary.min_checked = options.min_checked
    with recorder.recording(checker.backends()):
        for index, (stored, plan) in enumerate(zip(cases, plans, strict=True)):
            results = [Replayed(stored.label, x, "could not run", absent[x]) for x in plan if x in absent]
            runners = {name: runner for name, runner in panel.items() if runner.spec in plan}
            for result in [*results, *_replay_one(index, stored, runners, checker, recorder)]:
                recorder.summary.replayed.append(result)
                listener(FileReplayed(result))
    return recorder


def _start_error(spec: str, options: Options) -> UsageError | None:
    try:
        open_panel([spec], options.timeout)
    except UsageError as error:
        return error
    return None


def _replay_one(
    index: int, stored: Stored, runners: dict[str, Runner], checker: Checker, recorder: Recorder
) -> Iterator[Replayed]:
    def sighted(_: int, sighting: Sighting) -> None:
        if sighting.finding:
            sighting.finding.source = stored.label
        recorder.sighted(index, sighting)

    for name, runner in runners.items() if stored.earlier else ():
        claimed = [trial for trial in map(Trial, stored.earlier) if not trial.outside(runner.greeting)]
        Subject(name, runner).restart([trial.request.line for trial in claimed])
    checked = checker.check([stored.case], sighted, runners)
    for name, (result,) in checked.results.items():
        if name == OPTIMIZER:
            failed_before = stored.origin.optimizer_pass is not None
            if result or failed_before:
                yield _replayed(stored, name, result or Result(None), failed_before)
            continue
        assert result, "a replay withholds no case"
        runs, deadline = 1, time.monotonic() + _MOST_SECONDS
        while (
            stored.origin.intermittent
            and _passed(result)
            and runs < MOST_RUNS
            and time.monotonic() < deadline
        ):
            again = checker.check([stored.case], sighted, [name])
            checked.tallies[name].unconfirmed += again.tallies[name].unconfirmed
            result, runs = again.results[name][0] or result, runs + 1
        greeting = runners[name].greeting
        known_here = stored.known is not None and greeting.name == stored.known.known.backend
        failed_before = known_here or runners[name].spec == stored.origin.backend
        replayed = _replayed(stored, name, result, failed_before, _doubt(stored, greeting, result, runs))
        # A framework drops kernels and CPUs as it likes, and its known bugs go with them.
        owed = (failed_before or greeting.name == stored.origin.name) and not (
            known_here and greeting.built_in
        )
        yield structs.replace(replayed, unsettled=owed and isinstance(result.verdict, Declined | Unjudged))
    recorder.count(1, list(checked.tallies.values()), checked.passes)
    recorder.refresh()


def _passed(result: Result) -> bool:
    return not result.findings and not isinstance(result.verdict, Declined | Unjudged)


def _replayed(stored: Stored, backend: str, result: Result, failed_before: bool, doubt: str = "") -> Replayed:
    outcome: Outcome
    match result.verdict:
        case Declined(detail):
            outcome = "could not run"
        case Unjudged(detail):
            outcome = "not judged"
        case Failure(message=detail) if result.findings:
            outcome = "still failing" if failed_before else "fails"
        case _:
            outcome = "fixed" if failed_before and not doubt else "passes"
            detail = doubt if failed_before or stored.origin.intermittent else ""
    return Replayed(stored.label, backend, outcome, detail, result.findings)


def _doubt(stored: Stored, greeting: Greeting, result: Result, runs: int) -> str:
    """Why a pass does not show that the finding is fixed, if it does not."""
    origin, entry = stored.origin, stored.known
    if origin.intermittent:
        return f"{runs:,} runs did not show it, but it was never seen to fail every time"
    if result.verdict:
        return "it timed out or was killed, and passed on a second try"
    if entry and not entry.may_be_fixed_in(greeting.version):
        return f"it was seen in {', '.join(entry.known.seen_in)}"
    if origin.cpu and origin.cpu != greeting.cpu:
        return f"it was seen on another CPU: {cpu_text(origin.cpu)}"
    if not origin.cpu and greeting.built_in:
        return "the file does not say which CPU it was seen on"
    return ""
