"""The messages of the runner protocol: one JSON object a line."""

import msgspec
from msgspec import Struct

from ..graph.case import Case
from ..graph.documents import TensorDocument, to_document

PROTOCOL = 1


class Greeting(Struct, frozen=True, omit_defaults=True):
    protocol: int
    name: str
    version: str
    machine: str | None = None
    allow: tuple[str, ...] | None = None
    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None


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


def line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def request_line(case: Case) -> bytes:
    return line(to_document(case, for_runner=True))
