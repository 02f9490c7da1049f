"""What every report shows: the runs, their backends, and each finding with its status."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ..runs.records import Finding
from ..runs.shortfalls import shortfalls
from ..runs.summary import BackendEntry, Summary
from ..runs.tally import Tally, total

Status = Literal["new", "still failing", "known", "fixed", "not observed"]
STATUSES: tuple[Status, ...] = get_args(Status)
Tone = Literal["bad", "unsure", "good"]
NOTHING_CHECKED = "no case was checked"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration_text(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{number} {unit}" for number, unit in ((hours, "h"), (minutes, "min")) if number)


class Build(NamedTuple):
    version: str
    machine: str

    def __str__(self) -> str:
        return " on ".join(filter(None, self))


@dataclass
class Entry:
    finding: Finding
    run: Path | None  # the folder that holds its files
    status: Status
    count: int = 0  # 0 where nobody has counted
    seen_on: tuple[Build, ...] = ()
    note: str = ""  # why it has its status, if a baseline decided that
    in_baseline_only: bool = False

    @classmethod
    def of(cls, finding: Finding, run: Path | None, count: int = 0) -> "Entry":
        build = Build(finding.version, finding.machine)
        return cls(finding, run, "known" if finding.known else "new", count, (build,) if any(build) else ())

    @property
    def case_file(self) -> Path | None:
        return self.run / "findings" / self.finding.id / "case.json" if self.run else None


@dataclass(frozen=True)
class CoverageChange:
    """How many combinations of op, dtype, layout and feature a backend was checked on."""

    backend: str
    before: int
    after: int
    gained: int
    lost: int
    lost_pairs: tuple[str, ...]  # "op dtype", where no node at all is checked any more


@dataclass(frozen=True)
class Baseline:
    runs: list[Path]
    cases: int
    changes: list[str]  # the versions and machines that are not the baseline's
    coverage: list[CoverageChange]


@dataclass
class Report:
    runs: list[tuple[Path, Summary]]
    backends: list[BackendEntry]  # one for each name, version and CPU
    entries: list[Entry] = field(default_factory=list)
    baseline: Baseline | None = None
    regressions: list[str] = field(default_factory=list)  # sentences on what the baseline did better

    def __post_init__(self) -> None:
        self.entries = sorted(self.entries, key=lambda entry: STATUSES.index(entry.status))

    @property
    def cases(self) -> int:
        return sum(summary.cases for _, summary in self.runs)

    @property
    def seconds(self) -> float:
        return sum(summary.seconds for _, summary in self.runs)

    @property
    def passes(self) -> dict[str, int]:
        """How often each optimizer pass fired."""
        return dict(sum((Counter(run.passes) for _, run in self.runs), Counter[str]()).most_common())

    def tally(self, name: str) -> Tally:
        """Of a backend, over all its versions and CPUs."""
        return total(backend for backend in self.backends if backend.name == name)

    @property
    def checked(self) -> bool:
        return any(backend.checked for backend in self.backends)

    @property
    def unfinished(self) -> list[Path]:
        """The runs that are still going, or were killed."""
        return [path for path, summary in self.runs if summary.state == "running"]

    @property
    def counts(self) -> dict[Status, int]:
        """The number of findings with each status that this report can give."""
        counts = Counter(entry.status for entry in self.entries)
        return {status: counts[status] for status in STATUSES if self.baseline or status in ("new", "known")}

    @property
    def shortfalls(self) -> list[str]:
        """Why the lack of a new finding would prove too little."""
        lines = [] if self.checked else [NOTHING_CHECKED]
        for path, summary in self.runs:
            lines += [f"{path}: {line}" if len(self.runs) > 1 else line for line in shortfalls(summary)]
        return lines + [
            f"{path} is half-written: its run is still going, or was killed" for path in self.unfinished
        ]

    @property
    def tone(self) -> Tone:
        return "bad" if self.counts["new"] or self.regressions else "unsure" if self.shortfalls else "good"

    @property
    def verdict(self) -> str:
        if new := self.counts["new"]:
            return counted(new, "new finding") + " so far" * bool(self.unfinished)
        if self.regressions:
            return counted(len(self.regressions), "regression")
        if not self.checked:
            return NOTHING_CHECKED.capitalize()
        if self.unfinished:
            return "No new findings so far"
        return "Too little was checked" if self.shortfalls else "No new findings"

    @property
    def extent(self) -> str:
        """What the verdict rests on."""
        runs = f", over {len(self.runs)} runs" if len(self.runs) > 1 else ""
        baseline = f", against a baseline of {counted(self.baseline.cases, 'case')}" if self.baseline else ""
        interrupted = any(summary.state == "interrupted" for _, summary in self.runs)
        caveat = " Not finished." if self.unfinished else " Interrupted." if interrupted else ""
        return f"{counted(self.cases, 'case')} in {duration_text(self.seconds)}{runs}{baseline}.{caveat}"
