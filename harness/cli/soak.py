"""The `soak` command."""

from typing import TYPE_CHECKING

from . import flags

if TYPE_CHECKING:
    from ..campaign.events import Listener
    from ..campaign.recorder import Recorder
    from ..runs.folder import RunFolder


def soak(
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
    shard: flags.Shard = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Fuzz on every core or on a cluster. Run again on the same --out, it carries on."""
    given = {name: value for name, value in locals().items() if name not in ("shard", "scheduler")}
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
