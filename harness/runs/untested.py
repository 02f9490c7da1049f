"""What a run did not test on a backend."""

from collections.abc import Mapping

from ...graph.ops import LAYOUTS, OPS
from ...graph.tensor import DTYPES
from .summary import BackendEntry
from .tally import COMPOSED, nodes_by


def untested(backend: BackendEntry) -> dict[str, list[str]]:
    """The ops, dtypes and layouts of which no node was checked, by the reason for that."""
    checked = _names(backend.coverage)
    left = [name for name in (*OPS, *DTYPES, *LAYOUTS) if name not in checked]
    declared = {*(backend.ops or OPS), *(backend.dtypes or DTYPES), *LAYOUTS}
    reasons = {
        "not declared": set(left) - declared,
        "only in declined cases": _names(backend.declined_nodes),
        "only in cases that were not judged or not sent": _names(backend.missed_nodes),
        "never drawn": set(left),
    }
    # An op and a dtype may each have been checked, and have been declined whenever they met.
    pairs = _pairs(backend.declined_nodes) - _pairs(backend.coverage)
    joint = sorted(pair for pair in pairs if checked.issuperset(pair.split()))
    found: dict[str, list[str]] = {}
    for name in left:
        found.setdefault(next(why for why, names in reasons.items() if name in names), []).append(name)
    if joint:
        found.setdefault("only in declined cases", []).extend(joint)
    return {why: found[why] for why in reasons if why in found}


def untested_lines(backend: BackendEntry, most: int | None = None) -> list[str]:
    """All that was not tested, in words. `most` limits each list of counts."""
    lines = [f"{why}: {', '.join(names)}" for why, names in untested(backend).items()]
    for what, reasons in (("declined", backend.declined), ("not judged", backend.unjudged_reasons)):
        shown = list(reasons.items())[:most]
        lines += [f"{count:,} {what}: {reason}" for reason, count in shown]
        if rest := sum(reasons.values()) - sum(count for _, count in shown):
            lines.append(f"{rest:,} {what} for the other reasons that the report gives")
    if composed := nodes_by(backend.coverage, "op", feature=COMPOSED):
        nodes = nodes_by(backend.coverage, "op")
        shares = [f"{op} ({count:,} of {nodes[op]:,})" for op, count in composed.most_common(most)]
        shares += ["…"] * (len(shares) < len(composed))
        lines.append(f"nodes that were composed, and reached no kernel for their op: {', '.join(shares)}")
    return lines


def _names(cells: Mapping[str, int]) -> set[str]:
    return {name for axis in ("op", "dtype", "layout") for name in nodes_by(cells, axis)}


def _pairs(cells: Mapping[str, int]) -> set[str]:
    return {*nodes_by(cells, "op", "dtype"), *nodes_by(cells, "op", "layout")}
