"""The commands that run cases: fuzz, replay and shrink."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...graph.errors import UsageError
from . import flags

if TYPE_CHECKING:
    from ..campaign.replaying import Stored


def fuzz(
    backends: flags.Backends = None,
    cases: flags.Cases = None,
    time: flags.Time = None,
    seed: flags.Seed = None,
    ops: flags.Ops = None,
    dtypes: flags.Dtypes = None,
    min_nodes: flags.MinNodes = None,
    max_nodes: flags.MaxNodes = None,
    max_elements: flags.MaxElements = None,
    max_findings: flags.MaxFindings = None,
    workers: flags.Workers = None,
    min_checked: flags.MinChecked = None,
    timeout: flags.Timeout = None,
    passes: flags.Passes = None,
    known: flags.Known = None,
    out: flags.Out = None,
) -> None:
    """Generate cases, check them on each backend, and shrink what diverges."""
    given = dict(locals())
    from ..campaign import fuzzing
    from ..settings import options_from
    from .display import Display

    options = options_from(given)
    seed = fuzzing.choose_seed(options)
    print(f"seed {seed}", flush=True)
    Display(options).run(lambda folder, listener: fuzzing.fuzz(options, seed, folder, listener))


def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_DIR...", help="Case files, ONNX models, run folders, or folders of cases."
        ),
    ],
    backends: flags.Backends = None,
    min_checked: flags.MinChecked = None,
    timeout: flags.Timeout = None,
    passes: flags.Passes = None,
    known: flags.Known = None,
    out: flags.Out = None,
) -> None:
    """Check stored cases again, by default on the backend that each was found on."""
    given = dict(locals())
    from ..campaign.replaying import case_files

    files = [file for path in given.pop("paths") for file in case_files(path)]
    if not files:
        raise UsageError(f"no case file in {', '.join(map(str, paths))}")
    _replay(files, given)


def shrink(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A case file.")],
    backends: flags.Backends = None,
    min_checked: flags.MinChecked = None,
    timeout: flags.Timeout = None,
    passes: flags.Passes = None,
    known: flags.Known = None,
    out: flags.Out = None,
) -> None:
    """Reduce a failing case to a minimal one for each cause, and say what each needs."""
    given = dict(locals())
    _replay([given.pop("file")], given)


def _replay(files: list[Path], given: dict[str, Any]) -> None:
    from ..campaign import replaying
    from ..settings import options_from
    from .display import Display

    options = options_from(given)
    cases = [stored for file in files for stored in _read(file)]
    chosen = bool(given["backends"])
    Display(options, total=len(cases)).run(
        lambda folder, listener: replaying.replay(
            cases, options, folder, listener, chosen=chosen, command=sys.argv[1:]
        )
    )


def _read(file: Path) -> "list[Stored]":
    from ...graph.text import printable
    from ..campaign.replaying import Stored, load_stored

    if file.suffix.lower() != ".onnx":
        return [load_stored(file)]
    from ...graph.onnx import read_model

    model = read_model(file)
    cases = [Stored(f"{file}: {name}", case) for name, case in model.cases]
    lines = [
        f"{file}: {model.translated} nodes make {len(cases)} cases, and {len(model.skipped)} are skipped"
    ]
    lines += [f"  taking {name} = {extent}" for name, extent in model.extents.items()]
    lines += [f"  skipped {node.name} ({node.op}): {node.reason}" for node in model.skipped]
    print(*map(printable, lines), sep="\n")
    return cases
