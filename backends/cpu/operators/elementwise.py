"""Ops that work element by element. One kernel serves a whole family of ops, so few are compiled."""

from collections.abc import Callable
from functools import partial

from ....graph import ops
from ....graph.tensor import FLOATS, DType
from ..simd.control import by_lane, switch
from ..simd.values import Value
from ..simd.views import Codec
from ..step import Operand, Step
from ..tensor import Tensor
from .codecs import AS_FLOAT32, AS_FLOAT64, BITS
from .sweep import copy, dimensions, planes, sweep

_ARITHMETIC: dict[str, Callable[[Value, Value], Value]] = {
    "add": Value.__add__,
    "sub": Value.__sub__,
    "mul": Value.__mul__,
    "div": Value.__truediv__,
    "maximum": Value.maximum,
    "minimum": Value.minimum,
    "squared_difference": lambda a, b: (a - b) * (a - b),
    "prelu": lambda x, alpha: (x >= 0).where(x, alpha * x),
    "pow": partial(by_lane, lambda a, b: a.math("pow", b)),
}
_RELATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "equal": Value.equals,
    "not_equal": Value.differs,
    "less": Value.__lt__,
    "less_equal": Value.__le__,
    "greater": Value.__gt__,
    "greater_equal": Value.__ge__,
}


def calculate(op: Value, a: Value, b: Value) -> Value:
    return switch(op, [partial(function, a, b) for function in _ARITHMETIC.values()])


def compare(op: Value, a: Value, b: Value) -> Value:
    def truth(relation: Callable[[Value, Value], Value]) -> Value:
        return relation(a, b).to("int8")

    return switch(op, [partial(truth, relation) for relation in _RELATIONS.values()]) & 1


def pick(_: Value, a: Value, b: Value, condition: Value) -> Value:
    return condition.differs(0).where(a, b)


def _step(body: Callable[..., Value], op: int, tensors: list[Tensor], codecs: list[Codec]) -> Step:
    shape = tensors[0].shape
    extents, outer, strides = planes(dimensions(shape, *[t.broadcast_strides(len(shape)) for t in tensors]))
    operands = [
        Operand(t, codec, s, 0, t.quant) for t, codec, s in zip(tensors, codecs, strides, strict=True)
    ]
    return Step(sweep, extents, operands, (outer, (op,)), body)


def _exact_codec(dtype: DType) -> Codec:
    return (AS_FLOAT32 if dtype in FLOATS else AS_FLOAT64)[dtype]


def _calculation(op: str, *tensors: Tensor) -> Step:
    dtype = tensors[0].dtype
    return _step(
        calculate,
        [*_ARITHMETIC].index(op),
        [*tensors],
        [AS_FLOAT64[dtype] if dtype == "int32" else AS_FLOAT32[dtype]] * 3,
    )


def arithmetic(node: ops.Arithmetic, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    return [_calculation(node.op, result, a, b)]


def logical(node: ops.Logical, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    return [_calculation("minimum" if node.op == "logical_and" else "maximum", result, a, b)]


def clamp(node: ops.Clamp, result: Tensor, x: Tensor) -> list[Step]:
    low, high = (Tensor.scalar(bound, x.dtype) for bound in node.bounds)
    return [_calculation("maximum", result, x, low), _calculation("minimum", result, result, high)]


def comparison(node: ops.Comparison, result: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    codec = _exact_codec(a.dtype)
    codecs = [Codec("int8", "int8", codec.lanes), codec, codec]
    return [_step(compare, [*_RELATIONS].index(node.op), [result, a, b], codecs)]


def select(node: ops.Select, result: Tensor, condition: Tensor, a: Tensor, b: Tensor) -> list[Step]:
    bits = BITS[a.dtype]
    return [_step(pick, 0, [result, a, b, condition], [bits, bits, bits, Codec("int8", "int8", bits.lanes)])]


def convert(node: ops.Node, result: Tensor, x: Tensor) -> list[Step]:
    """Quantize and dequantize are copies, with a conversion on the way in or out."""
    codecs = AS_FLOAT64 if x.quant and result.quant else AS_FLOAT32
    return [_step(copy, 0, [result, x], [codecs[result.dtype], codecs[x.dtype]])]
