"""What release 0.1.0 stored still opens. It wrote the files in 0.1.0/ with these commands:

graphparity soak --backend reporting.releases:WrongMaximum --cases 60 --seed 1 --out soak
graphparity known add soak/findings/* --to known --reason "maximum loses a NaN"
"""

import shutil
from pathlib import Path

import pytest
from support import graphparity, summary_in

FINDING, BACKEND = "48dd2c47", ("--backend", "reporting.releases:WrongMaximum")

pytestmark = pytest.mark.usefixtures("cached_bytecode")


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(Path(__file__).parent / "0.1.0", tmp_path / "home")


def test_a_soak_resumes_and_its_finding_keeps_its_id(home):
    done = graphparity("soak", *BACKEND, "--cases", 160, "--workers", 1, "--out", "soak", cwd=home)
    assert done.returncode == 1, done.stderr
    (finding,) = summary_in(home / "soak")["findings"]
    assert finding["id"] == FINDING and finding["count"] > 15


def test_a_run_is_reported_whole(home):
    assert graphparity("report", "soak", "--out", "report", cwd=home).returncode == 1
    assert FINDING in (home / "report" / "index.html").read_text(encoding="utf-8")


def test_an_entry_excuses_its_own_bug_and_once_refreshed_no_other(home):
    flags = ("--known", "known", "--cases", 100, "--seed", 2, "--workers", 1)
    assert graphparity("fuzz", *BACKEND, *flags, cwd=home).returncode == 0
    (finding,) = summary_in(home / "reports" / "latest")["findings"]
    assert (finding["id"], finding["known"]) == (FINDING, True)
    assert graphparity("known", "refresh", "known", *BACKEND, cwd=home).returncode == 0
    other = ("--backend", "reporting.releases:OtherwiseWrongMaximum")
    assert graphparity("fuzz", *other, *flags, cwd=home).returncode == 1
