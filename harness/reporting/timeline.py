"""Cases and findings over time. Merged runs are added up as if they had all started together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...graph.tensor import Array
from ..runs.summary import Summary

WIDTH, HEIGHT = 600, 100  # of the plot, which the page stretches to fit


@dataclass
class Chart:
    title: str
    points: str
    total: int
    seconds: float


def charts(summaries: Sequence[Summary]) -> list[Chart]:
    histories = [
        np.array([(0, 0, 0), *summary.timeline, (summary.seconds, summary.cases, len(summary.findings))]).T
        for summary in summaries
    ]
    end = max(summary.seconds for summary in summaries)
    if not end > 0 or not any(summary.timeline for summary in summaries):
        return []
    moments = np.linspace(0, end, WIDTH + 1)
    cases = np.sum([np.interp(moments, seconds, done) for seconds, done, _ in histories], axis=0)
    found = [met[np.searchsorted(seconds, moments, "right") - 1] for seconds, _, met in histories]
    label = "Findings" if len(summaries) == 1 else "Findings, counted in each run"
    return [_chart("Cases", cases, end), _chart(label, np.sum(found, axis=0), end)]


def _chart(title: str, values: Array, seconds: float) -> Chart:
    total = round(values.max())
    heights = np.round(HEIGHT * (1 - values / max(total, 1)), 1)
    bends = np.flatnonzero(np.diff(heights, 2).round(1)) + 1
    return Chart(title, " ".join(f"{x},{heights[x]:g}" for x in (0, *bends, WIDTH)), total, seconds)
