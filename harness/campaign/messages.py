"""What a driver and its worker processes say to each other. Both ends are graphparity, so they use pickle."""

import pickle
from base64 import b64decode, b64encode
from typing import NamedTuple

from ...strategies.space import Space
from ..runs.summary import BackendEntry
from ..triage.known import KnownCase
from .options import Options
from .worker import Batch, Progress, Sighted


class Job(NamedTuple):
    """All that a worker needs to know. It reads none of the driver's files."""

    options: Options
    seed: int
    known: list[KnownCase]


class Stop(NamedTuple):
    """Report what is done of the batch in hand, and exit."""


class Ready(NamedTuple):
    backends: list[BackendEntry]
    space: Space


class Failed(NamedTuple):
    """A worker's last words."""

    reason: str


Message = Job | Batch | Stop | Ready | Sighted | Progress | Failed


def encode(message: Message) -> bytes:
    return b64encode(pickle.dumps(message)) + b"\n"


def decode(line: bytes) -> Message:
    message: Message = pickle.loads(b64decode(line))
    return message
