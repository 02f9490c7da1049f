"""The records of a run, as summary.json and each finding.json hold them.

Stored runs must open in every later release: give a new field a default, and never change an old one.
"""

from typing import Literal

from msgspec import Struct

from ...graph.case import Case
from ...graph.tensor import Tensor

FORMAT = 1
OPTIMIZER = "optimizer"  # the backend that a wrong pass is filed under
MALFORMED = "malformed reply"  # the sign of an error in the protocol itself

Kind = Literal["mismatch", "error", "crash", "hang"]
Stability = Literal["repeats", "intermittent", "after earlier cases", "did not repeat", "not examined"]
Outcome = Literal["still failing", "fixed", "fails", "passes", "could not run"]  # the first two, of findings
ValueWord = Literal["nan", "-inf", "inf", "lowest", "highest", "negative", "zero", "positive"]


class Symptom(Struct, frozen=True):
    kind: Kind
    sign: str  # what was wrong (values, shape, dtype), an error without its numbers, a signal, or a pass


class Condition(Struct, frozen=True, omit_defaults=True):
    """What a trigger asks of a feature: one of some values, or at least (or exactly) a number."""

    among: tuple[str, ...] = ()
    least: int = 0
    exactly: bool = False


Trigger = dict[str, Condition]


class Signature(Struct, frozen=True):
    """How a failure is recognized as a repeat of finding `id`."""

    id: str
    backend: str
    symptom: Symptom
    trigger: Trigger


class Known(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `known` entry of a stored case: a bug that is shown but fails no run."""

    id: str
    backend: str  # the name in its greeting
    reason: str
    link: str = ""
    arguable: bool = False
    versions: str = ""  # a specifier such as ">=2.13,<2.15"; empty for any version
    seen_in: tuple[str, ...] = ()
    symptom: Symptom
    triggers: tuple[Trigger, ...]  # any one of them
    within_codes: int | None = None  # a quantized result that is further off is another bug
    gives: tuple[ValueWord, ...] = ()  # a wrong value that is none of these is another bug
    also_on: tuple[str, ...] = ()  # patterns such as "torch-*": backends that may have the same bug


class WrongOutput(Struct, frozen=True):
    """The first output that was wrong, in the graph as it was sent."""

    name: str
    actual: Tensor | None  # None if its shape or dtype was wrong
    index: tuple[int, ...] = ()  # of the first wrong element
    count: int = 0  # of wrong elements
    codes_off: int | None = None  # the furthest of them, if it is quantized


class Shrinkage(Struct, frozen=True):
    nodes: int = 0  # of the case that first failed
    elements: int = 0
    attempts: int = 0
    seconds: float = 0
    complete: bool = True  # false if a budget or an interrupt ended it


class Finding(Struct, kw_only=True):
    """One cause of wrong answers, with its minimal case."""

    format: int = FORMAT
    id: str
    backend: str  # its name in the run, or OPTIMIZER
    spec: str  # the --backend text; for a wrong pass the --pass text, which is empty if it is built in
    greeted_as: str = ""
    version: str = ""
    machine: str = ""
    allow: tuple[str, ...] = ()
    symptom: Symptom
    trigger: Trigger = {}
    title: str
    message: str  # where it was wrong, what was accepted and what came; or the error
    needs: tuple[str, ...] = ()  # such as "rounding=ceil"
    indifferent: tuple[str, ...] = ()  # such as "any layout"
    case: Case  # shrunk, and not optimized
    sent: Case  # what the backend ran; for a wrong pass, what the pass was given
    rewritten: Case | None = None  # what a wrong pass returned
    earlier: tuple[Case, ...] = ()  # the cases that must run first, if any
    guilty: str | None = None  # a node of `sent`
    wrong: WrongOutput | None = None
    stderr: str = ""
    others: dict[str, str] = {}  # the run's other backends on this case: right, wrong or unsupported
    stability: Stability = "repeats"
    known: Known | None = None
    shrinkage: Shrinkage = Shrinkage()
    first_case: int = 0  # the index of the case that first showed it
    first_seconds: float = 0
    source: str = ""  # the file that it was replayed from

    @property
    def explanation(self) -> str:
        needs = f"needs {', '.join(self.needs)}" if self.needs else ""
        return "; ".join(filter(None, [needs, ", ".join(self.indifferent)]))


class FindingEntry(Struct, kw_only=True):
    id: str
    backend: str
    kind: Kind
    known: bool
    case: str  # relative to the run's folder
    count: int = 1
    title: str = ""
    stability: Stability = "repeats"


class BackendEntry(Struct, kw_only=True):
    name: str
    version: str
    machine: str
    checked: int = 0
    unsupported: int = 0
    avoided: int = 0  # cases withheld because they would repeat a crash or a hang
    skipped: int = 0  # cases that it had no time for, beside far faster backends
    unconfirmed: int = 0  # cases on which it timed out or was killed, and then did right
    spec: str = ""
    allow: tuple[str, ...] = ()
    coverage: dict[str, int] = {}  # checked nodes by "op/dtype/layout/feature"; "-" stands for none


class Replayed(Struct, frozen=True):
    file: str
    backend: str
    outcome: Outcome
    detail: str = ""
    findings: tuple[str, ...] = ()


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
    passes: dict[str, int] = {}  # how often each optimizer pass fired
    timeline: list[tuple[float, int, int]] = []  # seconds, cases, findings
    replayed: list[Replayed] = []
    next_case: int = 0  # every case before this index is done, but for the unfinished ranges
    unfinished: list[tuple[int, int]] = []
    shard: tuple[int, int] = (1, 1)  # (I, N): the run takes every Nth batch, from the Ith on
