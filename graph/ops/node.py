"""What all nodes share, and what an op's definition may declare. docs/defining-ops.md explains each part."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from msgspec import Struct, structs

from ..errors import InvalidCase, UsageError, unknown
from ..tensor import QUANTIZED, DType, Shape, TensorType
from .attributes import Attribute, Choices
from .edits import Edit, Order, Picks, Variants
from .facts import SHAPES, Fact
from .signature import Labels, Signature, bound

if TYPE_CHECKING:  # both import this package, so they hand their tools to the hooks
    from ..onnx.translation import Step
    from ..onnx.writer import Writer
    from ..reference.arithmetic import Intervals


class Direct:
    """An ONNX op with the same operands and meaning. Each keyword gives ONNX's name for an attribute."""

    def __init__(self, op_type: str, /, **attributes: str) -> None:
        self.op_type, self.attributes = op_type, attributes


class Node(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One op with one result, which is known by the node's name."""

    # What a definition declares.
    signature: ClassVar[Signature]
    onnx: ClassVar[Direct | Mapping[str, Direct]] = {}
    facts: ClassVar[tuple[Fact, ...]] = SHAPES
    family: ClassVar[str] = ""  # ops that tend to share their code, and so their faults; by default, the op
    follows: ClassVar[tuple[str, ...]] = ()  # the ops that it is fused with
    hard_values: ClassVar[tuple[float, ...]] = ()
    on_codes: ClassVar[bool] = False  # its reference gets and gives codes, and not their real values

    # What registration works out.
    ops: ClassVar[tuple[str, ...]] = ()
    arity: ClassVar[Sequence[int]] = ()
    attribute_types: ClassVar[Mapping[str, Attribute]] = {}
    checked_attributes: ClassVar[tuple[str, ...]] = ()
    split_attribute: ClassVar[str] = ""
    is_formula: ClassVar[bool] = False
    has_reference: ClassVar[bool] = False

    name: str
    op: str
    inputs: tuple[str, ...] = ()
    related: tuple[str, ...] = ()  # the nodes that an optimizer pass replaced with this one

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        """The dtypes that the op works on."""
        return cls.signature.dtypes["T"]

    def resolve(self, *operands: TensorType) -> tuple[Self, TensorType]:
        """Check the node. Return it with every attribute spelled out, and the type of its result."""
        signature = self.signature
        if self.op not in self.ops:
            raise InvalidCase(unknown(f"{type(self).__name__} op", self.op, self.ops))
        if len(operands) not in self.arity:
            counts = (signature.least, "more") if signature.is_variadic else self.arity
            raise InvalidCase(f"takes {' or '.join(map(str, counts))} input(s), not {len(operands)}")
        if data := operands if signature.is_uniform else self._of_dtype_t(operands):
            dtype = data[0].dtype
            for other in data[1:]:
                if other.dtype != dtype:
                    raise InvalidCase(f"operands must share one dtype, not {dtype} and {other.dtype}")
            if dtype not in self.dtypes(self.op):
                raise InvalidCase(f"takes {', '.join(self.dtypes(self.op))}, not {dtype}")
        node = self.spelled_out(*operands)
        if self.is_formula:  # its steps may refuse what its signature and its attributes' types allow
            from .formulas import steps_of

            steps_of(node.replace(inputs=("",) * len(operands)), operands, set())
        return node, node.result_type(*operands)

    def _of_dtype_t(self, operands: tuple[TensorType, ...]) -> tuple[TensorType, ...]:
        """The others are checked on the way."""
        data, variables = [], dict(self.signature.dtypes)
        for declared, kind in zip(self.signature.slots(len(operands)), operands, strict=True):
            if declared.dtype == "T":
                data.append(kind)
            elif kind.dtype in (allowed := variables.get(declared.dtype, (declared.dtype,))):
                variables[declared.dtype] = (kind.dtype,)
            else:
                raise InvalidCase(f"the {declared.name} must be {' or '.join(allowed)}, not {kind.dtype}")
        return tuple(data)

    def spelled_out(self, *operands: TensorType) -> Self:
        """The node with its implied attributes filled in, and each in the form that backends get."""
        implied = self.implied(*operands)
        changes = implied and {name: value for name, value in implied.items() if not getattr(self, name)}
        for name in self.checked_attributes:
            value, x = changes.get(name, getattr(self, name)), operands[self.signature.main]
            if (checked := self.attribute_types[name].checked(name, value, x)) is not value:
                changes[name] = checked
        return self.replace(**changes) if changes else self

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        """The defaults that depend on the operands or on other attributes."""
        return {}

    def labels(self, *operands: TensorType) -> Labels:
        """Which axes of the operands and the result are tied together."""
        split = getattr(self, self.split_attribute) if self.split_attribute else None
        shapes = tuple([kind.shape for kind in operands])
        return bound(self.signature, shapes, split, len(self.free_extents(*operands)))

    def free_extents(self, *operands: TensorType) -> Sequence[int]:
        """The extents of the result's axes that have no label."""
        return ()

    def result_type(self, *operands: TensorType) -> TensorType:
        labels, free = self.labels(*operands), iter(self.free_extents(*operands))
        extents = labels.extents([kind.shape for kind in operands])
        shape = tuple([extents[label] if label else next(free) for label in labels.result])
        variable, slots = self.signature.result.dtype, self.signature.slots(len(operands))
        alike = [kind for declared, kind in zip(slots, operands, strict=True) if declared.dtype == variable]
        dtype: Any = alike[0].dtype if alike else self.attributes().get(variable, variable)
        if dtype not in QUANTIZED:
            return TensorType(dtype, shape)
        quant = getattr(self, "out_quant", None) or getattr(self, "quant", None)
        if not quant and len({kind.quant for kind in alike}) != 1:
            raise InvalidCase("operands must share one quant")
        return TensorType(dtype, shape, quant or alike[0].quant)

    def work(self, *operands: TensorType) -> int:
        """About how many steps of arithmetic the node takes."""
        extents = self.labels(*operands).extents([kind.shape for kind in operands])
        return max(math.prod(extents.values()), *(x.size for x in (*operands, self.result_type(*operands))))

    @classmethod
    def drawn_attributes(cls, choices: Choices, x: TensorType) -> dict[str, Any]:
        return {name: kind.draw(choices, x) for name, kind in cls.attribute_types.items()}

    def variants(self, bold: bool, *operands: TensorType) -> Variants:
        """The node with one thing changed: made simpler if `bold`, and else a little in any direction."""
        x = operands[self.signature.main]
        for name, kind in self.attribute_types.items():
            for value in (kind.simpler if bold else kind.others)(getattr(self, name), x):
                yield partial(Edit, self.replace(**{name: value}))

    def cropped(self, picks: Picks, *operands: TensorType) -> Edit:
        """What else must change for the result to have only these positions. Labelled axes follow anyway."""
        return Edit(self)

    def fitted(self, result: Shape, *operands: TensorType) -> Self:
        """The node for operands of other extents. `result` is what its labelled axes have become."""
        return self

    def rearranged(self, order: Order) -> Self:
        """The node for a main operand whose axes were dropped, added or permuted."""
        pairs = self.attribute_types.items()
        return self.replace(**{name: kind.rearranged(getattr(self, name), order) for name, kind in pairs})

    def reference(self, m: "Intervals", /, *operands: Any, **_: Any) -> Any:
        """The range of the result, given a `Range` for each operand."""
        raise NotImplementedError

    def formula(self, f: Any, /, *operands: Any, **_: Any) -> Any:
        """The result in terms of other ops, given a `Composer` and a `Value` for each operand."""
        raise NotImplementedError

    def code_reading(self, *operands: TensorType) -> Literal["raw", "real", "dequantized"]:
        """How a kernel may take codes: with the zero point settled afterwards, first, or by `dequantize`."""
        return "raw"

    @classmethod
    def direct_form(cls, op: str) -> Direct | None:
        return cls.onnx if isinstance(cls.onnx, Direct) else cls.onnx.get(op)

    def to_onnx(self, w: "Writer", /, *operands: Any, **_: Any) -> str:
        """Write the node, given its operands' names. Its result is that of the last ONNX node written."""
        if not (form := self.direct_form(self.op)):
            raise UsageError(f"op {self.op!r} has no ONNX form: it needs `onnx`, `to_onnx` or a formula")
        attributes = {theirs: getattr(self, ours) for ours, theirs in form.attributes.items()}
        if self.on_codes:
            return w.op(form.op_type, *operands, **attributes)
        return w.coded(w.op(form.op_type, *map(w.real, operands, w.types), **attributes), w.result)

    @classmethod
    def from_onnx(cls, op: str, form: Direct, step: "Step") -> str:
        """Translate a node of the op's direct form."""
        given = {ours: step.attribute(theirs) for ours, theirs in form.attributes.items()}
        return step.emit(op, *step.operands(), **given)

    def attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in attribute_defaults(type(self))}

    def defaults(self, *operands: TensorType) -> dict[str, Any]:
        """The default of each attribute; `msgspec.NODEFAULT` for a required one."""
        return attribute_defaults(type(self)) | self.implied(*operands)

    def stated_attributes(self, *operands: TensorType) -> dict[str, Any]:
        """The attributes that are not at their default."""
        defaults = self.defaults(*operands)
        return {name: value for name, value in self.attributes().items() if value != defaults[name]}

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


@cache
def attribute_defaults(node_class: type[Node]) -> dict[str, Any]:
    return {f.name: f.default for f in structs.fields(node_class) if f.name not in Node.__struct_fields__}


# Every op by its name. Plugins add to it at any time, so look things up in it when they are needed.
OPS: dict[str, type[Node]] = {}
