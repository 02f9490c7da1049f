"""Configure, then run: windows, layout labels, poison and the kernel cache."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graphparity.backends.cpu import compiler, kernels
from graphparity.backends.cpu.backend import CpuBackend
from graphparity.backends.cpu.operators import configure, tensors_of
from graphparity.backends.cpu.scheduler import partial_windows, split
from graphparity.backends.cpu.step import Step, pack_window
from graphparity.backends.cpu.tensor import address_of
from graphparity.backends.storage import POISON
from graphparity.graph import ops
from graphparity.graph.case import Case, Hints
from graphparity.graph.errors import UsageError
from graphparity.graph.tensor import Tensor
from graphparity.graph.windows import Window

X = Tensor(np.random.default_rng(0).random((2, 19, 18, 35), np.float32))
POOL = ops.Pool(name="y", inputs=("x",), kind="avg", layout="NHWC", size=(3, 2), padding=((1, 1), (1, 0)))
WEIGHTS = {"full": (20, 1, 2, 35), "depthwise": (35, 2, 2, 1), "row": (19, 1, 35)}


def case_of(node, **hints):
    inputs = {"x": X} | {name: Tensor(np.ones(shape, np.float32)) for name, shape in WEIGHTS.items()}
    return Case.of(inputs, [node], [node.name], Hints(**hints))


@pytest.mark.parametrize(
    "node",
    [
        POOL,
        POOL.replace(layout="NCHW", stride=(2, 2)),
        ops.Pool(name="y", inputs=("x",), kind="max", layout="NCHW", size=(18, 35)),
        ops.MaxPoolIndices(name="y", inputs=("x",), layout="NHWC", size=(2, 2)),
        ops.Arithmetic(name="y", inputs=("x", "row"), op="add"),
        ops.Transpose(name="y", inputs=("x",), perm=(0, 3, 2, 1)),
        ops.Conv2d(name="y", inputs=("x", "full"), layout="NHWC"),
        ops.Conv2d(name="y", inputs=("x", "depthwise"), layout="NHWC", groups=35),
    ],
)
def test_a_part_of_the_window_writes_its_own_elements_and_no_others(node):
    case = case_of(node)
    (node,) = case.graph.nodes
    result, *sources = tensors_of(node, [case.values[name] for name in node.inputs], case.graph.types)
    *preparation, last = configure(node, result, *sources)
    CpuBackend().scheduler.run([*preparation, last])
    whole, window = result.take(), Window.over(last.extents)
    for dimension, extent in enumerate(last.extents):
        writes, parts = np.zeros(whole.shape, int), min(3, extent)
        for part in [window.split(dimension, index, parts) for index in range(parts)]:
            array = result.allocate(poison=True)
            last.run([pack_window(part)])
            written = array != array.dtype.type(POISON[result.dtype])
            assert written.sum() == part.iterations
            assert (array[written] == whole[written]).all()
            writes += written
        assert (writes == 1).all()


def test_window_parts_splits(monkeypatch):
    runs = []
    monkeypatch.setattr(Step, "run", lambda step, windows: runs.append(len(set(windows))))
    CpuBackend().run(case_of(POOL, window_parts=5))
    assert runs == [5]


def test_parts_that_divide_no_dimension_start_and_end_within_rows():
    boxes = [((0, 5), (0, 1)), ((0, 3), (1, 2)), ((3, 5), (1, 2)), ((0, 5), (2, 3))]
    assert partial_windows((5, 3), 2) == [pack_window(Window.of((*x, 1), (*y, 1))) for x, y in boxes]


def test_an_odd_number_of_rows_is_shared_out_whole():
    halves = [Window.of((0, 577, 1), (*rows, 1)) for rows in [(0, 7), (7, 13)]]
    assert split((577, 13), 2) == [pack_window(half) for half in halves]


def test_a_small_window_has_no_empty_parts():
    assert split((3, 2), 7) == [pack_window(Window.of((x, x + 1, 1), (0, 2, 1))) for x in range(3)]


@pytest.mark.parametrize(("mixed", "label"), [(False, "NHWC"), (True, "NCHW")])
def test_mixed_layout_flips_both_labels_before_the_run(monkeypatch, mixed, label):
    seen = []
    monkeypatch.setattr(Step, "run", lambda step, _: seen.extend(o.tensor.layout for o in step.operands))
    CpuBackend().run(case_of(POOL, mixed_layout=mixed))
    assert seen == [label, label]


def test_what_no_kernel_wrote_is_poison(monkeypatch):
    monkeypatch.setattr(Step, "run", lambda *_: None)
    assert (CpuBackend().run(case_of(POOL))[0] == np.float32(POISON["float32"])).all()


def test_the_address_of_a_view():
    view = X.array[1, ::-1, 3:]
    assert address_of(view) == view.ctypes.data


def test_zero_threads_are_refused():
    with pytest.raises(UsageError, match="at least one thread"):
        CpuBackend(threads=0)


@pytest.mark.parametrize("name", ["pool_rows.avg.float32x32", "sweep.arithmetic.float32x32"])
def test_kernels_add_whole_vectors(name):
    instruction = r"addps" if platform.machine() == "x86_64" else r"fadd(\.4s|\s+v\d+\.4s|\s+z\d+\.s)"
    assert re.search(instruction, kernels.assembly(kernels.kernels()[name]))


def test_an_unknown_kernel_lists_the_valid_ones(capsys):
    with pytest.raises(SystemExit, match="2"):
        kernels.main(["nothing"])
    assert "matmul.float32x16" in capsys.readouterr().err


RESHAPE = """
from graphparity.backends.cpu.backend import CpuBackend
from graphparity.graph import case, ops, tensor
node = ops.Reshape(name="y", inputs=("x",), shape=(2, 1))
print(CpuBackend().run(case.Case.of({"x": tensor.Tensor.of([1, 2])}, [node], ["y"]))[0].tolist())
"""


def reshape_with_cache(folder):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "NUMBA_DEBUG_CACHE": "1"}
    output = subprocess.check_output([sys.executable, "-c", RESHAPE], env=environment, text=True)
    assert output.endswith("[[1.0], [2.0]]\n")
    return output


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux")
def test_only_the_kernel_in_use_is_compiled_and_only_once(tmp_path):
    assert "data saved" in reshape_with_cache(tmp_path)
    assert [path.name for path in tmp_path.glob("graphparity/kernels/*/*")] == ["sweep.copy.int32x32"]
    again = reshape_with_cache(tmp_path)
    assert "data loaded" in again
    assert "data saved" not in again

    for entry in tmp_path.rglob("*.nbc"):
        entry.write_bytes(entry.read_bytes()[:100])
    reshape_with_cache(tmp_path)
    assert not list(tmp_path.rglob("*.nbc")), (
        "a damaged entry must go, so that the next run can store a new one"
    )


def test_kernels_run_without_a_usable_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "data saved" not in reshape_with_cache(tmp_path / "file")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems run on processors that convert float16")
def test_float16_on_the_plainest_processor(tmp_path):
    script = """
from graphparity.backends.cpu.backend import CpuBackend
from graphparity.graph import case, ops, tensor
node = ops.Pool(name="y", inputs=("x",), kind="avg", layout="NCW", size=(32,))
x = tensor.Tensor.of([[range(32)]], "float16")
print(CpuBackend().run(case.Case.of({"x": x}, [node], ["y"]))[0].item())
"""
    plain = {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ | plain) == b"15.5\n"


def test_a_changed_helper_moves_the_cache(tmp_path, monkeypatch):
    copy = shutil.copytree(Path(compiler.__file__).parent, tmp_path / "cpu")
    monkeypatch.setattr(compiler, "__file__", str(copy / "compiler.py"))
    before = compiler.cache_folder.__wrapped__()
    (copy / "simd/values.py").write_text("# changed")
    assert compiler.cache_folder.__wrapped__() != before
