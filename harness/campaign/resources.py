"""How many workers this machine has room for."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .worker import GROWTH_ALLOWED

WORKER_BYTES = 256 << 20
RUNNER_BYTES = (512 << 20) + GROWTH_ALLOWED  # the mean of the built-in ones is below this


def affordable_workers(backends: int, root: Path = Path("/")) -> int:
    """One for each core that we may use, as far as memory goes. `root` holds proc/ and sys/."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = min([psutil.virtual_memory().available, *_memory_limits(root)])
    return max(1, min(cores, *_core_limits(root), memory // (WORKER_BYTES + backends * RUNNER_BYTES)))


def _core_limits(root: Path) -> Iterator[int]:
    for group in _groups(root, "cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # the other version's files, or "max"
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _memory_limits(root: Path) -> Iterator[int]:
    """What is left under each limit. The page cache gives way, so it does not count as used."""
    for group in _groups(root, "memory"):
        for name, used in (("max", "anon"), ("high", "anon"), ("limit_in_bytes", "total_rss")):
            with suppress(OSError, ValueError):
                limit = int((group / f"memory.{name}").read_text())
                statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield limit - int(statistics.get(used, 0))


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of our control groups, of version 1 or 2, and those above, whose limits bind too."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controllers and controller)
            yield from (mount / group for group in (own, *own.parents))
