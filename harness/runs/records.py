"""A finding, as finding.json holds it.

Stored findings must open in every later release: give a new field a default, and never change an old one.
"""

from typing import Literal

from msgspec import Struct

from ...backends.protocol import Cpu
from ...backends.registry import BUILT_IN
from ...graph.case import Case
from ...graph.tensor import Tensor

FORMAT = 1
OPTIMIZER = "optimizer"  # the backend that a wrong pass is filed under
MALFORMED = "malformed reply"  # the sign of an error in the protocol itself

Kind = Literal["mismatch", "error", "crash", "hang"]
Stability = Literal["repeats", "intermittent", "after earlier cases", "did not repeat", "not examined"]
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
    built_in: bool | None = None  # whether one of our own runners gave it; None only in a stored record
    machine: str = ""
    cpu: Cpu | None = None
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

    def __post_init__(self) -> None:
        if self.built_in is None:
            self.built_in = self.spec in BUILT_IN or "graphparity.backends" in self.spec

    @property
    def explanation(self) -> str:
        needs = f"needs {', '.join(self.needs)}" if self.needs else ""
        return "; ".join(filter(None, [needs, ", ".join(self.indifferent)]))
