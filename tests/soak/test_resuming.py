"""A soak's folder from one invocation to the next. These drive it in this process, which is quicker."""

import json
import shutil
from collections import Counter

import pytest
from msgspec import structs
from soak.fixtures import FAULTY, PLAIN, SPACE

from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.fuzzing import fuzz
from graphparity.harness.campaign.options import Options
from graphparity.harness.campaign.soaking import Soak
from graphparity.harness.runs.folder import RunFolder, load_run
from graphparity.harness.triage.keeping import add_known

OPTIONS = Options(backends=(FAULTY,), seed=3, **SPACE)
CASES = 600


def soak(out, shard=None, **changes):
    with RunFolder(out) as folder:
        return Soak(structs.replace(OPTIONS, **{"workers": 1} | changes), folder, shard).run()


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def cases_of(out):
    return {path.parent.name: path.read_text() for path in out.glob("findings/*/case.json")}


@pytest.fixture(scope="module")
def stored(tmp_path_factory, importable_backends):
    out = tmp_path_factory.mktemp("stored")
    assert len(soak(out, cases=CASES).new_findings) == 2
    return out


@pytest.fixture
def out(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "run")


def test_several_workers_find_what_one_finds(stored, tmp_path):
    with RunFolder(tmp_path) as folder:
        summary = fuzz(structs.replace(OPTIONS, cases=CASES, workers=3), OPTIONS.seed, folder).summary
    alone = load_run(stored).summary
    assert cases_of(tmp_path) == cases_of(stored)
    assert [entry.id for entry in summary.findings] == [entry.id for entry in alone.findings]
    assert (summary.cases, summary.backends, summary.passes) == (CASES, alone.backends, alone.passes)


def test_two_invocations_do_the_work_of_one(stored, tmp_path):
    first = soak(tmp_path, cases=250).summary
    second = soak(tmp_path, cases=CASES - 250, seed=None).summary
    whole = load_run(stored).summary
    assert (second.seed, second.cases, second.backends) == (whole.seed, CASES, whole.backends)
    assert second.seconds > first.seconds
    assert cases_of(tmp_path) == cases_of(stored)


@pytest.mark.parametrize(
    ("flag", "change"),
    [
        ("--backend", {"backends": (PLAIN,)}),
        ("--ops", {"ops": None}),
        ("--dtypes", {"dtypes": ("float16",)}),
        ("--seed", {"seed": 4}),
        ("--shard", {"shard": (1, 2)}),
    ],
)
def test_another_soak_is_refused_and_changes_nothing(out, flag, change):
    before = contents(out)
    with pytest.raises(UsageError, match=f"other values of {flag};"):
        soak(out, cases=1, **change)
    assert contents(out) == before


def test_a_run_that_is_no_soak_is_set_aside(out):
    summary = json.loads((out / "summary.json").read_text())
    (out / "summary.json").write_text(json.dumps(summary | {"command": ["fuzz"]}))
    before = cases_of(out)
    assert soak(out, cases=1).summary.cases == 1
    (sibling,) = out.parent.glob("run-*")
    assert (load_run(sibling).summary.cases, cases_of(sibling)) == (CASES, before)


def test_a_soak_that_recorded_no_cpu_keeps_its_one_entry(out):
    summary = json.loads((out / "summary.json").read_text())
    for key in ("cpu", "ops", "dtypes"):
        del summary["backends"][0][key]
    (out / "summary.json").write_text(json.dumps(summary))
    (entry,) = soak(out, cases=1).summary.backends
    assert (entry.checked, entry.ops, entry.cpu is None) == (CASES + 1, SPACE["ops"], False)


def test_a_finding_that_was_stored_but_not_listed_is_kept(out):
    before, summary = cases_of(out), json.loads((out / "summary.json").read_text())
    unlisted = summary["findings"].pop()
    (out / "summary.json").write_text(json.dumps(summary))
    (out / unlisted["case"]).unlink()
    assert {entry.id for entry in soak(out, cases=1).summary.findings} == before.keys()
    assert cases_of(out) == before


def test_a_finding_that_became_known_is_not_new(out, tmp_path):
    accepted, other = load_run(out).findings
    add_known(accepted, tmp_path / "known" / "accepted.json", reason="reported")
    recorder = soak(out, cases=CASES, known=(tmp_path / "known",))
    assert recorder.met.keys() == {accepted.id, other.id}
    assert [finding.id for finding in recorder.new_findings] == [other.id]
    assert Counter(entry.known for entry in load_run(out).summary.findings) == {True: 1, False: 1}


def test_a_finding_cut_short_is_shrunk_again(out):
    before, run = cases_of(out), load_run(out)
    rough = run.findings[0]
    trigger, rough.trigger = rough.trigger, {}
    rough.shrinkage = structs.replace(rough.shrinkage, complete=False)
    run.summary.unfinished.append((rough.first_case, rough.first_case + 1))
    with RunFolder(out) as folder:
        folder.save_finding(rough)
        folder.save_summary(run.summary)
    soak(out, cases=1)
    assert cases_of(out) == before
    assert load_run(out).findings[0].trigger == trigger
