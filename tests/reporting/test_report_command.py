"""`graphparity report`: merging, comparison with a baseline, and bad folders."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from msgspec import structs
from reporting.samples import KNOWN, add_case, backend, crash, mismatch, pool_case, save_run

from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.comparing import compare
from graphparity.harness.campaign.fuzzing import fuzz
from graphparity.harness.campaign.options import Options
from graphparity.harness.cli.report import report
from graphparity.harness.reporting.merging import merge
from graphparity.harness.runs.folder import RunFolder, load_run
from graphparity.harness.runs.records import Condition

ROOT = Path(__file__).parents[2]


def spec(release):
    return f"reporting.releases:{release}"


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    """The folder of a real run of a release."""
    home = tmp_path_factory.mktemp("runs")

    def run(release, **options):
        path = home / "-".join(map(str, [release, *options]))
        if not path.exists():
            backends = (spec(release) if release[0].isupper() else "faults.plain:PlainBackend",)
            with RunFolder(path) as folder:
                fuzz(Options(**{"backends": backends, "cases": 150} | options), 1, folder)
        return path

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{ROOT / 'tests'}:{ROOT / 'benchmarks'}")
        yield run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def statuses(new, old, **options):
    new, old = (merge([load_run(run) if isinstance(run, Path) else run]) for run in (new, old))
    entries = compare(new, old, Options(**options)).entries
    return [(entry.status, entry.finding.title.split()[0]) for entry in entries], entries[-1].note


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_regression_exits_1_and_a_fix_is_shown_by_replay(fuzzed, capsys, visit):
    old, new = fuzzed("WrongMaximum"), fuzzed("WrongAdd")
    before = contents(old) | contents(new)
    with pytest.raises(typer.Exit) as exit:
        report([new], [old], [spec("WrongAdd")])
    assert exit.value.exit_code == 1
    assert contents(old) | contents(new) == before
    assert "mine: 1.0 on" in capsys.readouterr().out

    out = Path("reports/combined").resolve()
    assert "**1** new · **0** still failing · **0** known · **1** fixed" in (out / "summary.md").read_text()
    assert len(ElementTree.parse(out / "junit.xml").findall(".//failure")) == 1
    page = visit(out / "index.html")
    assert "2.0 on" in page.locator("#baseline").inner_text()
    page.select_option("[name=status]", "fixed")
    assert page.locator(".finding:visible h3").inner_text().startswith("maximum")


def test_a_finding_of_the_baseline_does_not_fail_the_gate(fuzzed):
    report([fuzzed("WrongMaximum")], [fuzzed("WrongBoth")])
    assert ElementTree.parse("reports/combined/junit.xml").find(".//failure") is None
    found, _ = statuses(fuzzed("WrongBoth"), fuzzed("WrongMaximum"))
    assert found == [("new", "add"), ("still failing", "maximum")]


@pytest.mark.parametrize("replayed", [True, False])
def test_a_kernel_that_is_wrong_in_another_way_is_new(fuzzed, replayed):
    new, old = fuzzed("OtherwiseWrongMaximum"), fuzzed("WrongMaximum")
    backends = (spec("OtherwiseWrongMaximum"),) * replayed
    (first, *_) = compare(merge([load_run(new)]), merge([load_run(old)]), Options(backends=backends)).entries
    assert first.status == "new"
    assert "wrong in another way" in first.note
    assert ("not replayed" not in first.note) == replayed


def test_a_case_that_now_meets_another_error_is_not_still_failing(fuzzed):
    found, _ = statuses(fuzzed("RaisingMaximum"), fuzzed("WrongMaximum"), backends=(spec("RaisingMaximum"),))
    assert [status for status, _ in found] == ["new", "not observed"]


def test_an_op_that_is_now_declined_is_a_regression(fuzzed):
    with pytest.raises(typer.Exit) as exit:
        report([fuzzed("WithoutMaximum")], [fuzzed("Sound")])
    assert exit.value.exit_code == 1
    assert "declines every maximum" in Path("reports/combined/summary.md").read_text()


def test_a_baseline_finding_under_another_id_is_known_by_its_trigger(tmp_path):
    trigger = {"pool.op": Condition(among=("avg",)), "pool.overhang": Condition(least=1)}
    old, new = (save_run(tmp_path / name, [mismatch(name * 8, trigger=trigger)]) for name in "ab")
    assert statuses(new, old)[0] == [("still failing", "pool")]


def test_a_finding_that_the_run_missed_is_not_fixed(fuzzed):
    new, old = fuzzed("WrongBoth", ops=("reshape",)), fuzzed("WrongMaximum")
    assert statuses(new, old, backends=(spec("WrongBoth"),))[0] == [("still failing", "maximum")]
    (change,) = compare(merge([load_run(new)]), merge([load_run(old)]), Options()).baseline.coverage
    assert change.lost_pairs == ("add float32", "maximum float32")


def test_a_stored_run_never_chooses_what_is_started(tmp_path):
    command = f"exec:touch {tmp_path / 'started'}"
    old = save_run(tmp_path / "old", [crash(spec=command)], backends=[backend("mine", spec=command)])
    new = save_run(tmp_path / "new", backends=[backend("mine", spec=command)])
    found, note = statuses(new, old)
    assert found == [("not observed", "add")]
    assert f"--backend '{command}'" in note
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("of_backend", "of_finding", "reason"),
    [
        ({"version": "9"}, {}, "it did not use the mine that is here"),
        ({"name": "other"}, {}, "it did not use mine"),
        ({}, {"machine": "riscv64"}, "says nothing about riscv64"),
        ({}, {"stability": "intermittent"}, "never shown to fail every time"),
        ({}, {"sent": pool_case()}, "could not be replayed"),
    ],
)
def test_a_replay_that_proves_nothing(fuzzed, of_backend, of_finding, reason):
    new, old = load_run(fuzzed("Sound")), load_run(fuzzed("WrongMaximum"))
    new.summary.backends[0] = structs.replace(new.summary.backends[0], **of_backend)
    old.findings[0] = structs.replace(old.findings[0], **of_finding)
    found, note = statuses(new, old, backends=(spec("Sound"),))
    assert found == [("not observed", "maximum")]
    assert reason in note


def test_a_backend_that_the_run_did_not_use_is_refused(fuzzed):
    with pytest.raises(UsageError, match="not one that the run used"):
        report([fuzzed("WrongAdd")], [fuzzed("WrongMaximum")], [spec("Sound")])


def test_a_wrong_pass_is_replayed_too(fuzzed, monkeypatch):
    passes, ops = ("faults.planted:merge_shared_reshapes",), ("reshape",)
    old, new = fuzzed("plain", passes=passes, ops=ops), fuzzed("plain", passes=passes, cases=1, max_nodes=1)
    assert "After the pass" in (old / "index.html").read_text()
    assert {status for status, _ in statuses(new, old)[0]} == {"not observed"}
    assert {status for status, _ in statuses(new, old, passes=passes)[0]} == {"still failing"}
    monkeypatch.setattr("faults.planted.merge_shared_reshapes", lambda graph: graph, raising=False)
    assert {status for status, _ in statuses(new, old, passes=passes)[0]} == {"fixed"}


def test_shards_add_up_and_machines_stay_apart(tmp_path):
    large, small = mismatch("1", add_case(9), (0,)), mismatch("1", add_case(2), (0,), machine="aarch64")
    paths = [
        save_run(tmp_path / "a", [large, mismatch("2", known=KNOWN)], seed=1),
        save_run(tmp_path / "b", [mismatch("2")], seed=2),
        save_run(tmp_path / "arm", [small], seed=3, backends=[backend(machine="aarch64")]),
        shutil.copytree(tmp_path / "a", tmp_path / "copy"),
    ]
    merged = merge(list(map(load_run, paths)))
    assert merged.cases == 300
    assert [(one.machine, one.checked) for one in merged.backends] == [("x86_64", 180), ("aarch64", 90)]
    assert merged.backends[0].coverage["pool/float32/NCHW/-"] == 80
    first, second = merged.entries
    assert (first.count, first.run, first.finding.case) == (6, tmp_path / "arm", small.case)
    assert list(map(str, first.seen_on)) == ["2.0 on x86_64", "2.0 on aarch64"]
    assert second.status == "new"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda run: (run / "summary.json").unlink(), "is not a run folder"),
        (lambda run: (run / "summary.json").write_text('{"format": 1, "se'), "summary.json.*cut short"),
        (lambda run: shutil.rmtree(run / "findings"), "finding.json: No such file"),
        (lambda run: edit(run / "summary.json", format=2), "format 2.*upgrade"),
        (lambda run: edit(run / "summary.json", state="running"), "half-written"),
        (lambda run: edit(run / "summary.json", backends=[]), "no case was checked"),
    ],
)
def test_a_bad_folder_gets_a_clear_error(tmp_path, damage, message):
    damage(run := save_run(tmp_path / "run", [mismatch("1", known=KNOWN)]))
    with pytest.raises(UsageError, match=message):
        report([run])


def test_a_report_replaces_only_an_earlier_report(tmp_path):
    run, site = save_run(tmp_path / "run"), tmp_path / "site"
    site.mkdir()
    (site / "index.html").write_text("mine")
    before = contents(tmp_path)
    for out, message in ((run, "holds a run"), (site, "not from a graphparity report")):
        with pytest.raises(UsageError, match=message):
            report([run], out=out)
    assert contents(tmp_path) == before
    report([run])
    report([run, save_run(tmp_path / "more", seed=8)])
    assert "200 cases" in Path("reports/combined/summary.md").read_text()
