"""A finding, as finding.json holds it.

Stored findings must open in every later release: give a new field a default, and never change an old one.
"""

from typing import Literal

from msgspec import Struct, structs

from ...backends.protocol import Cpu
from ...backends.registry import BUILT_IN
from ...graph.case import Case
from ...graph.documents import Document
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


class Condition(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a trigger asks of a fact: one of some words, or a number within bounds."""

    among: tuple[str, ...] = ()
    least: int = 0
    most: int | None = None
    modulus: int = 1
    remainders: tuple[int, ...] = (0,)
    exactly: bool = False  # as 0.1.0 wrote `most`, into which it is read

    def __post_init__(self) -> None:
        if self.modulus < 1:
            raise ValueError("a modulus is 1 or more")
        if self.exactly:
            structs.force_setattr(self, "most", self.least)
            structs.force_setattr(self, "exactly", False)


Trigger = dict[str, Condition]


class Witness(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A case with what the backend did on it. It stays a document until it is needed, as few ever are."""

    case: Document
    right: bool = False
    output: str = ""  # the first one whose values were wrong
    gave: Document | str = ""  # that tensor, or else what was wrong in words


class Behaviour(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a bug was seen to act. A failure that acts otherwise is another bug, whatever its trigger."""

    gives: tuple[ValueWord, ...] = ()  # every wrong value is one of these
    within_codes: int | None = None  # no quantized result is further off
    leaks: bool = False  # an element may be wrong for a value that it does not read
    separable: bool = False  # an element is wrong in the same way when it is computed alone
    varies: Literal["", "by build", "by run"] = (
        ""  # whether one case has been seen to give other wrong values
    )
    witnesses: tuple[Witness, ...] = ()


class Signature(Struct, frozen=True):
    """How a failure is recognized as a repeat of finding `id`."""

    id: str
    backend: str
    symptom: Symptom
    trigger: Trigger
    behaviour: Behaviour | None = None


class Known(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `known` entry of a stored case: a bug that is shown but fails no run."""

    id: str
    backend: str  # the name in its greeting
    reason: str
    link: str = ""
    arguable: bool = False
    versions: str = ""  # a specifier such as ">=2.13,<2.15"; empty for any version
    seen_in: tuple[str, ...] = ()
    cpu: Cpu | None = None  # that gave the witnesses
    symptom: Symptom
    triggers: tuple[Trigger, ...]  # any one of them
    within_codes: int | None = None  # these two are the user's own limits, and hold beside the behaviour's
    gives: tuple[ValueWord, ...] = ()
    also_on: tuple[str, ...] = ()  # patterns such as "torch-*": backends that may have the same bug
    behaviour: Behaviour | None = None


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
    libraries: dict[str, str] = {}  # the versions of what else it ran on, such as a converter
    built_in: bool | None = None  # whether one of our own runners gave it; None only in a stored record
    machine: str = ""
    cpu: Cpu | None = None
    allow: tuple[str, ...] = ()
    symptom: Symptom
    trigger: Trigger = {}
    other_triggers: tuple[Trigger, ...] = ()  # of the other forms in which the run met the same cause
    behaviour: Behaviour | None = None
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
    def triggers(self) -> tuple[Trigger, ...]:
        return self.trigger, *self.other_triggers

    def signatures(self) -> list[Signature]:
        return [
            Signature(self.id, self.backend, self.symptom, each, self.behaviour) for each in self.triggers
        ]

    @property
    def explanation(self) -> str:
        needs = f"needs {', '.join(self.needs)}" if self.needs else ""
        return "; ".join(filter(None, [needs, ", ".join(self.indifferent)]))
