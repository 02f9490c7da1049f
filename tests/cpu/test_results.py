"""`cpu` gives accepted results, whatever the hints."""

import ctypes
import itertools
import mmap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from graphparity.backends.cpu.backend import CpuBackend
from graphparity.backends.cpu.operators import convolution
from graphparity.backends.cpu.support import support
from graphparity.backends.serve import run_guarded
from graphparity.graph import ops
from graphparity.graph.case import MEMORIES, Case
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import NUMPY_DTYPE, Quant, Tensor
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

CPU = CpuBackend()
RNG = np.random.default_rng(0)


def generated(count, **space):
    generator = Generator(Space(**space))
    return (generator.case(7, index) for index in range(count))


def single(node, *tensors):
    inputs = dict(zip("abc", tensors, strict=False))
    return Case.of(inputs, [node.replace(inputs=tuple(inputs))], [node.name])


def result(node, *tensors):
    return run_guarded(CPU, single(node, *tensors))[0]


def assert_accepted(case, outputs):
    with np.errstate(all="ignore"):
        ranges = evaluate(case)
        for name, output in zip(case.graph.outputs, outputs, strict=True):
            kind = case.graph.types[name]
            assert (output.shape, output.dtype) == (kind.shape, NUMPY_DTYPE[kind.dtype]), case
            assert ranges[name].accepts(output).all(), case


def test_generated_cases():
    for case in generated(2000):
        assert_accepted(case, run_guarded(CPU, case))


@pytest.mark.parametrize("memory", MEMORIES)
def test_every_hint_at_once(memory):
    for index, case in enumerate(generated(250)):
        storage = dict.fromkeys(case.values, memory)
        case = case.with_hints(mixed_layout=True, window_parts=2 + index % 6, memory=storage)
        assert_accepted(case, run_guarded(CPU, case))


def test_reversed_and_broadcast_arrays_are_read_in_place():
    for index, case in enumerate(generated(200)):
        views = {
            name: np.flip(x.copy()) if index % 2 else np.broadcast_to(x[..., :1], x.shape)
            for name, x in case.values.items()
            if x.ndim
        }
        case = Case(case.graph, {**case.values, **views})
        assert_accepted(case, CPU.run(case))


def beside_a_forbidden_page(array, at_end):
    """A copy that touches memory which cannot be read, so that a read past it ends the test run."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    page, start = (room, room - array.nbytes) if at_end else (0, mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + page), mmap.PAGESIZE, 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, start)
    copy[...] = array
    return copy


@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_outside_an_input_is_read(at_end):
    for case in generated(400, max_nodes=2):
        values = {name: beside_a_forbidden_page(x, at_end) for name, x in case.values.items()}
        assert_accepted(case, CPU.run(Case(case.graph, values, case.hints)))


def test_threads_give_the_same_bits():
    x = Tensor(RNG.standard_normal((2, 40, 41, 37), np.float32))
    for node in (
        ops.Pool(name="y", kind="avg", layout="NHWC", size=(3, 3)),
        ops.Transpose(name="y", perm=(0, 3, 1, 2)),
    ):
        case = single(node, x).with_hints(window_parts=5)
        assert CpuBackend(threads=2).run(case)[0].tobytes() == CPU.run(case)[0].tobytes()


def test_callers_on_many_threads_share_the_helpers():
    """Short jobs in a row, so that a helper is often between two of them."""
    x, scale = Tensor(RNG.standard_normal((257, 259), np.float32)), Tensor.of(3)
    case = single(ops.Arithmetic(name="y", op="mul"), x, scale)

    def is_right(index):
        return (
            CpuBackend(threads=3).run(case.with_hints(window_parts=1 + index % 7))[0] == x.array * 3
        ).all()

    with ThreadPoolExecutor(2) as callers:
        assert all(callers.map(is_right, range(300)))


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_transposes_of_every_size_near_a_tile_or_a_block(dtype):
    sizes = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 129, 257]
    for shape in itertools.product(sizes, repeat=2):
        x = Tensor.of(RNG.integers(0, 200, shape), dtype, Quant(1, 0) if dtype == "uint8" else None)
        np.testing.assert_array_equal(result(ops.Transpose(name="y", perm=(1, 0)), x), x.array.T)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_value_has_its_rank_in_a_maximum(dtype):
    every = np.arange(2**16, dtype=np.uint16).view(NUMPY_DTYPE[dtype])
    pool = ops.Pool(name="y", kind="max", layout="NWC", size=(2,))
    for other in (np.roll(every, 1), RNG.permutation(every), np.full_like(every, np.inf)):
        with np.errstate(all="ignore"):
            expected = np.maximum(every.astype(np.float32), other.astype(np.float32))
            actual = result(pool, Tensor(np.array([[every, other]]))).astype(np.float32)
        np.testing.assert_array_equal(actual.ravel(), expected)


@pytest.mark.parametrize("elements", [1, 100, 1000])
def test_convolution_in_strips(monkeypatch, elements):
    monkeypatch.setattr(convolution, "STRIP_ELEMENTS", elements)
    for case in generated(30, ops=("conv2d",), dtypes=("float32",), max_nodes=1, max_elements=512):
        assert_accepted(case, run_guarded(CPU, case))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_value_rounds_to_nearest(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(NUMPY_DTYPE[dtype])
    factor = Tensor.of(1.5, dtype)
    with np.errstate(all="ignore"):
        expected = (x.astype(np.float32) * 1.5).astype(x.dtype).astype(np.float32)
        actual = result(ops.Arithmetic(name="y", op="mul"), Tensor(x), factor).astype(np.float32)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("dtype", "least"), [("uint8", 0), ("int8", -128)])
def test_codes_are_nearest_and_saturate(dtype, least):
    x = Tensor.of([-np.inf, -1e30, -1.6, -1.2, 0.24, 0.26, 125.7, 126.2, 1e30, np.inf])
    node = ops.Quantize(name="y", dtype=dtype, quant=Quant(0.5, least + 3))
    assert (result(node, x).astype(int) - least).tolist() == [0, 0, 0, 1, 3, 4, 254, 255, 255, 255]


def test_codes_compare_as_exact_real_values():
    """Three times this scale is not the other scale, but rounds to it in float32."""
    third = Tensor.of([3], "uint8", Quant(1 / 3, 0))
    assert result(ops.Comparison(name="y", op="greater"), third, Tensor.of([1], "uint8", Quant(1, 0))).all()


@pytest.mark.parametrize("width", [3, 9, 40])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_nan_wins_a_maximum_wherever_it_is(dtype, width):
    for position in range(2 * width):
        x = np.full((1, 1, 2, width), np.inf)
        x.flat[position] = np.nan
        x, window = Tensor.of(x, dtype), {"name": "y", "layout": "NCHW"}
        assert np.isnan(result(ops.Pool(kind="max", size=(2, width), **window), x)).all()
        pairs = np.isnan(result(ops.Pool(kind="max", size=(2, 2), **window), x)).ravel()
        assert pairs.tolist() == [0 <= position % width - start <= 1 for start in range(width - 1)]
        assert result(ops.MaxPoolIndices(size=(2, width), **window), x).item() == position


def test_support():
    assert support("pool", "int8") == "native"
    assert support("pool", "bool") == support("no_such_op", "float32") == "unsupported"


def test_softmax_is_accepted_from_a_tie_down_to_underflow():
    gaps = np.linspace(0, -110, 4001)
    case = single(ops.Softmax(name="y", axis=1), Tensor.of(np.stack([gaps, 0 * gaps], 1)))
    assert_accepted(case, run_guarded(CPU, case))
