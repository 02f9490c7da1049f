"""A soak on a real Dask cluster, which listens on loopback only."""

import socket
import time

import dask
import psutil
import pytest
from distributed import LocalCluster, Nanny
from soak.expected import coverage_of
from soak.fixtures import CHEAP, PLAIN
from soak_process import alive, wait_for
from support import ROOT

from graphparity.harness.runs.folder import load_run


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, importable_backends):
    cluster = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    try:
        for name in ("even", "odd"):
            options = {"host": "127.0.0.1", "nthreads": 1, "env": {"TEST_MACHINE": name}}
            options |= {"dashboard_address": "127.0.0.1:0", "local_directory": tmp_path_factory.mktemp(name)}
            cluster.worker_spec[name] = {"cls": Nanny, "options": options}
        cluster.scale(2)
        cluster.wait_for_workers(2)
        yield cluster
    finally:
        with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):  # the last test ends its scheduler
            cluster.close()


def test_findings_and_counts_keep_their_machine(cluster, start):
    flags = ("--backend", "soak.fixtures:Elsewhere", "--ops", "transpose", "--dtypes", "float32", "--seed", 1)
    soak = start(*flags, "--max-nodes", 1, "--cases", 20, "--scheduler", cluster.scheduler_address)
    assert soak.driver.wait(120) == 1, soak.output
    run = load_run(soak.out)
    assert {finding.machine for finding in run.findings} == {"odd"}
    assert {entry.machine for entry in run.summary.backends if entry.checked} == {"even", "odd"}
    assert sum(entry.checked for entry in run.summary.backends) == 20


def test_each_machine_imports_a_plugin_or_says_why_not(cluster, start, tmp_path):
    flags = ("--backend", "fused:Fused", "--cases", 10, "--scheduler", cluster.scheduler_address)
    plugin, text = tmp_path / "fused.py", (ROOT / "examples/fused/fused.py").read_text()
    plugin.write_text(f"{text}\nimport os\nassert 'TEST_MACHINE' not in os.environ, 'not here'")
    soak = start(*flags, "--plugin", plugin)
    assert soak.driver.wait(120) == 2 and "AssertionError: not here" in soak.output, soak.output
    assert "Traceback" not in soak.output
    plugin.write_text(text)
    soak = start(*flags, "--plugin", plugin, "--max-elements", 8)
    assert soak.driver.wait(120) == 0, soak.output


def test_the_processes_of_a_driver_that_is_killed_are_ended(cluster, start):
    soak = start("--backend", PLAIN, "--time", "1h", "--scheduler", cluster.scheduler_address, *CHEAP)
    soak.wait_until_started()
    hosts = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
    launched = [process for host in hosts for process in host.children(recursive=True)]
    assert launched
    soak.driver.kill()
    wait_for(lambda: not alive(launched), seconds=20)


def test_a_worker_can_retire_in_mid_run(cluster, start):
    cluster.worker_spec["spare"] = cluster.worker_spec["even"]
    cluster.scale(3)
    cluster.wait_for_workers(3)
    wait_for(lambda: "spare" in cluster.workers)  # the scheduler hears of it before the cluster does
    spare = cluster.workers["spare"].worker_address
    soak = start("--backend", PLAIN, "--time", "1h", "--scheduler", cluster.scheduler_address, *CHEAP)
    soak.wait_until_started()
    assert spare in cluster.sync(cluster.scheduler.retire_workers, [spare], close_workers=True)
    done = soak.summary()["cases"]
    wait_for(lambda: soak.summary()["cases"] > done)
    soak.driver.terminate()
    assert soak.driver.wait(10) == 130


def test_a_worker_is_lost_in_mid_run_and_every_case_counts_once(cluster, start):
    victim = psutil.Process(cluster.workers["odd"].pid)
    flags = ("--backend", PLAIN, "--cases", 4000, "--seed", 1, *CHEAP)
    soak = start(*flags, "--scheduler", cluster.scheduler_address)
    soak.wait_until_started()
    time.sleep(0.6)
    orphans = victim.children(recursive=True)
    assert orphans and soak.summary()["state"] == "running"
    victim.kill()
    assert soak.driver.wait(120) == 0, soak.output
    summary = soak.summary()
    assert (summary["cases"], summary["backends"][0]["coverage"]) == (4000, coverage_of(1, 4000))
    assert not alive(orphans)


@pytest.mark.parametrize("scheme", ["tcp", "nonsense"])
def test_an_address_with_no_scheduler_is_bad_usage(start, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        soak = start("--backend", PLAIN, "--scheduler", f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")
        assert soak.driver.wait(60) == 2
    assert "cannot reach a Dask scheduler" in soak.output
    assert "Traceback" not in soak.output


@pytest.mark.parametrize("loss", ["signal", "scheduler"])  # the cluster is of no use after the second
def test_a_soak_on_a_cluster_saves_before_it_ends(cluster, start, loss):
    soak = start("--backend", PLAIN, "--time", "1h", "--scheduler", cluster.scheduler_address, *CHEAP)
    soak.wait_until_started()
    if loss == "signal":
        soak.driver.terminate()
        assert soak.driver.wait(10) == 130
    else:
        cluster.sync(cluster.scheduler.close)
        assert soak.driver.wait(60) == 2
        assert "lost the Dask scheduler" in soak.output
    assert "Traceback" not in soak.output, soak.output
    assert soak.summary()["state"] == "interrupted"
