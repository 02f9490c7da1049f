import os
import signal
import subprocess
import sys

import psutil
import pytest
from frameworks.conformance import one_node, plain_cases, pooling_cases, running, sample
from frameworks.scripts import outcome

from graphparity.backends import registry
from graphparity.backends.armnn.backend import PYTHON_VARIABLE, SYSTEM_PYTHON
from graphparity.backends.protocol import request_line
from graphparity.graph import ops
from graphparity.graph.case import Case


@pytest.fixture(scope="module")
def installed():
    probe = [SYSTEM_PYTHON, "-c", "import pyarmnn"]
    if PYTHON_VARIABLE in os.environ or subprocess.run(["env", *probe], capture_output=True).returncode:
        pytest.skip(f"needs Debian's Arm NN: {registry.BUILT_IN['armnn'].install}")


@pytest.fixture(scope="module")
def armnn(installed):
    with running("armnn") as runner:
        yield runner


@pytest.mark.parametrize("layout", ["NWC", "NCHW", "NHWC"])
def test_every_small_window_is_described_right(armnn, layout):
    faults = [armnn.fault(case) for case in pooling_cases(layout)]
    assert faults.count(None) > 300
    assert all(fault.startswith("unsupported") for fault in faults if fault)


@pytest.mark.parametrize("groups", [1, 3])
def test_channels_last_convolution(armnn, groups):
    operands = [sample(shape, "float32") for shape in ((1, 5, 6, 3), (6, 2, 3, 3 // groups), (6,))]
    window = {"stride": (2, 1), "dilation": (1, 2), "padding": ((1, 0), (0, 2))}
    assert not armnn.fault(one_node("conv2d", *operands, layout="NHWC", groups=groups, **window))


def test_a_concat_of_one_part_needs_no_layer(armnn):
    assert not armnn.fault(one_node("concat", sample((2, 3), "int8"), axis=1))


def test_a_reproducer_agrees_on_a_pad_that_arm_nns_optimizer_folds(armnn, tmp_path):
    def padded(value):
        nodes = [
            ops.Pad(name="p", inputs=("x",), padding=((0, 0), (1, 0), (0, 0), (0, 0)), value=value),
            ops.Conv2d(name="y", inputs=("p", "w"), layout="NHWC"),
        ]
        return Case.of(
            {"x": sample((1, 1, 1, 1), "float32"), "w": sample((1, 2, 1, 1), "float32")}, nodes, ["y"]
        )

    assert not armnn.fault(padded(0))
    assert outcome("armnn", padded(0), tmp_path, [SYSTEM_PYTHON]) == (0, "right")
    shown = (1, "WRONG") if armnn.fault(padded(1)) else (0, "right")
    assert outcome("armnn", padded(1), tmp_path, [SYSTEM_PYTHON]) == shown


def test_the_runner_dies_as_its_worker_does(installed):
    with running("armnn") as runner:
        (worker,) = psutil.Process(runner.process.pid).children()
        worker.kill()
        runner.process.communicate(request_line(plain_cases("add", "float32")[0]), timeout=60)
    assert runner.process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("python", [sys.executable, "no-such-interpreter"])
def test_a_missing_pyarmnn_gives_the_install_command(python):
    command = [sys.executable, "-P", "-m", "graphparity.backends", "armnn"]
    done = subprocess.run(command, env=os.environ | {PYTHON_VARIABLE: python}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt install python3-pyarmnn" in done.stderr.splitlines()[-1]
