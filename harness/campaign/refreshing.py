"""Makes a known finding afresh from its stored cases, as `known add` would write it today."""

from pathlib import Path

from msgspec import structs

from ...graph.errors import UsageError
from ..running.panel import open_panel
from ..triage.keeping import add_known, extend_known
from ..triage.known import load_known
from ..triage.witnesses import case_of
from .checker import Checker
from .options import Options
from .recorder import Recorder, new_summary
from .replaying import backends_for, load_stored

# What a person wrote. Without its limits, an entry would excuse more than it did.
_KEPT = ("id", "reason", "link", "arguable", "versions", "also_on", "gives", "within_codes")


def refresh(path: Path, options: Options, chosen: bool) -> bool:
    """False, with nothing changed, if none of its cases fails here as it did."""
    stored = load_stored(path)
    if not stored.known:
        raise UsageError(f"{path} is not a known finding")
    old = stored.known.known
    panel = open_panel(backends_for(stored, options, chosen), options.timeout)
    others = [entry for entry in load_known(options.known) if entry.known.id != old.id]
    checker, recorder = Checker(panel, options.passes, others), Recorder(new_summary(0, []), None)
    witnesses = [
        case_of(each).with_hints(optimize=False) for each in stored.known.witnesses if not each.right
    ]
    for index, case in enumerate([stored.case, *witnesses]):
        checker.check([case], recorder.sighted, first=index)
    forms = [
        finding
        for finding in recorder.new_findings
        if (finding.greeted_as, finding.symptom) == (old.backend, old.symptom) and finding.trigger
    ]
    if not forms:
        return False
    first, *rest = forms
    if old.behaviour and first.behaviour and old.behaviour.varies == "by build":  # one build cannot show that
        first.behaviour = structs.replace(first.behaviour, varies=first.behaviour.varies or "by build")
    add_known(first, path, **{name: getattr(old, name) for name in _KEPT})
    for finding in rest:
        extend_known(finding, path)
    return True
