"""For each ONNX op that can be expressed, how."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce

import numpy as np

from ..ops import OPS, Arithmetic, Comparison, Dequantize, Logical, Pool, Prelu
from ..tensor import FLOATS, Quant
from .rules_windows import conv, global_pool, pool, reduce_mean
from .translation import Inexpressible, Step


def _broadcasting(op: str, step: Step) -> str:
    first, *others = operands = step.operands()
    if "axis" in step.attributes:
        raise Inexpressible("broadcasting along an axis, from before opset 7")
    quants = {step.types[x].quant for x in operands}
    if op in ("add", "sub", "mul", "div", "pow") and step.types[first].quant:
        raise Inexpressible("8-bit arithmetic that wraps")
    if len(quants) > 1:
        raise Inexpressible("it compares codes of different scales")
    return reduce(partial(step.emit, op), others, first) if others else _reshape(step)


def _reshape(step: Step) -> str:
    return step.reshape(step.operand(0), step.result_type().shape)


def _expand(step: Step) -> str:
    return step.emit("broadcast_to", step.operand(0), shape=step.result_type().shape)


def _transpose(step: Step) -> str:
    x = step.operand(0)
    return step.emit("transpose", x, perm=tuple(step.attributes.get("perm", range(step.types[x].rank)[::-1])))


def _pad(step: Step) -> str:
    x = step.operand(0)
    if (mode := step.attributes.get("mode", b"constant")) != b"constant":
        raise Inexpressible(f"padding mode {mode.decode(errors='replace')}")
    rank = step.types[x].rank
    pads, axes = step.parameter(1, "pads", ()), step.parameter(3, "axes", range(rank))
    padding = [(0, 0)] * rank
    for place, axis in enumerate(axes):
        padding[axis] = int(pads[place]), int(pads[place + len(axes)])
    return step.emit("pad", x, padding=tuple(padding), value=np.asarray(step.parameter(2, "value", 0)).item())


def _relu(step: Step) -> str:
    x = step.operand(0)
    if step.types[x].dtype in FLOATS:
        return step.emit("clamp", x, min=0)
    return step.emit("maximum", x, step.constant(0, like=x))


def _leaky_relu(step: Step) -> str:
    x = step.operand(0)
    return step.emit("prelu", x, step.constant(step.attributes.get("alpha", 0.01), like=x))


def _clip(step: Step) -> str:
    x = step.operand(0)
    if step.types[x].dtype in FLOATS and all(step.known(i) is not None for i in (1, 2) if step.has(i)):
        low = np.asarray(step.parameter(1, "min", -math.inf)).item()
        high = np.asarray(step.parameter(2, "max", math.inf)).item()
        if low <= high:
            return step.emit(
                "clamp", x, min=None if low == -math.inf else low, max=None if high == math.inf else high
            )
    y = x
    for slot, op, attribute in ((1, "maximum", "min"), (2, "minimum", "max")):
        if step.has(slot) and step.known(slot) is None:
            y = step.emit(op, y, step.operand(slot))
        elif (bound := step.parameter(slot, attribute)) is not None:
            y = step.emit(op, y, step.constant(bound, like=x))
    return _reshape(step) if y == x else y


def _not(step: Step) -> str:
    x = step.operand(0)
    return step.emit("equal", x, step.constant(False, like=x))


def _quant(step: Step) -> Quant:
    scale, zero_point = (np.asarray(step.parameter(*place, 0)) for place in ((1, "scale"), (2, "zero point")))
    if scale.size > 1 or zero_point.size > 1:
        raise Inexpressible("a scale for each channel or block")
    return Quant(scale.item(), int(zero_point.item()))


def _quantize(step: Step) -> str:
    """DequantizeLinear, an op and QuantizeLinear in a row are how ONNX spells a quantized op."""
    x, dtype, quant = step.operand(0), step.result_type().dtype, _quant(step)
    nodes = step.translation.nodes
    if isinstance(inner := nodes.get(x), Arithmetic | Pool):
        codes = [node.inputs[0] for name in inner.inputs if isinstance(node := nodes.get(name), Dequantize)]
        if [step.types[name].dtype for name in codes] == [dtype] * len(inner.inputs):
            return step.emit(inner.op, *codes, **inner.attributes() | {"out_quant": quant})
    return step.emit("quantize", x, dtype=dtype, quant=quant)


def _dequantize(step: Step) -> str:
    x, quant = step.operand(0), _quant(step)
    if step.result_type().dtype != "float32" or not step.types[x].quant:
        raise Inexpressible("it does not go from 8 bits to float32")
    return step.emit("dequantize", x if step.types[x].quant == quant else step.relabelled(x, quant))


Rule = Callable[[Step], str | list[str]]

_WRITTEN_OUT: dict[str, Rule] = {
    **{
        form.op_type: partial(_broadcasting, op)
        for definition in (Arithmetic, Prelu, Comparison, Logical)
        for op in definition.ops
        if (form := definition.direct_form(op))
    },
    "Sum": partial(_broadcasting, "add"),
    "Xor": partial(_broadcasting, "not_equal"),
    "Not": _not,
    "Relu": _relu,
    "LeakyRelu": _leaky_relu,
    "Clip": _clip,
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"), _reshape),
    "Transpose": _transpose,
    "Expand": _expand,
    "Pad": _pad,
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "MaxPool": partial(pool, "max"),
    "AveragePool": partial(pool, "avg"),
    "LpPool": partial(pool, "l2"),
    "GlobalMaxPool": partial(global_pool, "max"),
    "GlobalAveragePool": partial(global_pool, "avg"),
    "GlobalLpPool": partial(global_pool, "l2"),
    "ReduceMean": reduce_mean,
    "Conv": conv,
}


class _Rules(Mapping[str, Rule]):
    """Those written out above, and one for the direct form of each op that is registered now."""

    def _all(self) -> dict[str, Rule]:
        forms = ((op, definition, definition.direct_form(op)) for op, definition in OPS.items())
        direct = {form.op_type: partial(cls.from_onnx, op, form) for op, cls, form in forms if form}
        return direct | _WRITTEN_OUT

    def __getitem__(self, op_type: str) -> Rule:
        return _WRITTEN_OUT.get(op_type) or self._all()[op_type]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())


RULES = _Rules()
