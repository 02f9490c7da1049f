"""Makes one report of several runs: shards of a soak, or runs on other machines and versions."""

from collections import defaultdict
from collections.abc import Sequence

from ..runs.folder import Run
from ..runs.records import Finding
from ..runs.summary import merge_backends
from .report import Entry, Report


def merge(runs: Sequence[Run]) -> Report:
    # The same run, named twice or copied, counts once.
    runs = [run for i, run in enumerate(runs) if all(run.summary != other.summary for other in runs[:i])]
    entries: dict[str, list[Entry]] = defaultdict(list)
    for run in runs:
        counts = {entry.id: entry.count for entry in run.summary.findings}
        for finding in run.findings:
            entries[finding.id].append(Entry.of(finding, run.path, counts.get(finding.id, 1)))
    return Report(
        [(run.path, run.summary) for run in runs],
        merge_backends(backend for run in runs for backend in run.summary.backends),
        [_one_entry(same) for same in entries.values()],
    )


def _one_entry(same: list[Entry]) -> Entry:
    best = min(same, key=lambda entry: _preference(entry.finding))
    seen_on = tuple(dict.fromkeys(build for entry in same for build in entry.seen_on))
    return Entry(best.finding, best.run, best.status, sum(entry.count for entry in same), seen_on)


def _preference(finding: Finding) -> tuple[bool, bool, int, int]:
    """A finding that is new in any run stays new. Among equals, the surest and smallest case is shown."""
    graph = finding.case.graph
    elements = sum(kind.size for kind in graph.inputs.values())
    return finding.known is not None, finding.stability != "repeats", len(graph.nodes), elements
