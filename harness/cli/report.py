"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer


def report(runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.")]) -> None:
    """Merge runs into one report, and compare them with a baseline."""
    from ..runs.folder import load_run

    for run in map(load_run, runs):
        for finding in run.findings:
            typer.echo(finding.title)
