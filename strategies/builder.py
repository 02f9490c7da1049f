"""A graph under construction, and the places where a new node finds its operands."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct

from ..graph.case import Case, Graph, Hints, Memory, resolved_node
from ..graph.errors import InvalidCase
from ..graph.limits import MAX_RANK
from ..graph.ops import OPS, Constant, Layout, MaxPoolIndices, Node, Sliding
from ..graph.tensor import QUANTIZED, Array, DType, Quant, Shape, Tensor, TensorType
from . import data, extents
from .choices import Choices
from .geometry import Wish
from .space import Space, Table

LOOK_BACK = 12  # operands come from the latest values, which keeps generation linear in the nodes
WINDOW_RANKS = (3, 4, 4, 4, 4, 4, 5)
_WINDOW_PARTS = (2, 2, 3, 3, 4, 4, 5, 7, 8, 16, 33)
_STORAGES: tuple[Memory, ...] = ("channels_last", "strided", "padded", "padded")


class Theme(Struct):
    """What one case leans toward. Rare combinations come from leaning hard, not from a uniform mix."""

    budget: int  # elements in a new tensor
    profile: str  # of most values
    constants: float = 0.25  # how often a second operand is a constant
    scalars: float = 0.6  # how often such a constant holds a single value
    sharing: float = 0.25  # how often it is a value that the graph already has
    exposure: float = 0  # how often a value that is read is an output too
    requantizing: float = 0.65  # how often a quantized value gets parameters of its own
    plain: bool = False  # windows have no padding, dilation or rounding up, as most rewrites demand
    rank: int = MAX_RANK  # that broadcasting keeps within, so that a window can slide over the result


class Request(NamedTuple):
    """A node to add. What is left open is drawn."""

    op: str
    dtype: DType  # of a new main operand
    source: str | None = None  # the main operand, if it is not to be a new one
    then: str | None = None  # an op that will read the result, at once or further on
    layout: Layout | None = None
    kind: str | None = None
    window: Wish | None = None  # one with no sizes asks only for its style
    partner: str | None = None  # another operand, if it suits


def slides(op: str | None) -> bool:
    return op is not None and issubclass(OPS[op], Sliding)


def ranks_for(op: str | None) -> tuple[int, ...]:
    """The ranks that the op's main operand may have; the repeats are weights."""
    return _ranks(OPS[op]) if op else extents.RANKS


@cache
def _ranks(definition: type[Node]) -> tuple[int, ...]:
    usual = WINDOW_RANKS if issubclass(definition, Sliding) else extents.RANKS
    return tuple(r for r in usual if definition is Constant or r in definition.signature.ranks())


