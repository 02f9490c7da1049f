"""The geometry of a sliding window along one axis."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    _remembered = property
else:

    def _remembered(method: Callable[[Any], Any]) -> property:
        """The same few axes come again and again, and a tuple has no room to keep a result."""
        return property(lru_cache(2**14)(method))


class WindowAxis(NamedTuple):
    """A sliding window along one axis."""

    extent: int
    size: int = 1
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1
    ceil: bool = False

    @property
    def span(self) -> int:
        return self.dilation * (self.size - 1) + 1

    @property
    def padded(self) -> int:
        return self.before + self.extent + self.after

    @_remembered
    def windows(self) -> int:
        last, rest = divmod(self.padded - self.span, self.stride)
        if not self.ceil:
            return last + 1
        last += rest > 0
        return last if last * self.stride >= self.extent + self.before else last + 1

    @_remembered
    def overhang(self) -> int:
        """How far the last window reaches past the padding; 0 unless rounding up adds a window."""
        return max(0, (self.windows - 1) * self.stride + self.span - self.padded)

    @_remembered
    def same_padding(self) -> tuple[int, int]:
        """The padding that frameworks call SAME."""
        total = max(0, (-(-self.extent // self.stride) - 1) * self.stride + self.span - self.extent)
        return total // 2, total - total // 2

    @_remembered
    def every_window_has_data(self) -> bool:
        if self.before >= self.span or (self.windows - 1) * self.stride >= self.before + self.extent:
            return False
        if self.dilation <= self.extent:
            return True
        # The taps are further apart than the data is long, so a window can step over it.
        starts = np.arange(min(self.windows, -(-self.before // self.stride))) * self.stride - self.before
        return bool((starts % self.dilation < self.extent).all())
