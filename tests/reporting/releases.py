"""Releases of one small library, as backends. They need `tests/` on the runner's PYTHONPATH."""

import os
from pathlib import Path
from typing import ClassVar

import numpy as np

from graphparity import Backend, Unsupported


class Sound(Backend):
    name, version = "mine", "3.0"
    ops = ("maximum", "add", "reshape")
    dtypes = ("float32",)
    wrong: ClassVar = {}

    def __init__(self):
        if log := os.environ.get("RUNNER_LOG"):
            with Path(log).open("a") as file:
                print(type(self).__name__, file=file)

    def run_node(self, node, operands, case):
        if node.op == "reshape":
            return operands[0].reshape(node.shape)
        return (self.wrong.get(node.op) or getattr(np, node.op))(*operands)


class WrongMaximum(Sound):
    version, wrong = "1.0", {"maximum": np.fmax}


class WrongAdd(Sound):
    version, wrong = "2.0", {"add": np.subtract}


class WrongBoth(Sound):
    version, wrong = "2.5", WrongMaximum.wrong | WrongAdd.wrong


class OtherwiseWrongMaximum(Sound):
    """Where the earlier release lost a NaN, this one gives 77."""

    version, wrong = (
        "1.1",
        {"maximum": lambda x, y: np.where(np.isnan(x) | np.isnan(y), np.float32(77), np.fmax(x, y))},
    )


class RaisingMaximum(Sound):
    version, wrong = "1.2", {"maximum": lambda x, y: 1 / 0}


class WithoutMaximum(Sound):
    def run_node(self, node, operands, case):
        if node.op == "maximum":
            raise Unsupported("no more")
        return super().run_node(node, operands, case)


class Refusing(Sound):
    def run(self, case):
        raise Unsupported("not today")
