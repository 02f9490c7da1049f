"""`python -m graphparity.backends.cpu.kernels` lists the kernels, or prints the named ones' assembly."""

import sys
from collections.abc import Iterator
from fnmatch import fnmatch

import numpy as np

from ...graph import ops
from ...graph.errors import InvalidCase, unknown
from ...graph.ops.pooling import POOL_KINDS
from ...graph.tensor import DTYPES, NUMPY_DTYPE, QUANTIZED, DType, Quant, TensorType
from . import compiler
from .operators import configure, tensors_of
from .step import Step

_SHAPE = (2, 2, 8, 8)


def _sample_nodes(dtype: DType) -> Iterator[ops.Node]:
    """Nodes that between them need every kernel. Those that do not take the dtype are dropped later."""
    one, two, other_quant = ("x",), ("x", "x"), Quant(2, 0)
    yield ops.Reshape(name="y", inputs=one, shape=_SHAPE)
    yield ops.Transpose(name="y", inputs=one, perm=(0, 1, 3, 2))
    yield ops.Arithmetic(name="y", inputs=two, op="add")
    yield ops.Comparison(name="y", inputs=two, op="equal")
    yield ops.Select(name="y", inputs=("condition", *two))
    yield ops.Quantize(name="y", inputs=one, dtype="int8", quant=other_quant)
    yield ops.Dequantize(name="y", inputs=one)
    yield ops.Conv2d(name="y", inputs=two, layout="NCHW")
    yield ops.Conv2d(name="y", inputs=("x", "depthwise"), layout="NCHW", groups=2)
    yield ops.Softmax(name="y", inputs=one, axis=0)
    yield ops.MaxPoolIndices(name="y", inputs=one, layout="NCHW", size=(1, 1))
    out_quant = other_quant if dtype in QUANTIZED else None
    for kind in POOL_KINDS:
        for size in ((1, 1), _SHAPE[2:]):
            yield ops.Pool(name="y", inputs=one, kind=kind, layout="NCHW", size=size, out_quant=out_quant)


def kernels() -> dict[str, Step]:
    """Every kernel by name, with a step that uses it. None is compiled."""
    found: dict[str, Step] = {}
    for dtype in DTYPES:
        x = TensorType(dtype, _SHAPE, Quant(1, 0) if dtype in QUANTIZED else None)
        types = {"x": x, "condition": TensorType("bool", _SHAPE), "depthwise": x.with_shape((2, 1, 1, 1))}
        for sample in _sample_nodes(dtype):
            try:
                node, types["y"] = sample.resolve(*[types[name] for name in sample.inputs])
            except InvalidCase:
                continue
            arrays = [np.zeros(types[name].shape, NUMPY_DTYPE[types[name].dtype]) for name in node.inputs]
            found |= {step.name: step for step in configure(node, *tensors_of(node, arrays, types))}
    return dict(sorted(found.items()))


def assembly(step: Step) -> str:
    """The step's kernel, compiled for the processor that this runs on."""
    return compiler.assembly(step.kernel, step.argument_type)


def main(patterns: list[str]) -> None:
    every = kernels()
    if not patterns:
        print(*every, sep="\n")
    for pattern in patterns:
        names = [name for name in every if fnmatch(name, pattern)]
        if not names:
            print(unknown("kernel", pattern, every), file=sys.stderr)
            sys.exit(2)
        for name in names:
            print(f"==> {name}", assembly(every[name]), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
