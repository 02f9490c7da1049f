"""The commands that run cases: fuzz, soak, replay and shrink."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...graph.errors import UsageError
from ..flags import FLAGS
from .flags import takes

if TYPE_CHECKING:
    from ..campaign.replaying import Stored


_REPLAY_FLAGS = ("backends", "min_checked", "timeout", "passes", "plugins", "known", "out")


@takes(*FLAGS)
def fuzz(**given: Any) -> None:
    """Generate cases, check them on each backend, and shrink what diverges."""
    from ..campaign import fuzzing
    from ..settings import options_from
    from .display import Display

    options = options_from(given)
    seed = fuzzing.choose_seed(options)
    print(f"seed {seed}", flush=True)
    Display(options).run(lambda folder, listener: fuzzing.fuzz(options, seed, folder, listener))


@takes(*FLAGS)
def soak(
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Take the Ith of N disjoint parts of the cases.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the workers on this Dask scheduler's cluster.")
    ] = None,
    **given: Any,
) -> None:
    """Fuzz on every core or on a cluster. Run again on the same --out, it carries on."""
    from ..campaign.schedule import parse_shard
    from ..campaign.soaking import Soak
    from ..settings import options_from
    from .display import Display

    options = options_from(given)
    part = None if shard is None else parse_shard(shard)
    Display(options).run(lambda folder, listener: Soak(options, folder, part).run(listener, scheduler))


@takes(*_REPLAY_FLAGS)
def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_DIR...", help="Case files, ONNX models, run folders, or folders of cases."
        ),
    ],
    **given: Any,
) -> None:
    """Check stored cases again, by default on the backend that each was found on."""
    from ..campaign.replaying import case_files

    files = [file for path in paths for file in case_files(path)]
    if not files:
        raise UsageError(f"no case file in {', '.join(map(str, paths))}")
    _replay(files, given)


@takes(*_REPLAY_FLAGS)
def shrink(file: Annotated[Path, typer.Argument(metavar="FILE", help="A case file.")], **given: Any) -> None:
    """Reduce a failing case to a minimal one for each cause, and say what each needs."""
    _replay([file], given)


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