class Builder:
    def __init__(self, choices: Choices, space: Space, table: Table, theme: Theme, nodes: int) -> None:
        self.choices, self.space, self.table, self.theme, self.room = choices, space, table, theme, nodes
        self.cap = min(space.tensor_cap, 4 * theme.budget)  # elements in a result
        self.types: dict[str, TensorType] = {}
        self.nodes: dict[str, Node] = {}
        self.values: dict[str, Array] = {}
        self._usable: list[str] = []
        self._memory: dict[str, Memory] = {}
        self._laid_out = choices.chance(0.45)
        self._hints = Hints(
            optimize=not choices.chance(0.25),
            mixed_layout=choices.chance(0.25),
            window_parts=choices.pick(_WINDOW_PARTS) if choices.chance(0.3) else 1,
        )

    def step(self, add: Callable[[], object], needs: int = 1) -> None:
        """Add something, if there is room for so many nodes and a shrinker does not skip it."""
        self.choices.together(lambda: self.choices.keeps() and self.room >= needs and add())

    def add(self, op: str, /, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        node = OPS[op](name=name, op=op, inputs=inputs, **attributes)
        self.nodes[name], self.types[name] = resolved_node(node, self.types)
        if not isinstance(node, MaxPoolIndices):
            self._usable.append(name)
        self.choices.keeps(name)
        self.room -= 1
        return name

    def fits(self, node: Node, operands: list[TensorType]) -> bool:
        """Whether a node on such operands is valid, and keeps within the space."""
        try:
            kinds = (*operands, node.resolve(*operands)[1])
        except InvalidCase:
            return False
        x, signature = operands[node.signature.main], node.signature
        cap, slots = max(self.cap, x.size), (*signature.slots(len(operands)), signature.result)
        for slot, kind in zip(slots, kinds, strict=True):
            chosen = slot.dtype not in ("T", kind.dtype)
            if kind.size > cap or (chosen and kind.dtype not in self.space.dtypes_of(node.op, slot.dtype)):
                return False
        return True

    def takes(self, op: str, kind: TensorType) -> bool:
        """Whether the op can read such a value: as its main operand, or as a first one of a fixed dtype."""
        if not (operands := OPS[op].signature.operands):
            return False
        return kind.dtype in (*self.table[op], operands[0].dtype) and kind.rank in ranks_for(op)

    def fresh(self, op: str, kind: TensorType, constant: bool = False) -> str:
        """A new operand for the op."""
        return self.leaf(kind, data.operand(self.choices, op, kind, self.theme.profile), constant)

    def leaf(self, kind: TensorType, array: Array, constant: bool) -> str:
        """A new input, or a constant if one is wanted and the node that will read it still has room."""
        if constant and self.room > 1 and "constant" in self.table:
            return self.add("constant", value=Tensor(array, kind.quant))
        name = f"x{len(self.values)}"
        self.values[name], self.types[name] = array, kind
        self._usable.append(name)
        if self.choices.chance(0.8) and self._laid_out:
            self._memory[name] = self.choices.pick(_STORAGES)
        return name

    def new_type(self, dtype: DType, shape: Shape, like: Quant | None = None) -> TensorType:
        if dtype not in QUANTIZED:
            return TensorType(dtype, shape)
        if like and not self.choices.chance(self.theme.requantizing):
            return TensorType(dtype, shape, like)
        return TensorType(dtype, shape, data.quant(self.choices, dtype, like.scale if like else None))

    def new_shape(self, *readers: str | None) -> Shape:
        """Of a rank that the first particular reader takes, and mostly with room for its window."""
        reader = next((op for op in readers if ranks_for(op) != extents.RANKS), None)
        rank = self.choices.pick(ranks_for(reader))
        least = (1, *[2] * (rank - 1)) if slides(reader) and self.choices.chance(0.7) else (1,) * rank
        return extents.shape(self.choices, least, self.theme.budget)

    def main_operand(self, request: Request, shape: Callable[[], Shape] | None = None) -> str:
        if request.source:
            return request.source
        kind = self.new_type(request.dtype, shape() if shape else self.new_shape(request.op, request.then))
        return self.fresh(request.op, kind, self.choices.chance(self.theme.constants / 4))

    def parameter(self, op: str, kind: TensorType) -> str:
        """Weights or a bias: a value of exactly this type."""
        if self.choices.chance(self.theme.sharing) and (shared := self.recent(lambda other: other == kind)):
            return shared
        return self.fresh(op, kind, self.choices.chance(self.theme.constants))

    def recent(self, suits: Callable[[TensorType], bool]) -> str | None:
        """A value that suits, counted back from the newest so that it survives the removal of older nodes."""
        distance = self.choices.pick((0, 0, 0, 0, 1, 1, 2, 3, 5))
        found = [name for name in self._usable[: -LOOK_BACK - 1 : -1] if suits(self.types[name])]
        return found[distance % len(found)] if found else None

    def upstream(self, x: str, *wanted: str) -> Any:
        """The node of such an op that made `x`, directly or with one other node between."""
        producer = self.nodes.get(x)
        nodes = [producer, *map(self.nodes.get, producer.inputs)] if producer else []
        return next((node for node in nodes if node and node.op in wanted), None)

    def finish(self) -> Case:
        choices, exposure = self.choices, self.theme.exposure
        read = {name for node in self.nodes.values() for name in node.inputs}
        # Rewrites like to edit a constant in place, which shows only if something else reads it.
        odds = {name: exposure + 0.2 * (not node.inputs) for name, node in self.nodes.items()}
        outputs = [name for name in self.nodes if name not in read or choices.chance(odds[name])]
        outputs += [name for name in self.values if choices.chance(exposure / 4)]
        if choices.chance(0.02):
            outputs.append(choices.pick(outputs))
        if choices.chance(0.2):
            outputs.reverse()
        graph = Graph({name: self.types[name] for name in self.values}, self.nodes.values(), outputs)
        return Case(graph, self.values, self._hints.replace(memory=self._memory))
