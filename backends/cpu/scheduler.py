"""Runs steps: whole, in parts, or in parts on several threads."""

from collections.abc import Sequence
from functools import lru_cache

from ...graph.errors import UsageError
from ...graph.tensor import Shape
from ...graph.windows import Dimension
from .step import Step, pack_range
from .threads import team_with

MIN_READS_FOR_THREADS = 2**16  # less work than this is not worth moving to the cache of another core


class Scheduler:
    def __init__(self, threads: int = 1, poison: bool = True) -> None:
        if threads < 1:
            raise UsageError(f"needs at least one thread, not {threads}")
        self.threads, self.poison = threads, poison
        self._team = team_with(threads - 1) if threads > 1 else None

    def run(self, steps: Sequence[Step], parts: int = 1) -> None:
        """Run each step as this many partial windows, once its destination has memory."""
        for step in steps:
            if step.destination.array is None:
                step.destination.allocate(self.poison)
            if self._team and step.reads >= MIN_READS_FOR_THREADS:
                windows, rest = split(step.extents, max(parts, self.threads)), step.after_window()
                self._team.run(step.compiled().address, rest.join(windows) + rest, len(windows))
            else:
                step.run(split(step.extents, parts))


@lru_cache(1024)
def split(extents: Shape, parts: int) -> list[bytes]:
    """Along the outermost dimension that shares out fairly, or else the longest. No part is empty.

    Parts of a row cost more than uneven shares of the rows do, since they have cache lines in common.
    """
    window = [pack_range(0, extent) for extent in extents]
    if parts == 1:
        return [b"".join(window)]
    even = [index for index, extent in enumerate(extents) if extent % parts == 0 or extent > 2 * parts]
    index = even[-1] if even else extents.index(max(extents))
    before, after = b"".join(window[:index]), b"".join(window[index + 1 :])
    whole, parts = Dimension(0, extents[index]), min(parts, extents[index])
    return [before + pack_range(*whole.split(part, parts)[:2]) + after for part in range(parts)]
