"""The Arm NN runner. It hands each case's statements to a worker in PyArmNN's interpreter."""

import os
import pickle
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from ...graph.case import Case
from ...graph.tensor import Array
from ..base import Backend, Unsupported
from ..blame import WRONG_CALLS, adapter_error, owning_up
from ..registry import BUILT_IN
from . import worker
from .layers import ArmNN

PYTHON_VARIABLE, SYSTEM_PYTHON = "GRAPHPARITY_ARMNN_PYTHON", "/usr/bin/python3"


class ArmNNError(Exception):
    """What the worker raised."""


class ArmNNBackend(Backend):
    name = "armnn"
    allow = ("nan_in_minmax",)
    hints = ()

    def __init__(self) -> None:
        self.ops, dtypes = ArmNN.claims()
        self.dtypes = [*dtypes, "bool"]  # only as a comparison's result
        python = os.environ.get(PYTHON_VARIABLE) or SYSTEM_PYTHON
        try:
            command = [*shlex.split(python), worker.__file__]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            setup = ["from math import inf, nan", "import platform", "import numpy as np", *ArmNN.setup]
            facts = self._ask(setup, f"[{ArmNN.version}, platform.machine()]", {})
        except (ArmNNError, EOFError, OSError, ValueError) as error:
            sys.exit(
                f"armnn needs PyArmNN in {python} ({error}); to install: {BUILT_IN['armnn'].install}, "
                f"or name another interpreter in {PYTHON_VARIABLE}"
            )
        self.version, self.machine = map(str, facts)

    def run(self, case: Case) -> Sequence[Array]:
        with owning_up():
            source = ArmNN(case)
            lines = source.statements()
            self.composed = source.composed(case.graph)
        arrays = source.arrays | {source.names[name]: array for name, array in case.values.items()}
        try:
            return self._ask(lines, source.listed(case.graph.outputs), arrays)
        except ArmNNError as error:
            if "not supported on any preferred backend" in str(error):  # how Arm NN declines a layer
                raise Unsupported(" ".join(str(error).split())) from None
            if str(error).startswith(tuple(kind.__name__ for kind in WRONG_CALLS)):  # Arm NN itself is C++
                raise adapter_error(str(error)) from None
            raise
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            # The worker's crash is the backend's, so die as it did.
            if (status := self.process.wait()) < 0:
                signal.raise_signal(-status)
            os._exit(status or 1)

    def _ask(self, statements: list[str], expression: str, arrays: Mapping[str, Array]) -> list[Array]:
        assert self.process.stdin and self.process.stdout
        packed = {name: worker.pack(array) for name, array in arrays.items()}
        pickle.dump(("\n".join(statements), expression, packed), self.process.stdin)
        self.process.stdin.flush()
        error, results = pickle.load(self.process.stdout)
        if error:
            raise ArmNNError(error)
        return [worker.unpack(*result) for result in results]
