"""The plugin, through real pytest runs in a folder of their own."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from graphparity.harness.runs.folder import load_run
from graphparity.harness.triage.keeping import add_known

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {"PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / 'benchmarks'}", "RUNNER_LOG": "runners"}
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--junitxml", "junit.xml"]
PLAIN = "--parity --parity-backend faults.plain:PlainBackend"

pytestmark = pytest.mark.usefixtures("cached_bytecode")


def on(release):
    return f"--parity --parity-backend reporting.releases:{release}"


def run_pytest(folder, arguments, status, **environment):
    command = [*PYTEST, *arguments.split()]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | ENVIRONMENT | environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def outcomes(folder):
    """By each test's name, or its file's."""
    found = {}
    for test in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        name = test.get("classname") if test.get("name") == "replay" else test.get("name")
        assert name not in found
        result = next((child for child in test if child.tag in ("failure", "error", "skipped")), None)
        xfailed = result is not None and result.get("type") == "pytest.xfail"
        found[name] = "passed" if result is None else "xfailed" if xfailed else result.tag
    return found


def latest(folder):
    return load_run(folder / "reports" / "latest")


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """The folder and the output of a session that found one bug."""
    folder = tmp_path_factory.mktemp("failed")
    flags = "--parity-cases 301 --parity-seed 1 --html report.html --self-contained-html"
    return folder, run_pytest(folder, f"{on('WrongMaximum')} {flags}", 1)


def test_every_family_runs_in_an_empty_folder(tmp_path):
    output = run_pytest(tmp_path, f"{PLAIN} --parity-cases 72", 0, CI="true")
    names = ["reshape", "broadcast", "pooling", "weights_reshape", "windows", "mixed_layouts", "mixed_graphs"]
    assert outcomes(tmp_path) == {f"test_{name}": "passed" for name in names}
    summary = latest(tmp_path).summary
    (backend,) = summary.backends
    assert (summary.cases, summary.state) == (72, "finished")
    assert backend.checked == 72 - backend.unjudged >= 66
    assert f"seed {summary.seed}" in output
    assert summary.command[-2:] == ["--parity-seed", str(summary.seed)]

    flags = "--parity --parity-backend plugin.in_parts:InParts --parity-cases 30 -q -k windows"
    output = run_pytest(tmp_path, flags, 0, CI="true")
    second = latest(tmp_path).summary
    assert second.seed != summary.seed
    assert f"--parity-seed {second.seed}" in output
    assert second.cases == 30
    assert any(cell.endswith("/window_parts") for cell in second.backends[0].coverage)
    assert len(list(tmp_path.glob("reports/latest-*/summary.json"))) == 1


def test_a_failure_reads_well_and_its_command_replays_it(failed, tmp_path):
    folder, output = failed
    assert (outcomes(folder)["test_broadcast"], outcomes(folder)["test_pooling"]) == ("failure", "skipped")
    for text in ("= maximum(", "accepted nan", "needs"):
        assert text in output
    assert "Traceback" not in output
    assert list(outcomes(folder).values()).count("failure") > 1
    assert len((folder / "runners").read_text().split()) <= 2  # one start, and one to confirm the finding
    assert (latest(folder).summary.cases, len(latest(folder).findings)) == (301, 1)

    command = [*shlex.split(re.search("replay: (.*)", output)[1]), "--out", tmp_path]
    command[0] = Path(sys.executable).with_name("graphparity")
    assert (
        subprocess.run(command, cwd=folder, env=os.environ | ENVIRONMENT | {"RUNNER_LOG": ""}).returncode == 1
    )


def test_pytest_html_shows_the_card_and_the_coverage(failed, visit):
    folder, _ = failed
    page = visit(folder / "report.html")
    card = page.frame_locator(".extraHTML iframe >> nth=0")
    expect(card.locator(".guilty .head")).to_contain_text("maximum")
    card.get_by_label("Copy case.json").click()
    expect(card.get_by_label("Copy case.json")).to_have_text("Copied")
    assert json.loads(page.evaluate("navigator.clipboard.readText()"))["nodes"][0]["op"] == "maximum"
    coverage = page.frame_locator("iframe[title='graphparity coverage']")
    coverage.locator("[name=axis]").select_option("feature")
    expect(coverage.locator(".heat:visible")).to_contain_text("broadcast")


def test_xdist_gives_the_same_run(failed, tmp_path):
    run_pytest(tmp_path, f"{on('WrongMaximum')} --parity-cases 301 --parity-seed 1 -n 2", 1)
    assert outcomes(tmp_path) == outcomes(failed[0])
    alone, spread = latest(failed[0]).summary, latest(tmp_path).summary
    assert (spread.cases, spread.findings, spread.backends) == (alone.cases, alone.findings, alone.backends)


def test_a_crash_fails_a_test_and_x_stops_there(tmp_path):
    (tmp_path / "test_own.py").write_text("def test_own(): pass")
    greeting = json.dumps({"protocol": 1, "name": "fragile", "version": "1", "ops": ["reshape"]})
    (tmp_path / "fragile").write_text(f"#!/bin/sh\necho '{greeting}'\nread case\nkill -SEGV $$")
    (tmp_path / "fragile").chmod(0o755)
    output = run_pytest(tmp_path, "--parity --parity-backend exec:./fragile --parity-cases 9 -x", 1)
    assert outcomes(tmp_path) == {"test_own": "passed", "test_reshape": "failure"}
    assert "SIGSEGV" in output


def test_stored_cases_are_regression_tests(failed, tmp_path):
    run = latest(failed[0])
    shutil.copytree(run.path, tmp_path / "old-run")
    (tmp_path / "cases").mkdir()
    shutil.copy(run.path / run.summary.findings[0].case, tmp_path / "cases" / "nan.json")
    (tmp_path / "cases" / "cut.json").write_text((tmp_path / "cases" / "nan.json").read_text()[:60])
    (tmp_path / "cases" / "other.json").write_text('{"name": "no case"}')

    output = run_pytest(tmp_path, "--parity -m parity_case", 1)
    assert outcomes(tmp_path) == {"cases.cut.json": "failure", "cases.nan.json": "failure"}
    assert "cut short" in output
    assert "add: --parity-backend reporting.releases:WrongMaximum" in output
    assert not (tmp_path / "runners").exists()

    run_pytest(tmp_path, f"{on('WrongMaximum')} cases/nan.json -m parity_case", 1)
    assert latest(tmp_path).findings[0].id == run.findings[0].id
    run_pytest(tmp_path, f"{on('Sound')} reports/latest -m parity_case", 0)
    assert list(outcomes(tmp_path).values()) == ["passed"]


def test_known_findings_are_expected_failures_until_they_are_fixed(failed, tmp_path):
    finding = latest(failed[0]).findings[0]
    add_known(finding, tmp_path / "bugs" / "any.json", reason="It drops NaN.")
    add_known(finding, tmp_path / "bugs" / "old.json", reason="It drops NaN.", versions="<2")
    settings = 'backends = ["reporting.releases:WrongMaximum"]\nknown = ["bugs"]\ncases = 200\nseed = 1'
    (tmp_path / "pyproject.toml").write_text(f"[tool.graphparity]\n{settings}")

    run_pytest(tmp_path, "--parity", 0)
    assert outcomes(tmp_path).items() >= {"bugs.any.json": "xfailed", "test_broadcast": "passed"}.items()
    assert latest(tmp_path).summary.findings[0].count > 2

    output = run_pytest(tmp_path, f"{on('Sound')} -m parity_case", 1)
    assert outcomes(tmp_path) == {"bugs.any.json": "failure", "bugs.old.json": "passed"}
    assert f"known finding {finding.id} is fixed on mine 3.0" in output


def test_a_session_that_checks_nothing_fails(tmp_path):
    assert "no case was checked" in run_pytest(tmp_path, f"{on('Refusing')} --parity-cases 8", 1)
    assert (tmp_path / "runners").read_text() == "Refusing\n"  # one start serves all the tests


def test_a_session_in_which_one_backend_checks_too_little_fails(tmp_path):
    flags = f"{on('Sound')} {on('Refusing')} --parity-cases 30 -k broadcast"
    output = run_pytest(tmp_path, flags, 1)
    assert "checked 0 of its 30 cases" in output
    assert "only in declined cases" in output
    run_pytest(tmp_path, f"{flags} --parity-min-checked 0", 0)


def test_a_stored_finding_that_is_declined_or_lost_fails(failed, tmp_path):
    run = shutil.copytree(latest(failed[0]).path, tmp_path / "run")
    assert "can no longer check it" in run_pytest(tmp_path, f"{on('Refusing')} run -m parity_case", 1)
    assert list(outcomes(tmp_path).values()) == ["failure"]
    next(run.glob("findings/*/case.json")).unlink()
    assert "case.json: No such file" in run_pytest(tmp_path, f"{on('Sound')} run -m parity_case", 1)


def test_bad_usage_is_named(tmp_path):
    assert "unknown backend 'troch'" in run_pytest(tmp_path, "--parity --parity-backend troch", 4)
    assert list(tmp_path.glob("reports")) == []


def test_an_interrupt_keeps_what_was_found(tmp_path):
    command = [*PYTEST, *on("WrongMaximum").split(), "--parity-time", "60s", "-k", "broadcast"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | ENVIRONMENT, stdout=subprocess.DEVNULL
    ) as session:
        while session.poll() is None and not list(tmp_path.glob("reports/latest/findings/*/finding.json")):
            time.sleep(0.1)
        session.send_signal(signal.SIGINT)
    assert session.returncode == pytest.ExitCode.INTERRUPTED
    run = latest(tmp_path)
    shrunk = [finding for finding in run.findings if finding.shrinkage.complete]  # another may be cut short
    assert (run.summary.state, len(shrunk)) == ("interrupted", 1)


def test_without_the_flag_nothing_is_loaded_or_written(tmp_path):
    check = "assert not [m for m in sys.modules if m.startswith(('numpy', 'graphparity.g'))]"
    (tmp_path / "test_own.py").write_text(f"import sys\ndef test_own(): {check}")
    run_pytest(tmp_path, "", 0)
    assert outcomes(tmp_path) == {"test_own": "passed"}
    assert not (tmp_path / "reports").exists()


def test_a_users_own_test_shows_its_card_with_markup_as_text(tmp_path, visit):
    name = '"><img src=x onerror=alert(1)>'
    (tmp_path / "test_own.py").write_text(f"""
import graphparity as gp
from graphparity.graph.ops import Arithmetic
from graphparity.graph.tensor import Tensor

def test_own():
    node = Arithmetic(name={name!r}, op="maximum", inputs=("a", "b"))
    case = gp.Case.of({{"a": Tensor.of(float("nan")), "b": Tensor.of(1)}}, [node], [node.name])
    gp.assert_parity(case, ["reporting.releases:WrongMaximum"])
""")
    run_pytest(tmp_path, "--html report.html --self-contained-html", 1)
    card = visit(tmp_path / "report.html").frame_locator(".extraHTML iframe")
    expect(card.locator(".message")).to_contain_text(name)
    expect(card.locator("img")).to_have_count(0)
