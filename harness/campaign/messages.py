"""What a driver and its worker processes say to each other. Both ends are graphparity, so they use pickle."""

import pickle
from base64 import b64decode, b64encode
from typing import NamedTuple

from ..runs.summary import BackendEntry
from .worker import Batch, Job, Progress, Sighted

STOP = b"stop\n"  # report what is done of the batch in hand, and exit


class Ready(NamedTuple):
    backends: list[BackendEntry]


class Ended(NamedTuple):
    reason: str
    refused: bool = False  # it cannot do the job, and no other worker in its place could


Message = Job | Batch | Ready | Sighted | Progress | Ended


def encode(message: Message) -> bytes:
    return b64encode(pickle.dumps(message)) + b"\n"


def decode(line: bytes) -> Message:
    message: Message = pickle.loads(b64decode(line))
    return message
