"""A soak: a campaign on every core or on a cluster, which carries on where its folder left off."""

from contextlib import AbstractContextManager, closing, nullcontext
from itertools import pairwise

from msgspec import structs

from ...backends.protocol import PROTOCOL, Greeting
from ...graph.errors import UsageError
from ..running.panel import canonical
from ..runs.folder import Run, RunFolder, holds_run, load_run
from ..runs.records import Finding, Known
from ..runs.summary import BackendEntry, Summary
from ..terminal import shell_line
from ..triage.known import KnownCase, load_known
from .cluster import ClusterSite
from .events import Listener, ignore
from .fuzzing import Campaign, choose_seed
from .options import Options
from .recorder import Recorder, new_summary
from .remote import ProcessPool
from .resources import affordable_workers
from .schedule import WHOLE, Shard
from .sites import LocalSite
from .worker import Job

COMMAND = "soak"


class Soak:
    def __init__(self, options: Options, folder: RunFolder, shard: Shard | None = None) -> None:
        """Reads the folder, and changes nothing yet. With no seed or shard given, the stored one holds."""
        self._folder, self._known = folder, load_known(options.known)
        stored = load_run(folder.path) if holds_run(folder.path) else None
        self.resumed = stored if stored and stored.summary.command[:1] == [COMMAND] else None
        if self.resumed:
            self.summary = self.resumed.summary
            self.summary.since_resumed = {}
            options = _continuing(self.resumed, options, shard)
        else:
            self.summary = new_summary(choose_seed(options), [])
            self.summary.shard = shard or WHOLE
        self._options = options
        self.summary.command = [COMMAND, *options.flags(), "--seed", str(self.summary.seed)]
        if self.summary.shard != WHOLE:
            self.summary.command += ["--shard", "/".join(map(str, self.summary.shard))]

    def run(self, listener: Listener = ignore, scheduler: str | None = None) -> Recorder:
        resuming = f", resuming after {self.summary.cases:,} cases" if self.resumed else ""
        print(f"seed {self.summary.seed}{resuming}", flush=True)
        findings = self.resumed.findings if self.resumed else []
        for finding in findings:
            finding.known = _known_now(finding, self._known)
        recorder = Recorder(self.summary, self._folder, listener, findings)
        job = Job(self._options, self.summary.seed, self._known)
        with self._site(scheduler) as site, closing(ProcessPool(job, site)) as pool:
            _complete(self.summary, pool.backends)
            Campaign(self._options, pool, recorder).run()
        return recorder

    def _site(self, scheduler: str | None) -> AbstractContextManager[LocalSite | ClusterSite]:
        workers, backends = self._options.workers, len(self._options.backends)
        if scheduler:
            return closing(ClusterSite(scheduler, workers))
        return nullcontext(LocalSite(workers or affordable_workers(backends)))


def _continuing(run: Run, options: Options, shard: Shard | None) -> Options:
    """The options that carry the run on. Any that would make it another run are refused."""
    summary, space = run.summary, options.space()
    specs = _specs(summary)
    stored_and_given = {
        "backend": (sorted(specs), sorted(map(canonical, options.backends))),
        "plugin": (tuple(x for flag, x in pairwise(summary.command) if flag == "--plugin"), options.plugins),
        "ops": (summary.ops, space.ops),
        "dtypes": (summary.dtypes, space.dtypes),
        "seed": (summary.seed, summary.seed if options.seed is None else options.seed),
        "shard": (summary.shard, shard or summary.shard),
    }
    if differing := [f"--{name}" for name, (stored, given) in stored_and_given.items() if stored != given]:
        raise UsageError(
            f"{run.path} holds a soak with other values of {', '.join(differing)}; pass a different --out, "
            f"or the flags that it had: {shell_line(summary.command[1:])}"
        )
    return structs.replace(options, backends=specs)  # in their first order, which settled clashing names


def _complete(summary: Summary, greeted: list[BackendEntry]) -> None:
    """A soak that recorded no CPU and no lists carries on in the entries that it has."""
    today = {structs.replace(entry, cpu=None).key: entry for entry in greeted}
    for entry in summary.backends:
        if same := today.get(entry.key):
            entry.cpu, entry.ops, entry.dtypes = same.cpu, same.ops, same.dtypes


def _specs(summary: Summary) -> tuple[str, ...]:
    """A backend has an entry for each version and CPU that it has run as."""
    return tuple({entry.name: entry.spec for entry in summary.backends}.values())


def _known_now(finding: Finding, known: list[KnownCase]) -> Known | None:
    """Known findings come and go between two invocations."""
    greeting = Greeting(
        protocol=PROTOCOL, name=finding.greeted_as, version=finding.version, built_in=bool(finding.built_in)
    )
    identity = finding.known.id if finding.known else finding.id
    for entry in known:
        if entry.concerns(greeting) and (entry.known.id == identity or entry.explains(finding)):
            return entry.without_witnesses
    return None
