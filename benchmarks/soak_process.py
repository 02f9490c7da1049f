"""A soak as a child process, and the processes below it."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

T = TypeVar("T")

_MODULES = {"worker": "graphparity.harness.campaign", "runner": "graphparity.backends"}


class SoakProcess:
    """Leaving its `with` block kills it."""

    def __init__(self, out: Path, *flags: object, prefix: Sequence[str] = ()) -> None:
        """`prefix` is a command to run it under, such as taskset."""
        self.out, self.log = out, out.with_name(f"{out.name}.log")
        path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        with self.log.open("w") as log:
            self.driver = psutil.Popen(
                [*prefix, sys.executable, "-m", "graphparity", "soak", "--out", out, *map(str, flags)],
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=out.parent,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(psutil.NoSuchProcess):
            self.driver.kill()
        self.driver.wait()

    @property
    def output(self) -> str:
        return self.log.read_text()

    @property
    def reported(self) -> set[str]:
        """The findings that it has printed."""
        return set(re.findall(r"^(?:NEW|known) +([0-9a-f]{8}) ", self.output, re.MULTILINE))

    def summary(self) -> dict[str, Any]:
        return dict(json.loads((self.out / "summary.json").read_text()))

    def wait_until_started(self) -> None:
        def started() -> bool:
            ended = self.driver.poll() is not None
            if "backends:" not in self.output and ended:
                raise RuntimeError(f"the soak did not start:\n{self.output}")
            return "backends:" in self.output

        wait_for(started, seconds=300)

    def family(self) -> list[psutil.Process]:
        """The driver, and every process below it."""
        with suppress(psutil.NoSuchProcess):
            return [self.driver, *self.driver.children(recursive=True)]
        return []

    def members(self, role: str) -> list[psutil.Process]:
        """Those of its processes that are a "driver", a "worker" or a "runner"."""
        if role == "driver":
            return [self.driver]
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found += [process] * (_MODULES[role] in process.cmdline())
        return found


def alive(processes: Sequence[psutil.Process]) -> list[psutil.Process]:
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def wait_for(condition: Callable[[], T], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)
    return result
