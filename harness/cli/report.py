"""The `report` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...graph.errors import UsageError
from . import flags


@flags.takes("passes", "plugins", "min_checked")
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders; several are merged.")],
    baseline: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="An earlier run to compare with; repeatable.")
    ] = None,
    backends: Annotated[
        list[str] | None,
        typer.Option(
            "--backend", metavar="B", help="A backend of your own, to replay the baseline's cases on."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report's folder.")] = Path("reports/combined"),
    **given: Any,
) -> None:
    """Merge runs into one report, and tell new findings from those of a baseline."""
    from ...graph.text import printable
    from ..campaign.comparing import compare
    from ..reporting.files import check_destination, write_report
    from ..reporting.merging import merge
    from ..reporting.text import report_lines
    from ..running.panel import canonical
    from ..runs.folder import REPORT, RunFolder, load_run
    from ..settings import options_from
    from .display import exit_as

    options = options_from(given | {"backends": backends})
    merged = merge([load_run(path) for path in runs])
    if options.min_checked is not None:  # otherwise each run is held to its own
        for _, summary in merged.runs:
            summary.min_checked = options.min_checked
    check_destination(out)
    used = {backend.spec for _, run in merged.runs for backend in run.backends}
    if strangers := [spec for spec in backends or () if canonical(spec) not in used]:
        raise UsageError(
            f"--backend {strangers[0]!r} is not one that the run used: {', '.join(sorted(used))}"
        )
    if baseline:
        merged = compare(merged, merge([load_run(path) for path in baseline]), options)
    with RunFolder(out) as folder:
        write_report(folder, merged)

    print(*report_lines(merged), printable(f"report: {out / REPORT}"), sep="\n")
    exit_as(merged)
