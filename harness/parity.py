"""`assert_parity`, for users' own tests."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

from msgspec import structs

from ..backends.registry import DEFAULT_BACKENDS
from ..graph.case import Case
from ..graph.errors import UsageError
from ..graph.ops import OPS
from ..graph.passes import Pass
from ..graph.text import printable
from .campaign.checker import Checker
from .campaign.options import Options
from .running.panel import open_panel
from .running.verdict import Declined, Unjudged
from .runs.records import Finding
from .runs.shortfalls import backend_shortfalls
from .runs.tally import Tally
from .settings import options_from
from .terminal import finding_text
from .triage.known import load_known
from .triage.ledger import Sighting

_tallies: dict[str, Tally] = defaultdict(Tally)  # of this process, by the text that names the backend


class ParityError(AssertionError):
    """A backend or an optimizer pass was wrong. `findings` has each cause, with its minimal case."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = findings

    def __reduce__(self) -> tuple[object, ...]:
        return ParityError, (*self.args, self.findings)


@cache
def _error_for(identity: str) -> type[ParityError]:
    """Hypothesis tells failures apart by their class and line, so each finding has a class of its own."""
    return type(ParityError.__name__, (ParityError,), {"__module__": __name__})


class NotChecked(UsageError):
    """No backend gave a verdict on the case."""


class TooLittleChecked(UsageError):
    """A backend has checked too few of the cases that this process gave it."""


def assert_parity(
    case: Case,
    backends: Sequence[str] = DEFAULT_BACKENDS,
    *,
    passes: Sequence[Pass] = (),
    known: Sequence[str | PathLike[str]] = (),
    timeout: float = Options().timeout,
    min_checked: float | None = None,
) -> None:
    """Check a case on each backend, and check the optimizer. Known findings pass.

    `passes` are your own, which run before the built-in ones; `known` are folders of known findings.
    `min_checked` is the least share of this process's cases that each backend must check.
    """
    __tracebackhide__ = True
    if not isinstance(case, Case):
        raise TypeError(f"assert_parity takes a Case, as from strategies.cases(), not {type(case).__name__}")
    least = _min_checked(min_checked)
    specs = (backends,) if isinstance(backends, str) else tuple(backends)
    given = (known,) if isinstance(known, str | PathLike) else known
    folders = tuple(Path(x).resolve() for x in given)
    checker, findings = _checker(specs, tuple(passes), folders, timeout, tuple(OPS))

    for runner in checker.panel.values():  # others share it
        runner.timeout = timeout

    def keep(_: int, sighting: Sighting) -> None:
        if sighting.finding:
            findings[sighting.id] = sighting.finding

    checked = checker.check([case], keep)
    problems: list[str] = []
    for name, runner in checker.panel.items():
        tally = _tallies[runner.spec]
        tally.adapter_errors = {}  # they fail the call that meets them, and no later one
        tally.add(structs.replace(checked.tallies[name], coverage={}))
        problems += backend_shortfalls(name, tally, least)
    results = {name: result for name, (result,) in checked.results.items() if result}
    met = [findings[identity] for result in results.values() for identity in result.findings]
    if new := [finding for finding in met if not finding.known]:
        oldest = next(identity for identity, finding in findings.items() if finding in new)
        raise _error_for(oldest)("\n\n".join(map(finding_text, new)), new)
    refusals = [
        f"{name}: {printable(r.verdict.reason)}"
        for name, r in results.items()
        if isinstance(r.verdict, Declined | Unjudged)
    ]
    if problems:
        raise TooLittleChecked("\n".join([*map(printable, problems), *refusals]))
    if len(refusals) == len(specs):
        raise NotChecked(f"no backend checked the case ({'; '.join(refusals) or 'none was given'})")


@cache
def _min_checked(given: float | None) -> float | None:
    return options_from({"min_checked": given}).min_checked


@lru_cache(maxsize=32)
def _checker(
    backends: tuple[str, ...], passes: tuple[Pass, ...], known: tuple[Path, ...], timeout: float, ops: object
) -> tuple[Checker, dict[str, Finding]]:
    """Kept between calls, so that a fault is shrunk once. New `ops` need new runners."""
    return Checker(open_panel(backends, timeout), passes, load_known(known), from_files=True), {}
