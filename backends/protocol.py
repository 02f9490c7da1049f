"""The messages of the runner protocol: one JSON object a line."""

import msgspec
from msgspec import Struct

from ..graph.case import Case
from ..graph.documents import TensorDocument, to_document

PROTOCOL = 1
# A built-in runner's reason for declining begins so when the fault is ours, and not the framework's.
ADAPTER_ERROR = "graphparity's adapter failed"


class Cpu(Struct, frozen=True, omit_defaults=True):
    """Frameworks pick their kernels by the instruction set, so a bug may show on one CPU and not the next."""

    model: str = ""
    instruction_sets: tuple[str, ...] = ()
    limits: dict[str, str] = {}  # the environment variables that restrict the choice


class Greeting(Struct, frozen=True, omit_defaults=True):
    protocol: int
    name: str
    version: str
    machine: str | None = None
    allow: tuple[str, ...] | None = None
    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None
    hints: tuple[str, ...] = ()  # those that it acts on; "hint:op" is one that it acts on for that op
    libraries: dict[str, str] = {}  # the versions of other packages that take part in an answer
    cpu: Cpu | None = None
    built_in: bool = False  # only graphparity's own runners say so, however they were started
    compiles: bool = False  # each graph has a fixed cost, so send me several cases joined into one


class OutputQuant(Struct):
    """Unlike a case file's, it may hold keys that we do not know."""

    scale: float
    zero_point: int


class Output(TensorDocument):
    quant: OutputQuant | None = None


class Reply(Struct):
    outputs: list[Output] | None = None
    unsupported: str | None = None
    error: str | None = None
    composed: tuple[str, ...] = ()  # the nodes that reached no kernel of the framework's for their op


def line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def request_line(case: Case) -> bytes:
    return line(to_document(case, for_runner=True))
