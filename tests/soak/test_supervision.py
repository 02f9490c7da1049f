"""`graphparity soak` as a process, with things going wrong around it."""

import random
import signal
import time

import pytest
from soak.expected import coverage_of
from soak.fixtures import CHEAP, FAULTY, PLAIN
from soak_kills import survive
from soak_process import alive, wait_for

from graphparity.graph.errors import UsageError
from graphparity.harness import interrupts
from graphparity.harness.campaign import recorder
from graphparity.harness.campaign.events import Started
from graphparity.harness.campaign.options import Options
from graphparity.harness.campaign.soaking import Soak
from graphparity.harness.runs.folder import RunFolder, load_run

STALLING = "soak.fixtures:Stalling"


def stalled(start, tmp_path):
    soak = start("--backend", STALLING, "--workers", 2, "--time", "1h", "--timeout", "5m", *CHEAP)
    soak.wait_until_started()
    (tmp_path / "stall").touch()
    wait_for((tmp_path / "stalled").exists)
    return soak, soak.family()


def test_a_lost_worker_is_replaced_and_every_case_counts_once(start):
    soak = start("--backend", PLAIN, "--workers", 1, "--cases", 1500, "--seed", 1, *CHEAP)
    soak.wait_until_started()
    (worker,) = soak.members("worker")
    worker.kill()
    wait_for(lambda: set(soak.members("worker")) - {worker})
    assert soak.driver.wait(120) == 0
    summary = soak.summary()
    assert (summary["cases"], summary["backends"][0]["coverage"]) == (1500, coverage_of(1, 1500))


def test_cases_that_kill_every_worker_end_the_soak(start):
    soak = start("--backend", PLAIN, "--pass", "soak.fixtures:deadly_pass", "--workers", 1, "--cases", 20)
    assert soak.driver.wait(120) == 2
    assert " on; the last: the worker process was killed by SIGKILL" in soak.output


def test_a_backend_that_will_not_start_is_bad_usage(start):
    soak = start("--backend", "exec:false", "--workers", 2)
    assert soak.driver.wait(60) == 2
    assert "would not start" in soak.output
    assert "Traceback" not in soak.output
    assert not (soak.out / "summary.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_ends_it_though_a_backend_hangs_and_a_worker_is_frozen(start, tmp_path, number):
    soak, family = stalled(start, tmp_path)
    if number == signal.SIGTERM:
        soak.members("worker")[0].suspend()
    soak.driver.send_signal(number)
    assert soak.driver.wait(10) == 130
    assert (soak.summary()["state"], soak.summary()["findings"]) == ("interrupted", [])
    assert (soak.out / "index.html").exists()
    wait_for(lambda: not alive(family), seconds=5)


def test_a_signal_to_every_process_is_no_crash_of_the_backend(start, tmp_path):
    soak = start("--backend", "soak.fixtures:Preempted", "--workers", 1, "--time", "1h", *CHEAP)
    wait_for((tmp_path / "restarted").exists)
    for process in (*soak.members("worker"), soak.driver):
        process.terminate()
    assert soak.driver.wait(10) == 130
    assert (soak.summary()["cases"], load_run(soak.out).findings) == (0, [])


def test_it_holds_its_folder_until_it_is_killed_and_no_child_outlives_it(start, tmp_path):
    soak, family = stalled(start, tmp_path)
    with pytest.raises(UsageError, match="another run is writing"):
        RunFolder(soak.out)
    assert len(soak.members("runner")) == 2
    soak.driver.kill()
    wait_for(lambda: not alive(family), seconds=5)
    with RunFolder(soak.out):
        pass


def test_the_report_is_refreshed_while_every_worker_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "REFRESH_SECONDS", 0.2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stall").touch()
    page, versions, deadline = tmp_path / "run" / "index.html", set(), time.monotonic() + 60

    def watch(event):
        if not isinstance(event, Started) and page.exists():
            versions.add((page.stat().st_mtime_ns, load_run(page.parent).summary.seconds))
        if len(versions) == 3 or time.monotonic() > deadline:
            interrupts.requested.set()

    with interrupts.handled(), RunFolder(page.parent) as folder:
        run = Soak(Options(backends=(STALLING,), workers=1, time=600, timeout=600), folder).run(watch)
    assert (len(versions) >= 3, run.summary.cases) == (True, 0)


def test_a_full_disk_is_an_error_that_loses_nothing(start, tmp_path):
    flags = ("--backend", FAULTY, "--workers", 1, "--seed", 3, *CHEAP)
    assert start(*flags, "--max-findings", 1).driver.wait(120) == 1
    (first,) = load_run(tmp_path / "run").findings
    (tmp_path / "run" / ".summary.json.partial").symlink_to("/dev/full")  # where the next summary goes
    soak = start(*flags, "--cases", 600)
    assert soak.driver.wait(120) == 2
    assert "No space left on device" in soak.output
    assert "Traceback" not in soak.output
    assert [finding.id for finding in load_run(soak.out).findings] == [first.id]


def test_kills_at_random_moments_do_no_harm(tmp_path):
    roles = ["runner", "worker", "driver", "runner", "runner", "driver"]
    assert survive(tmp_path / "run", roles, ["--backend", FAULTY, *CHEAP], random.Random(1), pause=0.4) == []
