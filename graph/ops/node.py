"""What all nodes share."""

from functools import cache
from typing import Any, ClassVar, Self

from msgspec import Struct, structs

from ..errors import InvalidCase, unknown
from ..tensor import DTYPES, DType, TensorType


class Node(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One op with one result, which is known by the node's name."""

    ops: ClassVar[tuple[str, ...]]
    arity: ClassVar[tuple[int, ...]] = (1,)

    name: str
    op: str
    inputs: tuple[str, ...] = ()
    related: tuple[str, ...] = ()  # the nodes that an optimizer pass replaced with this one

    @classmethod
    def dtypes(cls, op: str) -> tuple[DType, ...]:
        """The dtypes that the op's operands may have."""
        return DTYPES

    def resolve(self, *operands: TensorType) -> tuple[Self, TensorType]:
        """Check the node. Return it with every attribute spelled out, and the type of its result."""
        if self.op not in self.ops:
            raise InvalidCase(unknown(f"{type(self).__name__} op", self.op, self.ops))
        if len(operands) not in self.arity:
            raise InvalidCase(f"takes {' or '.join(map(str, self.arity))} input(s), not {len(operands)}")
        if data := self.data_operands(operands):
            dtype = data[0].dtype
            for other in data[1:]:
                if other.dtype != dtype:
                    raise InvalidCase(f"operands must share one dtype, not {dtype} and {other.dtype}")
            if dtype not in self.dtypes(self.op):
                raise InvalidCase(f"takes {', '.join(self.dtypes(self.op))}, not {dtype}")
        node = self.spelled_out(*operands)
        return node, node.result_type(*operands)

    def data_operands(self, operands: tuple[TensorType, ...]) -> tuple[TensorType, ...]:
        """The operands that share the op's dtype."""
        return operands

    def spelled_out(self, *operands: TensorType) -> Self:
        """The node with its implied attributes filled in."""
        implied = self.implied(*operands)
        missing = implied and {name: value for name, value in implied.items() if not getattr(self, name)}
        return self.replace(**missing) if missing else self

    def result_type(self, *operands: TensorType) -> TensorType:
        raise NotImplementedError

    def implied(self, *operands: TensorType) -> dict[str, Any]:
        """The defaults that depend on the operands or on other attributes."""
        return {}

    def attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _attribute_defaults(type(self))}

    def defaults(self, *operands: TensorType) -> dict[str, Any]:
        """The default of each attribute; `msgspec.NODEFAULT` for a required one."""
        return _attribute_defaults(type(self)) | self.implied(*operands)

    def stated_attributes(self, *operands: TensorType) -> dict[str, Any]:
        """The attributes that are not at their default."""
        defaults = self.defaults(*operands)
        return {name: value for name, value in self.attributes().items() if value != defaults[name]}

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


@cache
def _attribute_defaults(node_class: type[Node]) -> dict[str, Any]:
    return {f.name: f.default for f in structs.fields(node_class) if f.name not in Node.__struct_fields__}
