import os
from types import SimpleNamespace

import psutil
import pytest

from graphparity.harness.campaign.resources import RUNNER_BYTES, WORKER_BYTES, affordable_workers

EACH = WORKER_BYTES + 3 * RUNNER_BYTES
V1, V2 = "4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/", "0::/job/step"


@pytest.mark.parametrize(
    ("membership", "files", "workers"),
    [
        (None, {}, 16),
        (V2, {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"}, 16),
        (V2, {"job/step/cpu.max": "250000 100000"}, 3),
        (V2, {"job/step/cpu.max": "800000 100000", "job/cpu.max": "200000 100000"}, 2),
        (V2, {"memory.max": 6 * EACH, "memory.stat": f"anon {EACH}\nfile {4 * EACH}"}, 5),
        (V2, {"job/memory.high": 1, "job/memory.stat": "anon 0"}, 1),
        (V1, {"cpu/job/step/cpu.cfs_quota_us": -1, "cpu/job/step/cpu.cfs_period_us": 100000}, 16),
        (V1, {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
        (V1, {"memory/job/memory.limit_in_bytes": 7 * EACH, "memory/job/memory.stat": "total_rss 9"}, 6),
    ],
)
def test_control_groups_limit_the_workers(tmp_path, monkeypatch, membership, files, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * EACH))
    paths = {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    for name, content in (paths | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert affordable_workers(3, tmp_path) == workers


def test_free_memory_limits_the_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=4 * EACH + 1))
    assert affordable_workers(3, tmp_path) == 4
