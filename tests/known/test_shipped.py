"""The known findings that ship: that they are whole, listed, and still true."""

import re
from pathlib import Path

import pytest

from graphparity.backends.registry import BUILT_IN, DEFAULT_BACKENDS
from graphparity.graph.facts import facts
from graphparity.graph.passes import optimize
from graphparity.harness.campaign.checker import Checker
from graphparity.harness.campaign.replaying import load_stored
from graphparity.harness.running.panel import open_panel
from graphparity.harness.running.trial import Trial
from graphparity.harness.running.verdict import fails_with
from graphparity.harness.triage.known import load_known, shipped_folder
from graphparity.harness.triage.subject import Subject
from graphparity.harness.triage.triggers import unmet

ENTRIES = {path.stem: load_stored(path).known for path in sorted(shipped_folder().glob("*.json"))}
TABLE = Path(__file__).parents[2] / "docs" / "upstream-bugs.md"


def as_sent(case):
    return case.with_graph(optimize(case.graph)) if case.hints.optimize else case


def test_every_entry_loads_under_an_id_of_its_own():
    ids = [entry.known.id for entry in ENTRIES.values()]
    assert ids and len(set(ids)) == len(ids)
    assert set(ids) <= {entry.known.id for entry in load_known()}


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_is_whole(name):
    known, case = ENTRIES[name]
    assert known.backend in BUILT_IN and name.startswith(f"{known.backend}-")
    assert known.reason and known.seen_in
    assert any(not unmet(trigger, facts(as_sent(case))) for trigger in known.triggers)
    script = (shipped_folder() / f"{name}.py").read_text(encoding="utf-8")
    compile(script, name, "exec")
    assert not re.search(r"(import|from) graphparity", script)
    assert ("os.fork()" in script) == (known.symptom.kind == "crash")


@pytest.mark.parametrize("name", ENTRIES)
def test_no_trigger_excuses_every_wrong_value_of_an_op(name):
    known, _ = ENTRIES[name]
    if known.symptom.kind == "mismatch":
        assert all(any(not key.endswith(".op") for key in trigger) for trigger in known.triggers)


def test_the_table_links_every_script_and_no_other():
    linked = re.findall(r"\(\.\./reports/known/([\w-]+)\.py\)", TABLE.read_text(encoding="utf-8"))
    assert sorted(linked) == sorted(ENTRIES)


@pytest.mark.parametrize("backend", [name for name in DEFAULT_BACKENDS if name != "cpu"])
def test_a_default_backend_fails_its_entries_as_known(backend):
    panel = open_panel([backend], timeout=30)
    entries = [entry for entry in ENTRIES.values() if entry.known.backend == backend]
    subject = Subject(backend, panel[backend])
    failing = [
        entry
        for entry in entries
        if fails_with(subject.check(Trial(as_sent(entry.case))), entry.known.symptom)
    ]
    # Another version may have fixed a bug, and another CPU may take other kernels.
    due = [entry for entry in entries if entry.is_same_build(panel[backend].greeting)]
    assert [entry.known.reason for entry in due if entry not in failing] == []
    checked = Checker(panel, known=entries).check([entry.case for entry in failing], lambda *_: None)
    for entry, result in zip(failing, checked.results[backend], strict=True):
        assert entry not in due or entry.known.id in result.findings, entry.known.reason
