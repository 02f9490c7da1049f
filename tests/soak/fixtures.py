"""Small backends, a pass and flags for the soak tests."""

import os
import platform
import signal
import time
from pathlib import Path

import numpy as np

from graphparity.backends.base import Backend

PLAIN, FAULTY = "soak.fixtures:Plain", "soak.fixtures:Faulty"
SPACE = {"ops": ("clamp", "transpose"), "dtypes": ("float32",), "max_nodes": 2, "max_elements": 256}
CHEAP = ("--ops", "clamp,transpose", "--dtypes", "float32", "--max-nodes", 2, "--max-elements", 256)


class Plain(Backend):
    ops = SPACE["ops"]

    def run_node(self, node, operands, case):
        (x,) = operands
        if node.op == "transpose":
            return x.transpose(node.perm)
        return np.clip(x, -np.inf if node.min is None else node.min, np.inf if node.max is None else node.max)


class Faulty(Plain):
    """Its clamp drops NaN, and its transpose is wrong at rank 5 and above."""

    def run_node(self, node, operands, case):
        y = super().run_node(node, operands, case)
        if node.op == "clamp":
            return np.where(np.isnan(y), np.float32(0), y)
        return np.full_like(y, 7) if y.ndim >= 5 else y


class Stalling(Plain):
    """It stops answering once a file named `stall` appears, and says so in a file named `stalled`."""

    def run(self, case):
        if Path("stall").exists():
            Path("stalled").touch()
            time.sleep(600)
        return super().run(case)


class Preempted(Plain):
    """A machine that shuts down sends SIGTERM to every process, and this one is the first to get it."""

    def run(self, case):
        if not Path("preempted").exists():
            Path("preempted").touch()
            os.kill(os.getpid(), signal.SIGTERM)
        return super().run(case)

    def __init__(self):
        if Path("preempted").exists() and not Path("restarted").exists():
            Path("restarted").touch()
            time.sleep(600)


class Elsewhere(Plain):
    """Its machine is the one that its environment names. Only `odd` has a fault."""

    machine = os.environ.get("TEST_MACHINE", platform.machine())

    def run(self, case):
        return [np.full_like(x, 7) if self.machine == "odd" else x for x in super().run(case)]


def deadly_pass(graph):
    os.kill(os.getpid(), signal.SIGKILL)
