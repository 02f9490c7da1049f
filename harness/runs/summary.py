"""A run's summary, as summary.json holds it.

Stored runs must open in every later release: give a new field a default, and never change an old one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct, structs

from ...backends.protocol import Cpu
from .records import FORMAT, Kind, Stability
from .tally import Tally

# The first two are said only of a stored finding, on the backend that it was found on.
Outcome = Literal["still failing", "fixed", "fails", "passes", "could not run", "not judged"]


class FindingEntry(Struct, kw_only=True):
    id: str
    backend: str
    kind: Kind
    known: bool
    case: str  # relative to the run's folder
    count: int = 1
    title: str = ""
    stability: Stability = "repeats"


class BackendEntry(Tally):
    name: str
    version: str
    machine: str
    cpu: Cpu | None = None
    spec: str = ""
    allow: tuple[str, ...] = ()
    ops: tuple[str, ...] | None = None  # what it declared; None for everything
    dtypes: tuple[str, ...] | None = None

    @property
    def key(self) -> tuple[str, str, str, str]:
        """Counts are added up only where all of this is the same."""
        return self.name, self.version, self.machine, repr(self.cpu)


def merge_backends(backends: Iterable[BackendEntry]) -> list[BackendEntry]:
    """One entry for each name, version and CPU."""
    totals: dict[object, BackendEntry] = {}
    for backend in backends:
        if backend.key in totals:
            totals[backend.key].add(backend)
        else:
            totals[backend.key] = structs.replace(backend)
    return list(totals.values())


class Replayed(Struct, frozen=True):
    file: str
    backend: str
    outcome: Outcome
    detail: str = ""
    findings: tuple[str, ...] = ()
    unsettled: bool = False  # a stored finding on which its own backend gave no verdict


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    seed: int
    cases: int = 0
    seconds: float = 0
    backends: list[BackendEntry] = []
    findings: list[FindingEntry] = []
    state: Literal["running", "finished", "interrupted"] = "running"
    command: list[str] = []  # the arguments that repeat the run
    started: str = ""  # ISO 8601, in UTC
    environment: dict[str, str] = {}  # versions of graphparity and Python, and the driver's platform
    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None
    min_checked: float | None = None  # None for the default
    since_resumed: dict[str, Tally] | None = None  # the counts of a soak's latest invocation, by backend
    passes: dict[str, int] = {}  # how often each optimizer pass fired
    timeline: list[tuple[float, int, int]] = []  # seconds, cases, findings
    replayed: list[Replayed] = []
    next_case: int = 0  # every case before this index is done, but for the unfinished ranges
    unfinished: list[tuple[int, int]] = []
    shard: tuple[int, int] = (1, 1)  # (I, N): the run takes every Nth batch, from the Ith on

    def add(self, cases: int, backends: Iterable[BackendEntry], passes: Mapping[str, int]) -> None:
        self.cases += cases
        self.backends = merge_backends([*self.backends, *backends])
        self.passes = dict(Counter(self.passes) + Counter(passes))
