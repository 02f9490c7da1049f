"""The `soak` command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..flags import FLAGS
from .flags import takes

if TYPE_CHECKING:
    from ..campaign.events import Listener
    from ..campaign.recorder import Recorder
    from ..runs.folder import RunFolder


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

    def job(folder: "RunFolder", listener: "Listener") -> "Recorder":
        run = Soak(options, folder, part)
        resuming = f", resuming after {run.summary.cases:,} cases" if run.resumed else ""
        print(f"seed {run.summary.seed}{resuming}", flush=True)
        return run.run(listener, scheduler or None)

    Display(options).run(job)
