"""Ops that work element by element."""

from collections.abc import Sequence

from ....graph import ops
from ....graph.tensor import FLOATS
from ..simd.views import Codec
from ..step import Operand, Step
from ..tensor import Tensor
from .codecs import AS_FLOAT32, AS_FLOAT64, BITS
from .formulas import FORMULAS
from .sweep import dimensions, planes, sweep


def _step(op: str, tensors: Sequence[Tensor], codecs: Sequence[Codec]) -> Step:
    shape = tensors[0].shape
    extents, outer, strides = planes(dimensions(shape, *[t.broadcast_strides(len(shape)) for t in tensors]))
    operands = [
        Operand(t, codec, s, 0, t.quant) for t, codec, s in zip(tensors, codecs, strides, strict=True)
    ]
    family, number = FORMULAS[op]
    return Step(sweep, extents, operands, (outer, (number,)), family)


def _arithmetic(op: str, *tensors: Tensor) -> Step:
    dtype = tensors[0].dtype
    return _step(op, tensors, [(AS_FLOAT64 if dtype == "int32" else AS_FLOAT32)[dtype]] * 3)


def arithmetic(node: ops.Arithmetic, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    return [_arithmetic(node.op, result, a, b)]


def logical(node: ops.Logical, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    return [_arithmetic("minimum" if node.op == "logical_and" else "maximum", result, a, b)]


def clamp(node: ops.Clamp, result: Tensor, x: Tensor) -> list[Step]:
    low, high = (Tensor.scalar(bound, x.dtype) for bound in node.bounds)
    return [_arithmetic("maximum", result, x, low), _arithmetic("minimum", result, result, high)]


def comparison(node: ops.Comparison, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    exact = (AS_FLOAT32 if a.dtype in FLOATS else AS_FLOAT64)[a.dtype]
    return [_step(node.op, (result, a, b), (BITS["bool"], exact, exact))]


def select(node: ops.Select, result: Tensor, condition: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    tensors = (result, a, b, condition)
    return [_step("select", tensors, [BITS[tensor.dtype] for tensor in tensors])]


def convert(node: ops.Node, result: Tensor, x: Tensor) -> list[Step]:
    """Quantize and dequantize are copies, with a conversion on the way in or out."""
    codecs = AS_FLOAT64 if x.quant and result.quant else AS_FLOAT32
    return [_step("copy", (result, x), (codecs[result.dtype], codecs[x.dtype]))]
