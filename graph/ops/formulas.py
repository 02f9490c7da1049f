"""Turns a node whose op is a formula into nodes of other ops."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..errors import InvalidCase, unknown
from ..tensor import DType, Shape, Tensor, TensorType, round_to
from .node import OPS, Node
from .signature import InvalidDefinition


def _operator(op: str, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda x, other: x.composer.emit(op, *((other, x) if swapped else (x, other)))


class Value:
    """An operand of a formula, or one of its results so far."""

    def __init__(self, composer: "Composer", name: str, kind: TensorType) -> None:
        self.composer, self.name, self.type = composer, name, kind
        self.shape: Shape = kind.shape

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")

    def __neg__(self) -> "Value":
        return self.composer.emit("mul", self, -1)

    def __bool__(self) -> bool:
        raise InvalidDefinition("a formula cannot branch on a tensor's values; use f.select")


class Step(NamedTuple):
    node: Node
    types: list[TensorType]
    result: TensorType
    number: float | None = None  # of a constant, before it was rounded to its dtype


class Composer:
    """The `f` of a formula. It has a method for each op, which takes values or Python numbers."""

    def __init__(self, owner: str, dtype: DType, taken: set[str]) -> None:
        self.steps: list[Step] = []
        self._owner, self._dtype, self._taken = owner, dtype, taken

    def __getattr__(self, op: str) -> Callable[..., Value]:
        if op not in OPS:
            raise InvalidDefinition(f"its formula uses an {unknown('op', op, OPS)}")
        return partial(self.emit, op)

    def emit(self, op: str, /, *operands: Value | float, **attributes: Any) -> Value:
        slots = zip(OPS[op].signature.slots(len(operands)), operands, strict=False)
        dtypes = [x.type.dtype for declared, x in slots if declared.dtype == "T" and isinstance(x, Value)]
        values = [self._value(x, dtypes[0] if dtypes else self._dtype) for x in operands]
        name = f"{self._owner}/{op}"
        while name in self._taken:
            name += str(len(self.steps))
        self._taken.add(name)
        types = [x.type for x in values]
        try:
            node = OPS[op](name=name, op=op, inputs=tuple([x.name for x in values]), **attributes)
            node, result = node.resolve(*types)
        except (InvalidCase, TypeError) as error:
            raise InvalidCase(f"{op} in its formula: {error}") from None
        self.steps += steps_of(node, types, self._taken) if node.is_formula else [Step(node, types, result)]
        return Value(self, name, result)

    def _value(self, x: Value | float, dtype: DType) -> Value:
        if isinstance(x, Value):
            return x
        if not isinstance(x, int | float):
            raise InvalidDefinition(f"its formula has {x!r} for an operand, and not a value or a number")
        constant = self.emit("constant", value=Tensor.of(round_to(x, dtype), dtype))
        self.steps[-1] = self.steps[-1]._replace(number=x)
        return constant


def steps_of(node: Node, types: Sequence[TensorType], taken: set[str]) -> list[Step]:
    """Nodes that are not formulas. The last has the node's name, and the others' names are added to `taken`.

    On codes, the formula works in float32, between one `dequantize` of each operand and one `quantize`.
    """
    x, result = types[node.signature.main], node.result_type(*types)
    f = Composer(node.name, "float32" if x.quant else x.dtype, taken)
    values = [Value(f, name, kind) for name, kind in zip(node.inputs, types, strict=True)]
    y = node.formula(f, *[f.dequantize(v) if v.type.quant and not node.on_codes else v for v in values])
    if not isinstance(y, Value):
        raise InvalidDefinition(f"the formula of {node.op} must return a value, not {y!r}")
    if result.quant and not y.type.quant:
        y = f.quantize(y, dtype=result.dtype, quant=result.quant)
    if y.type != result:
        given, declared = (f"{kind.dtype}{list(kind.shape)}" for kind in (y.type, result))
        raise InvalidDefinition(f"the formula of {node.op} gives {given}, but its signature says {declared}")
    if not f.steps or f.steps[-1].node.name != y.name:
        f.reshape(y, shape=y.shape)
    *steps, last = f.steps
    return [*steps, last._replace(node=last.node.replace(name=node.name, related=node.related))]
