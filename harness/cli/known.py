"""The `known` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...graph.errors import UsageError
from . import flags

app = typer.Typer(help="List, add or refresh known findings.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(
    finding: Annotated[
        str, typer.Argument(help="A finding's folder or case.json, or its id in the latest run.")
    ],
    reason: Annotated[str, typer.Option(help="What is wrong, in a sentence.")] = "",
    link: Annotated[str, typer.Option(help="Where it is reported.")] = "",
    versions: Annotated[
        str, typer.Option(help='The affected versions, such as ">=2.13,<2.15". [default: any]')
    ] = "",
    arguable: Annotated[bool, typer.Option("--arguable", help="Its maker may call it intended.")] = False,
    within_codes: Annotated[
        int | None, typer.Option(metavar="N", help="A quantized result further off is another bug.")
    ] = None,
    also_on: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help='Other backends that may have the bug, such as "torch-*".'),
    ] = None,
    into: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A known finding with the same cause, to extend.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="[default: the first `known` of pyproject.toml, or reports/known]"),
    ] = None,
    name: Annotated[str, typer.Option(help="The file's name. [default: the finding's id]")] = "",
    plugins: flags.Plugins = None,
) -> None:
    """Store a finding as known, so that it is still shown but fails no run."""
    from ..runs.folder import load_finding
    from ..settings import options_from
    from ..triage.keeping import add_known, extend_known
    from ..triage.known import LOCAL_FOLDER

    options, path = options_from({"plugins": plugins}), Path(finding)
    folders = (
        (path, path.parent, options.out / "findings" / finding)
        if path.exists()
        else (options.out / "findings" / finding,)
    )
    folder = next((folder for folder in folders if (folder / "finding.json").is_file()), None)
    if folder is None:
        raise UsageError(f"{finding} is neither a finding's folder nor an id in {options.out}")
    found = load_finding(folder)
    if into:
        extend_known(found, into)
        print(f"extended {into}")
        return
    if not reason.strip():
        raise UsageError("say what is wrong with --reason, or extend a known finding with --into")
    target = (to or (*options.known, LOCAL_FOLDER)[0]) / f"{name or found.id}.json"
    add_known(
        found,
        target,
        reason=reason,
        link=link,
        versions=versions,
        arguable=arguable,
        within_codes=within_codes,
        also_on=tuple(also_on or ()),
    )
    print(f"added {target}")
    if target.parent.resolve() not in [known.resolve() for known in (*options.known, LOCAL_FOLDER)]:
        print(f"runs use it with: --known {target.parent}")


@app.command()
@flags.takes("backends", "passes", "timeout")
def refresh(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_DIR...", help="Known findings, or folders of them.")
    ],
    **given: Any,
) -> None:
    """Run known findings again, and rewrite their cases, triggers, witnesses and scripts."""
    from ...graph.text import printable
    from ..campaign import refreshing
    from ..campaign.replaying import case_files
    from ..settings import options_from

    options = options_from(given)
    for file in [file for path in paths for file in case_files(path)]:
        rewritten = refreshing.refresh(file, options, chosen=bool(given["backends"]))
        print(
            printable(f"rewrote {file}" if rewritten else f"left {file} as it is: it does not fail here"),
            flush=True,
        )


@app.command("list")
def list_known(known: flags.Known = None, plugins: flags.Plugins = None) -> None:
    """Show your own known findings, and those that ship with graphparity."""
    from ...graph.text import printable
    from ..settings import options_from
    from ..triage.known import load_known

    for entry, _ in load_known(options_from({"known": known, "plugins": plugins}).known):
        who = f"{', '.join([entry.backend, *entry.also_on])} {entry.versions}".strip()
        print(
            printable(
                f"{entry.id}  {who}: {entry.reason}{' (arguable)' * entry.arguable} {entry.link}".strip()
            )
        )
