"""The `report` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...graph.errors import UsageError

if TYPE_CHECKING:
    from ..reporting.report import Report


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
    passes: Annotated[
        list[str] | None,
        typer.Option("--pass", metavar="MODULE:FUNCTION", help="Likewise, a pass of your own."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report's folder.")] = Path("reports/combined"),
) -> None:
    """Merge runs into one report, and tell new findings from those of a baseline."""
    from ..reporting.comparison import compare
    from ..reporting.files import check_destination, write_report
    from ..reporting.merging import merge
    from ..running.panel import canonical
    from ..runs.folder import REPORT, RunFolder, load_run
    from ..settings import options_from

    merged = merge([load_run(path) for path in runs])
    check_destination(out)
    used = {backend.spec for _, run in merged.runs for backend in run.backends}
    if strangers := [spec for spec in backends or () if canonical(spec) not in used]:
        raise UsageError(
            f"--backend {strangers[0]!r} is not one that the run used: {', '.join(sorted(used))}"
        )
    if baseline:
        options = options_from({"backends": backends, "passes": passes})
        merged = compare(merged, merge([load_run(path) for path in baseline]), options)
    with RunFolder(out) as folder:
        write_report(folder, merged)

    _show(merged, out / REPORT)
    if merged.tone == "bad":
        raise typer.Exit(1)
    if merged.unfinished:
        raise UsageError(f"{merged.unfinished[0]} is half-written: its run is still going, or was killed")
    if not merged.checked:
        raise UsageError(f"no case was checked in {', '.join(map(str, runs))}")


def _show(report: "Report", page: Path) -> None:
    from ...graph.text import printable
    from ..terminal import headline

    lines = [f"{report.verdict}. {report.extent}", *(f"  {line}" for line in report.regressions)]
    for change in report.baseline.changes if report.baseline else ():
        lines.append(f"  {change.subject}: {change.before} → {change.after}")
    for entry in report.entries:
        lines.append(f"  {'NEW' if entry.status == 'new' else entry.status:13}  {headline(entry.finding)}")
        if entry.status == "not observed":
            lines.append(f"  {'':13}  {entry.note}")
    print(*map(printable, [*lines, f"report: {page}"]), sep="\n")
