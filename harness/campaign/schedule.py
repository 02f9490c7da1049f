"""Which cases come next. It lives in the summary, so that a resumed run repeats none and skips none."""

import math
import re

from ...graph.errors import UsageError
from ..runs.summary import Summary

BATCH_CASES = 1024
MAX_SHARDS = 65536

Shard = tuple[int, int]
WHOLE: Shard = (1, 1)


def parse_shard(text: str) -> Shard:
    """0/N is N/N, so that a matrix may count from 0 or from 1."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not max(1, int(match[1])) <= int(match[2]) <= MAX_SHARDS:
        raise UsageError(f"--shard must be I/N, with I from 1 to N and N at most {MAX_SHARDS}, not {text!r}")
    return int(match[1]) or int(match[2]), int(match[2])


def is_to_do(summary: Summary, index: int) -> bool:
    return index >= summary.next_case or any(start <= index < stop for start, stop in summary.unfinished)


class Schedule:
    def __init__(self, summary: Summary, limit: int | None) -> None:
        """`limit` is how many cases this invocation may hand out."""
        self._summary, self._left = summary, limit
        self._waiting = sorted(summary.unfinished)

    @property
    def exhausted(self) -> bool:
        """Whether there is nothing to hand out, unless a range comes back."""
        return self._left == 0

    @property
    def horizon(self) -> float:
        """The end of the earliest unfinished range. No two workers can still report on cases before it."""
        return min(self._summary.unfinished, default=(0, math.inf))[1]

    def take(self, takers: int = 1) -> tuple[int, int] | None:
        """The next range of case indices. The last cases are shared out among the `takers`."""
        most = BATCH_CASES if self._left is None else min(BATCH_CASES, math.ceil(self._left / takers))
        if most <= 0:
            return None
        unfinished = self._summary.unfinished
        if not self._waiting:
            number, shards = self._summary.shard
            batch = self._summary.next_case // BATCH_CASES
            start = (batch + (number - 1 - batch) % shards) * BATCH_CASES
            self._summary.next_case = start + BATCH_CASES
            unfinished.append((start, start + BATCH_CASES))
            self._waiting.append(unfinished[-1])
        start, stop = self._waiting.pop(0)
        if start + most < stop:
            unfinished.remove((start, stop))
            unfinished += [(start, start + most), (start + most, stop)]
            self._waiting.insert(0, unfinished[-1])
            stop = start + most
        if self._left is not None:
            self._left -= stop - start
        return start, stop

    def settle(self, start: int, stop: int, reached: int) -> None:
        """A range has come back, done up to `reached`."""
        self._summary.unfinished.remove((start, stop))
        if reached < stop:
            self._summary.unfinished.append((reached, stop))
            self._waiting.insert(0, (reached, stop))
            if self._left is not None:
                self._left += stop - reached

    def repeat(self, index: int) -> None:
        """Leave a case for the next invocation to check again."""
        if (index, index + 1) not in self._summary.unfinished:
            self._summary.unfinished.append((index, index + 1))
