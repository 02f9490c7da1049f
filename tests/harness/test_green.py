"""Exit status 0 is a claim. These are the ways in which a run can fall short of it without a finding."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from faults.cases import case, node, ramp
from support import adder, summary_in
from typer.testing import CliRunner

import graphparity as gp
from graphparity.backends.protocol import Greeting
from graphparity.graph.errors import UsageError
from graphparity.harness import parity
from graphparity.harness.campaign import feeding, replaying
from graphparity.harness.campaign.checker import Result
from graphparity.harness.cli import app
from graphparity.harness.running.panel import close_runners
from graphparity.harness.running.verdict import Unjudged
from graphparity.harness.runs.folder import load_run
from graphparity.harness.runs.shortfalls import backend_shortfalls
from graphparity.harness.runs.tally import MOST_REASONS, Tally
from graphparity.harness.terminal import shell_line

LATEST = Path("reports/latest")
SMALL = ("--max-elements", 4, "--max-nodes", 2, "--seed", 7)
ADD, SUB = (case(node(op, "x", "x"), x=ramp(2)) for op in ("add", "sub"))


def command(*words, status):
    close_runners()
    result = CliRunner().invoke(app, list(map(str, words)))
    refused = isinstance(result.exception, UsageError)  # which `main` turns into exit status 2
    assert refused or isinstance(result.exception, SystemExit | None), result.exception
    assert (2 if refused else result.exit_code) == status, result.output
    return f"{result.output}{result.exception}"


def on(*moods):
    return [word for mood in moods for word in ("--backend", adder(mood))]


def fuzz(*moods, status, flags=(), cases=60):
    return command("fuzz", *on(*moods), "--cases", cases, *SMALL, *flags, status=status)


def reports_of(folder):
    return [(folder / name).read_text() for name in ("index.html", "summary.md", "junit.xml", "summary.json")]


def assert_not_green(folder, why):
    page, markdown, _, _ = reports = reports_of(folder)
    assert all(why in text for text in reports)
    assert '<header class="unsure">' in page
    assert "✅" not in markdown
    assert ElementTree.parse(folder / "junit.xml").find(".//error") is not None
    assert why in command("report", folder, status=2)


@pytest.fixture
def found():
    """A run with one finding, on `sub`."""
    fuzz("raise", status=1, flags=("--out", "found"))
    return Path("found")


@pytest.fixture
def blind(monkeypatch):
    monkeypatch.setattr(feeding, "judge", lambda *_: Unjudged("its range is too wide"))


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    monkeypatch.setattr(parity, "_tallies", defaultdict(Tally))
    parity._checker.cache_clear()


@pytest.mark.parametrize(
    ("tally", "falls_short"),
    [
        (Tally(unsupported=19), False),
        (Tally(checked=1, unsupported=9, unjudged=10), True),
        (Tally(checked=2, unsupported=18, skipped=999, avoided=999), False),
        (Tally(checked=100, unconfirmed=2), False),
        (Tally(checked=2999, unconfirmed=3), True),
        (Tally(checked=3000, unconfirmed=3), False),
    ],
)
def test_the_limits(tally, falls_short):
    assert bool(list(backend_shortfalls("mine", tally, None))) == falls_short


def test_a_backend_that_declines_nearly_all_is_not_green():
    assert "checked 1 of its 60 cases" in fuzz("picky", status=2)
    assert_not_green(LATEST, "checked 1 of its 60 cases")
    command("report", LATEST, "--min-checked", 0.01, status=0)
    fuzz("picky", status=0, flags=("--min-checked", 0.01))
    command("report", LATEST, status=0)


def test_another_backend_does_not_make_up_for_one_that_declines_all():
    assert "adder-2 checked 0 of" in fuzz("right", "decline", status=2, flags=("--ops", "sub"))


def test_a_new_finding_comes_before_a_shortfall():
    fuzz("raise", "picky", status=1)


@pytest.mark.parametrize("mood", ["preempted", "deadlock"])
def test_a_backend_that_breaks_down_on_one_call_in_100_is_not_green(mood):
    Path("calls").write_text("." * 98)
    fuzz(mood, status=2, cases=240, flags=("--timeout", 0.2))
    assert_not_green(LATEST, "timed out or was killed on")


def test_our_own_fault_is_never_green():
    assert "graphparity's adapter failed: TypeError" in fuzz("adapter", status=2, cases=10)
    assert_not_green(LATEST, "adapter failed: TypeError")


def test_a_case_that_was_not_judged_is_no_pass(found, blind):
    fuzz("compiler", status=2)
    (backend,) = summary_in(LATEST)["backends"]
    assert (backend["checked"], backend["unjudged"], backend["coverage"]) == (0, 60, {})
    assert_not_green(LATEST, "its range is too wide")
    assert "not judged: " in command("replay", found, *on("raise"), status=2)
    with pytest.raises(parity.NotChecked, match="too wide"):
        gp.assert_parity(ADD, [adder("right")])


def test_assert_parity_counts_over_its_process():
    backends = [adder("right"), adder("decline")]
    for _ in range(19):
        gp.assert_parity(SUB, backends)
    with pytest.raises(parity.TooLittleChecked, match="checked 0 of its 20 cases"):
        gp.assert_parity(SUB, backends)
    gp.assert_parity(SUB, backends, min_checked=0)


def test_every_report_says_what_was_not_tested():
    output = fuzz("decline", status=0)
    (backend,) = summary_in(LATEST)["backends"]
    assert backend["declined"] == {"no sub": backend["unsupported"]}
    assert backend["untested"]["only in declined cases"] == ["sub"]
    assert {"pool", "float16"} <= {*backend["untested"]["not declared"]}
    assert "NCHW" in backend["untested"]["never drawn"]
    for text in (output, command("report", LATEST, status=0), *reports_of(LATEST)[:3]):
        assert f"{backend['unsupported']} declined: no sub" in text
        assert "only in declined cases: sub" in text
        assert backend["cpu"]["model"] in text


def test_reasons_that_never_repeat_do_not_pile_up_or_hide_others():
    total, one = Tally(), Tally()
    for number in range(500):
        one.count_declined([], f"no float16 kernel for [{number}, 3] at 0x{number:x}f")
        one.count_declined([], "".join(chr(97 + int(digit)) for digit in str(number)))
    total.add(one)
    assert len(total.declined) <= MOST_REASONS
    assert total.declined["no float16 kernel for [#] at #"] == 500
    assert sum(total.declined.values()) == 1000


def test_a_stored_finding_that_is_now_declined_is_not_green(found):
    gp.save_case(ADD, "add.json")
    Path("mood").write_text("decline")
    command("replay", found, "add.json", *on("raise"), status=2)
    assert_not_green(LATEST, "can no longer check it: no sub")


def test_a_finding_that_has_lost_its_case_is_an_error(found):
    gp.save_case(ADD, "add.json")
    next(found.glob("findings/*/case.json")).unlink()
    for path in (found, found / "findings"):
        assert "case.json: No such file" in command("replay", path, "add.json", *on("right"), status=2)


def test_a_rare_bug_is_met_again_and_is_never_called_fixed(monkeypatch):
    Path("calls").write_text("." * 990)
    fuzz("rare", status=1, flags=("--out", "found"), cases=10)
    assert "still failing" in command("replay", "found", *on("rare"), status=1)
    Path("mood").write_text("right")
    monkeypatch.setattr(replaying, "MOST_RUNS", 5)
    output = command("replay", "found", *on("rare"), status=0)
    assert "5 runs did not show it" in output
    assert "fixed" not in output


def test_only_the_cpu_that_showed_a_finding_can_show_it_fixed(found):
    Path("mood").write_text("right")
    assert "fixed: " in command("replay", found, *on("raise"), "--out", "here", status=0)
    Path("cpu").write_text("Other 9000")
    output = command("replay", found, *on("raise"), "--out", "there", status=0)
    assert "seen on another CPU" in output
    assert "fixed" not in output
    command("report", "here", "there", status=0)
    assert Path("reports/combined/summary.md").read_text().count("| adder | 1.2 |") == 2


@pytest.mark.parametrize("built_in", [True, False])
def test_a_frameworks_finding_of_an_unknown_cpu_is_not_fixed_by_a_pass(built_in):
    greeting = Greeting(1, "torch", "2.0", built_in=built_in)
    assert bool(replaying._doubt(replaying.Stored("old", SUB), greeting, Result(None), 1)) == built_in


def test_a_resumed_soak_answers_for_all_that_it_holds_and_for_its_latest_part():
    soak = ("soak", *on("right"), "--workers", 1, *SMALL, "--ops", "sub", "--cases")
    command(*soak, 30, status=0)
    shutil.copytree(LATEST, "copy")
    Path("mood").write_text("decline")
    assert "since the soak was resumed" in command(*soak, 30, "--out", "copy", status=2)
    Path("mood").write_text("raise")
    command(*soak, 1, status=1)
    Path("mood").write_text("right")
    assert "1 new finding" in command(*soak, 1, status=1)


def test_a_reader_that_leaves_early_changes_nothing():
    words = [sys.executable, "-m", "graphparity", "fuzz", *on("right"), "--cases", "20", *map(str, SMALL)]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"seed 7\n"
        run.stdout.close()
    assert (run.returncode, summary_in(LATEST)["state"]) == (0, "finished")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_paths_need_not_be_utf8():
    odd = os.fsdecode(b"caf\xe9")
    backend = ("--backend", f"{adder('raise')} {odd}")
    command("fuzz", *backend, "--cases", 20, *SMALL, "--out", odd, status=1)
    command("replay", odd, *backend, status=1)
    assert load_run(LATEST).summary.replayed[0].file.startswith(odd)
    command("report", odd, LATEST, status=1)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_printed_command_gives_a_shell_the_very_words(shell):
    words = ["a\tb'; touch owned #", "-\n$(touch owned)%s\\", "\x1b[2J\u202e", os.fsdecode(b"\xe9"), "é 'x'"]
    words += ["ends\n\n"] * (shell == "bash")
    line = shell_line(["printf", r"%s\0", *words])
    assert line.isprintable()
    assert subprocess.check_output([shell, "-c", line]).split(b"\0")[:-1] == list(map(os.fsencode, words))


def test_a_report_that_was_moved_aside_names_its_new_folder():
    fuzz("raise", status=1)
    fuzz("right", status=0)
    (moved,) = Path("reports").glob("latest-*")
    for name in ("index.html", "junit.xml"):
        (path,) = set(re.findall(r"graphparity replay (reports\S+)", (moved / name).read_text()))
        assert "found_on" in json.loads(Path(path).read_text())
