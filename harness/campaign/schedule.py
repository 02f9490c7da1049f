"""Which cases come next. It lives in the summary, so that a resumed run repeats none and skips none."""

from ..runs.records import Summary

BATCH_CASES = 1024


class Schedule:
    def __init__(self, summary: Summary, limit: int | None) -> None:
        """`limit` is how many cases this invocation may hand out."""
        self._summary, self._left = summary, limit
        self._waiting = list(summary.unfinished)

    def take(self, most: int = BATCH_CASES) -> tuple[int, int] | None:
        """The next range of case indices."""
        most = most if self._left is None else min(most, self._left)
        if most <= 0:
            return None
        unfinished = self._summary.unfinished
        if not self._waiting:
            start = self._summary.next_case
            self._summary.next_case += BATCH_CASES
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
