"""Runs steps: whole, in parts, or in parts on several threads."""

from collections.abc import Sequence
from functools import lru_cache

from ...graph.errors import UsageError
from ...graph.tensor import Shape
from ...graph.windows import Dimension, Window
from .step import Step, pack_range, pack_window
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
                step.run(partial_windows(step.extents, parts))


@lru_cache(1024)
def partial_windows(extents: Shape, parts: int) -> list[bytes]:
    """Slabs, if the parts divide a dimension. Otherwise each part is a range of the window's iterations,
    which may start and end in the middle of a row.
    """
    if parts == 1:
        return [b"".join([pack_range(0, extent) for extent in extents])]
    if any(extent % parts == 0 for extent in extents):
        return split(extents, parts)
    window = Window.over(extents)
    whole, parts = Dimension(0, window.iterations), min(parts, window.iterations)
    ranges = [whole.split(part, parts) for part in range(parts)]
    return [pack_window(box) for start, end, _ in ranges for box in window.visit(start, end - 1)]


@lru_cache(1024)
def split(extents: Shape, parts: int) -> list[bytes]:
    """Along the outermost dimension that shares out fairly, or else the longest. No part is empty.

    Parts of a row cost more than uneven shares of the rows do, since they have cache lines in common.
    """
    window = Window.over(extents)
    even = [index for index, extent in enumerate(extents) if extent % parts == 0 or extent > 2 * parts]
    index = even[-1] if even else extents.index(max(extents))
    parts = min(parts, extents[index])
    return [pack_window(window.split(index, part, parts)) for part in range(parts)]
