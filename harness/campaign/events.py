"""What a run tells whoever listens: the progress display, pytest, or a program."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..runs.records import Finding
from ..runs.summary import Replayed, Summary


class Started(NamedTuple):
    """The backends have greeted."""

    summary: Summary
    notes: Sequence[str]  # such as the ops that will not be generated


class Advanced(NamedTuple):
    summary: Summary


class Found(NamedTuple):
    """The first sighting of a finding, which is already on disk if the run has a folder."""

    finding: Finding


class FileReplayed(NamedTuple):
    result: Replayed


Event = Started | Advanced | Found | FileReplayed
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    pass
