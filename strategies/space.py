"""Which cases may be generated."""

from collections.abc import Collection, Iterable

from msgspec import Struct, structs

from ..graph.errors import UsageError, unknown
from ..graph.limits import MAX_GRAPH_ELEMENTS, MAX_NODES, MAX_TENSOR_ELEMENTS
from ..graph.ops import OPS, Comparison
from ..graph.tensor import DTYPES, QUANTIZED, DType

DEFAULT_MAX_NODES = 12
DEFAULT_MAX_ELEMENTS = 2**17  # past 65,536, where a 16-bit index wraps

# An op also involves one of these dtypes, whatever its operands are.
_BROUGHT_ALONG: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys((*Comparison.ops, "select"), ("bool",)),
    "max_pool_indices": ("int32",),
    "quantize": QUANTIZED,
    "dequantize": ("float32",),
}


class Space(Struct, frozen=True, kw_only=True):
    """`None` means all. An op asked for by name may bring along a dtype that was not, as `less` does bool."""

    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None
    min_nodes: int = 1
    max_nodes: int = DEFAULT_MAX_NODES
    max_elements: int = DEFAULT_MAX_ELEMENTS
    declared_ops: tuple[str, ...] = tuple(OPS)  # what the backends claim, which no case leaves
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

    def brought_along(self, op: str) -> tuple[DType, ...]:
        """The dtypes available for the result or condition of an op that has its own."""
        wanted = [name for name in _BROUGHT_ALONG[op] if name in self.declared_dtypes]
        asked = [name for name in wanted if self.dtypes is None or name in self.dtypes]
        return tuple(asked or (wanted if self.ops else ()))

    def operand_dtypes(self) -> dict[str, tuple[DType, ...]]:
        """Each op that can be generated, with the dtypes that it can be given."""
        usable = set(self.dtypes or DTYPES) & set(self.declared_dtypes)
        table = {}
        for op in self.ops or OPS:
            dtypes = tuple(name for name in OPS[op].dtypes(op) if name in usable)
            if dtypes and op in self.declared_ops and (op not in _BROUGHT_ALONG or self.brought_along(op)):
                table[op] = dtypes
        if not table:
            raise UsageError(self._why_empty())
        return table

    def _why_empty(self) -> str:
        asked = f"ops {', '.join(self.ops or ['all'])} with dtypes {', '.join(self.dtypes or ['all'])}"
        if len(self.declared_ops) == len(OPS) and len(self.declared_dtypes) == len(DTYPES):
            return f"no case can be made of {asked}: none of those ops takes any of those dtypes"
        ops, dtypes = (", ".join(names) or "none" for names in (self.declared_ops, self.declared_dtypes))
        return f"no case can be made of {asked}: the backends have ops {ops} and dtypes {dtypes} in common"


def _names(what: str, given: Iterable[str] | None, valid: Collection[str]) -> tuple[str, ...] | None:
    """The given names in their usual order, so that their order or letter case changes no case."""
    if given is None:
        return None
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names or [""]:
        if name not in valid:
            raise UsageError(unknown(what, name, valid))
    return tuple(name for name in valid if name in names)
