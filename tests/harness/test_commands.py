"""The command line: what it prints, what it leaves in --out, and how it exits."""

import json
import shlex

import pytest
from faults.cases import case, node, ramp
from support import ROOT, adder, graphparity, summary_in

import graphparity as gp
from graphparity.backends.registry import BUILT_IN
from graphparity.harness.cli.backends import markdown_table
from graphparity.harness.runs.folder import load_run

QUICK = ("--cases", 40, "--max-elements", 16, "--seed", 7)

pytestmark = pytest.mark.usefixtures("cached_bytecode")


def test_a_clean_run_prints_its_seed_first_and_names_its_report(tmp_path):
    result = graphparity("fuzz", "--backend", adder("right"), *QUICK, cwd=tmp_path)
    summary = summary_in(tmp_path / "reports/latest")
    assert result.returncode == 0
    assert result.stdout.splitlines()[0] == "seed 7"
    assert result.stdout.splitlines()[-1] == "report: reports/latest/index.html"
    assert (summary["format"], summary["seed"], summary["cases"], summary["findings"]) == (1, 7, 40, [])
    (backend,) = summary["backends"]
    assert (backend["name"], backend["version"]) == ("adder", "1.2")
    assert backend["checked"] == 40 - backend["unjudged"] >= 36
    assert backend["coverage"]["add/float32/-/broadcast"] > 0
    assert [path.name for path in tmp_path.iterdir()] == ["reports"]


def test_a_second_run_finds_the_same_and_destroys_nothing(tmp_path):
    out = tmp_path / "out"
    assert (
        graphparity("fuzz", "--backend", adder("raise"), *QUICK, "--out", out, cwd=tmp_path).returncode == 1
    )
    first = summary_in(out)["findings"]
    notes = out / first[0]["case"].replace("case.json", "notes.txt")
    notes.write_text("mine")
    assert (
        graphparity("fuzz", "--backend", adder("raise"), *QUICK, "--out", out, cwd=tmp_path).returncode == 1
    )
    (earlier,) = tmp_path.glob("out-*")
    assert summary_in(out)["findings"] == first
    assert (
        load_run(earlier).findings[0].case
        == load_run(out).findings[0].case
        == gp.load_case(out / first[0]["case"])
    )
    assert notes.read_text() == "mine"


def test_a_folder_with_someone_elses_index_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("my site")
    result = graphparity("fuzz", "--backend", adder("right"), *QUICK, "--out", ".", cwd=tmp_path)
    assert result.returncode == 2
    assert "not from a graphparity run" in result.stderr
    assert (tmp_path / "index.html").read_text() == "my site"


def test_replay_runs_no_command_that_only_a_file_names(tmp_path):
    graphparity("fuzz", "--backend", adder("raise"), *QUICK, cwd=tmp_path)
    refused = graphparity("replay", "reports/latest", cwd=tmp_path)
    assert refused.returncode == 2
    assert f"--backend {shlex.quote(adder('raise'))}" in refused.stderr
    again = graphparity("replay", "reports/latest", "--backend", adder("raise"), cwd=tmp_path)
    assert again.returncode == 1
    assert "still failing" in again.stdout


def test_shrink_keeps_the_names_of_a_file(tmp_path):
    nodes = node("add", "x", "x", name="sum"), node("sub", "sum", "x", name="<b>\x1b[2J")
    gp.save_case(case(*nodes, outputs=["<b>\x1b[2J"], x=ramp(3, 4)), tmp_path / "big.json")
    result = graphparity("shrink", "big.json", "--backend", adder("raise"), cwd=tmp_path)
    (finding,) = load_run(tmp_path / "reports/latest").findings
    assert result.returncode == 1
    assert [each.name for each in finding.case.graph.nodes] == ["<b>\x1b[2J"]
    assert "\x1b" not in result.stdout


def test_max_findings_stops_the_run(tmp_path):
    arguments = (
        "--backend",
        adder("raise"),
        "--backend",
        adder("short"),
        "--max-findings",
        1,
        "--time",
        "1h",
    )
    assert graphparity("fuzz", *arguments, "--max-elements", 16, cwd=tmp_path).returncode == 1
    assert len(summary_in(tmp_path / "reports/latest")["findings"]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fuzz", "--ops", "poool"), "valid ones are constant, reshape"),
        (("fuzz", "--dtypes", "float64"), "valid ones are float32, float16"),
        (("fuzz", "--backend", "jax"), "valid ones are cpu, torch, tensorflow"),
        (("fuzz", "--time", "soon"), "not a duration"),
        (("fuzz", "--backend", adder("right"), "--ops", "pool"), "have ops add, sub"),
        (("fuzz", "--backend", adder("decline"), "--ops", "sub", *QUICK), "no case was checked"),
        (("fuzz", "--backend", adder("right"), "--pass", "nowhere:rule"), "would not load"),
        (("replay", "missing.json"), "missing.json: No such file"),
        (("shrink", "cut.json"), "cut.json: not valid JSON, or cut short"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(arguments, message, tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps({"format": 1, "nodes": []})[:-3])
    result = graphparity(*arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_docs_hold_the_support_tables_that_the_code_gives(tmp_path):
    page = (ROOT / "docs/support.md").read_text()
    assert [name for name in BUILT_IN if markdown_table(name) not in page] == []
    assert "composed" in graphparity("backends", cwd=tmp_path).stdout
