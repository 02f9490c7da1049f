"""Why a run with no new finding may still not be called green."""

from collections.abc import Iterator

from .summary import Summary
from .tally import Tally

MIN_CHECKED = 0.1
_LEAST_CASES = 20  # a share of fewer says little
_LEAST_UNCONFIRMED, _UNCONFIRMED_SHARE = 3, 0.001  # a busy machine accounts for fewer


def shortfalls(summary: Summary) -> list[str]:
    least = summary.min_checked
    found = [line for entry in summary.backends for line in backend_shortfalls(entry.name, entry, least)]
    # Weeks of good results must not outweigh a backend that has now stopped checking.
    if not found and (recent := summary.since_resumed):
        lines = [line for name, tally in recent.items() for line in backend_shortfalls(name, tally, least)]
        if not any(tally.checked for tally in recent.values()):
            lines.append("no case was checked")
        found = [f"since the soak was resumed, {line}" for line in lines]
    return found + [
        f"{result.file} was found on {result.backend}, which can no longer check it: {result.detail}"
        for result in summary.replayed
        if result.unsettled
    ]


def backend_shortfalls(name: str, tally: Tally, min_checked: float | None) -> Iterator[str]:
    least = MIN_CHECKED if min_checked is None else min_checked
    cases = tally.checked + tally.unsupported + tally.unjudged
    if cases >= _LEAST_CASES and tally.checked / cases < least:
        yield (
            f"{name} checked {tally.checked:,} of its {cases:,} cases, a share below min-checked "
            f"({least:g}): {tally.unsupported:,} were declined, and {tally.unjudged:,} not judged"
        )
    if tally.unconfirmed >= _LEAST_UNCONFIRMED and tally.unconfirmed > _UNCONFIRMED_SHARE * cases:
        yield (
            f"{name} timed out or was killed on {tally.unconfirmed:,} of its {cases:,} cases, "
            "though not on a second try"
        )
    if errors := tally.adapter_errors:
        yield f"{name} could not be given {sum(errors.values()):,} of its cases: {next(iter(errors))}"
