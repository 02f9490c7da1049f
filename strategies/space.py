"""Which cases may be generated."""

from collections.abc import Collection, Iterable

from msgspec import Struct, field, structs

from ..graph.errors import UsageError, unknown
from ..graph.limits import MAX_GRAPH_ELEMENTS, MAX_NODES, MAX_TENSOR_ELEMENTS
from ..graph.ops import OPS, Choice
from ..graph.tensor import DTYPES, DType

DEFAULT_MAX_NODES = 12
DEFAULT_MAX_ELEMENTS = 2**17  # past 65,536, where a 16-bit index wraps

Table = dict[str, tuple[DType, ...]]  # each op that can be generated, with the dtypes that it can be given


class Space(Struct, frozen=True, kw_only=True):
    """`None` means all. An op asked for by name may bring along a dtype that was not, as `less` does bool."""

    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None
    min_nodes: int = 1
    max_nodes: int = DEFAULT_MAX_NODES
    max_elements: int = DEFAULT_MAX_ELEMENTS
    declared_ops: tuple[str, ...] = field(default_factory=lambda: tuple(OPS))  # no case leaves these
    declared_dtypes: tuple[str, ...] = DTYPES

    def __post_init__(self) -> None:
        structs.force_setattr(self, "ops", _names("op", self.ops, OPS))
        structs.force_setattr(self, "dtypes", _names("dtype", self.dtypes, DTYPES))
        if not 1 <= self.min_nodes <= self.max_nodes <= MAX_NODES:
            raise UsageError(f"max_nodes must be from {max(1, self.min_nodes)} to {MAX_NODES:,}")
        if not 1 <= self.max_elements <= MAX_TENSOR_ELEMENTS:
            raise UsageError(f"max_elements must be from 1 to {MAX_TENSOR_ELEMENTS:,}")

    @property
    def tensor_cap(self) -> int:
        """`max_elements`, lowered where the graph as a whole could otherwise pass its limit."""
        return min(self.max_elements, max(MAX_GRAPH_ELEMENTS // (8 * self.max_nodes), 1))

    def claimed_by(self, ops: Collection[str] | None, dtypes: Collection[str] | None) -> "Space":
        """The part of the space that a backend with these lists claims."""
        return structs.replace(
            self,
            declared_ops=tuple(op for op in self.declared_ops if ops is None or op in ops),
            declared_dtypes=tuple(name for name in self.declared_dtypes if dtypes is None or name in dtypes),
        )

    def dtypes_of(self, op: str, variable: str) -> tuple[DType, ...]:
        """Those that may stand where the op's signature has this dtype variable, attribute or dtype."""
        definition = OPS[op]
        if isinstance(attribute := definition.attribute_types.get(variable), Choice):
            listed: Collection[str] = attribute.words
        else:
            listed = {**definition.signature.dtypes, "T": definition.dtypes(op)}.get(variable, [variable])
        declared = [name for name in DTYPES if name in listed and name in self.declared_dtypes]
        asked = [name for name in declared if self.dtypes is None or name in self.dtypes]
        return tuple(asked or (declared if self.ops and variable != "T" else ()))

    def operand_dtypes(self) -> Table:
        table = {}
        for op in self.ops or OPS:
            signature = OPS[op].signature
            needed = (*signature.operands[: signature.least], signature.result)
            if op in self.declared_ops and all(self.dtypes_of(op, tensor.dtype) for tensor in needed):
                table[op] = self.dtypes_of(op, "T")
        if not table:
            asked = f"ops {', '.join(self.ops or ['all'])} with dtypes {', '.join(self.dtypes or ['all'])}"
            raise UsageError(f"no case can be made of {asked}: {self._why_empty()}")
        return table

    def _why_empty(self) -> str:
        if len(self.declared_ops) == len(OPS) and len(self.declared_dtypes) == len(DTYPES):
            return "none of those ops takes any of those dtypes"
        ops, dtypes = (", ".join(names) or "none" for names in (self.declared_ops, self.declared_dtypes))
        return f"a backend's lists have ops {ops} and dtypes {dtypes}"


def _names(what: str, given: Iterable[str] | None, valid: Collection[str]) -> tuple[str, ...] | None:
    """The given names in their usual order, so that their order or letter case changes no case."""
    if given is None:
        return None
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names or [""]:
        if name not in valid:
            raise UsageError(unknown(what, name, valid))
    return tuple(name for name in valid if name in names)
