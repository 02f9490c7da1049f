"""A graph under construction, and the places where a new node finds its operands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..graph.case import Case, Graph, Hints, Memory, resolved_node
from ..graph.errors import InvalidCase
from ..graph.limits import MAX_RANK
from ..graph.ops import OPS, Constant, MaxPoolIndices, Node
from ..graph.ops.elementwise import broadcast_shape
from ..graph.tensor import QUANTIZED, Array, DType, Quant, Shape, Tensor, TensorType
from . import data, extents
from .choices import Choices
from .simplifying import simplified
from .space import Space

LOOK_BACK = 12  # operands come from the latest values, which keeps generation linear in the nodes
_WINDOW_PARTS = (2, 2, 3, 3, 4, 4, 5, 7, 8, 16, 33)
_STORAGES: tuple[Memory, ...] = ("channels_last", "strided", "padded", "padded")


@dataclass(slots=True)
class Theme:
    """What one case leans toward. Rare combinations come from leaning hard, not from a uniform mix."""

    budget: int  # elements in a new tensor
    profile: str | None = None  # of most values
    constants: float = 0.25  # how often a second operand is a constant
    scalars: float = 0.6  # how often such a constant holds a single value
    sharing: float = 0.25  # how often it is a value that the graph already has
    exposure: float = 0.2  # how often a value that is read is an output too
    requantizing: float = 0.65  # how often a quantized value gets parameters of its own
    plain: bool = False  # windows have no padding, dilation or rounding up, as most rewrites demand
    rank: int = MAX_RANK  # that broadcasting keeps within, so that a window can slide over the result


class Builder:
    def __init__(
        self, choices: Choices, space: Space, table: Mapping[str, tuple[DType, ...]], theme: Theme, nodes: int
    ) -> None:
        self.choices, self.space, self.table, self.theme = choices, space, table, theme
        self.room = nodes
        self.cap = min(space.tensor_cap, 4 * theme.budget)  # elements in a result
        self.types: dict[str, TensorType] = {}
        self.nodes: dict[str, Node] = {}
        self.readers: dict[str, list[Node]] = {}
        self._values: dict[str, Array] = {}
        self._usable: list[str] = []
        self._dropped: set[str] = set()
        self._edits = choices.value_edits()
        self._hints = Hints(
            optimize=not choices.chance(0.25),
            mixed_layout=choices.chance(0.25),
            window_parts=choices.pick(_WINDOW_PARTS) if choices.chance(0.3) else 1,
        )
        self._laid_out = choices.chance(0.45)
        self._memory: dict[str, Memory] = {}

    def step(self, add: Callable[[], object], needs: int = 1) -> None:
        """Add something, if there is room for so many nodes and a shrinker does not skip it."""
        self.choices.together(lambda: self.choices.keeps() and self.room >= needs and add())

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        node = OPS[op](name=name, op=op, inputs=inputs, **attributes)
        self.nodes[name], self.types[name] = resolved_node(node, self.types)
        for operand in inputs:
            self.readers.setdefault(operand, []).append(node)
        if not isinstance(node, MaxPoolIndices):
            self._usable.append(name)
        if not self.choices.keeps():
            self._dropped.add(name)
        self.room -= 1
        return name

    def fresh(self, kind: TensorType, profile: str, constant: bool = False) -> str:
        """A new input, or a constant if one is wanted and the node that will read it still has room."""
        return self.leaf(kind, data.values(self.choices, kind, profile), constant)

    def leaf(self, kind: TensorType, array: Array, constant: bool) -> str:
        if constant and self.room > 1 and "constant" in self.table:
            return self.add("constant", value=Tensor(array, kind.quant))
        name = f"x{len(self._values)}"
        self._values[name], self.types[name] = array, kind
        self._usable.append(name)
        if self.choices.chance(0.8) and self._laid_out:
            self._memory[name] = self.choices.pick(_STORAGES)
        return name

    def array(self, name: str) -> Array | None:
        """The values of an input or a constant."""
        node = self.nodes.get(name)
        return node.value.array if isinstance(node, Constant) else self._values.get(name)

    def new_type(self, dtype: DType, shape: Shape, like: Quant | None = None) -> TensorType:
        if dtype not in QUANTIZED:
            return TensorType(dtype, shape)
        if like and not self.choices.chance(self.theme.requantizing):
            return TensorType(dtype, shape, like)
        return TensorType(dtype, shape, data.quant(self.choices, dtype, like.scale if like else None))

    def profile(self, op: str, dtype: DType) -> str:
        profile = self.theme.profile
        if profile is None or self.choices.chance(0.25):
            profile = self.choices.pick(data.PROFILES)
        # An int32 that overflows may be anything, so it would check nothing.
        if dtype == "int32" and op in ("mul", "squared_difference", "prelu"):
            return "large" if profile in data.OVERFLOWING_INTEGERS else profile
        # Past 2**24, an integer that takes a detour through float32 comes back changed.
        return "wide" if dtype == "int32" and self.choices.chance(0.25) else profile

    def recent(self, suits: Callable[[TensorType], bool]) -> str | None:
        """A value that suits, counted back from the newest so that it survives the removal of older nodes."""
        distance = self.choices.pick((0, 0, 0, 0, 1, 1, 2, 3, 5))
        found = [name for name in self._usable[: -LOOK_BACK - 1 : -1] if suits(self.types[name])]
        return found[distance % len(found)] if found else None

    def companion(
        self, op: str, dtype: DType, shape: Shape, like: Quant | None = None, wanted: str | None = None
    ) -> str:
        """A further operand that broadcasts with `shape`: `wanted` if it does. `like` binds a `select`."""
        choices = self.choices

        def suits(kind: TensorType) -> bool:
            if kind.dtype != dtype or (op == "select" and kind.quant != like) or kind.rank > self.theme.rank:
                return False
            try:
                return kind.with_shape(broadcast_shape(kind.shape, shape)).size <= self.cap
            except InvalidCase:
                return False

        if wanted and suits(self.types[wanted]):
            return wanted
        if choices.chance(self.theme.sharing) and (shared := self.recent(suits)):
            return shared
        constant, profile = choices.chance(self.theme.constants), self.profile(op, dtype)
        if constant and choices.chance(self.theme.scalars):
            deeper = (1,) * min(self.theme.rank, len(shape) + 1)
            profile, shape = "scalar", choices.pick(((), (), (), (1,), deeper, shape))
        else:
            shape = extents.partner(choices, shape, self.theme.budget, self.theme.rank)
        if op == "pow" and profile != "scalar" and not choices.chance(0.25):
            profile = choices.pick(("ties", "unit", "positive"))
        kind = TensorType(dtype, shape, like) if op == "select" else self.new_type(dtype, shape, like)
        if profile != "scalar":
            return self.fresh(kind, profile, constant)
        # A maximum's bound leans low and a minimum's high, as in a clamp.
        drawn = [data.scalar(choices, kind) for _ in range(3 if op in ("maximum", "minimum") else 1)]
        return self.leaf(kind, data.filled(kind, min(drawn) if op == "maximum" else max(drawn)), constant)

    def neighbour(self, name: str) -> str | None:
        """A new input whose values equal another's, or are one step away."""
        if name not in self._values or self.types[name].dtype == "bool":
            return None
        return self.leaf(self.types[name], data.nudged(self.choices, self._values[name]), constant=False)

    def parameter(self, op: str, kind: TensorType) -> str:
        """Weights or a bias: a value of exactly this shape."""
        if self.choices.chance(self.theme.sharing) and (shared := self.recent(lambda other: other == kind)):
            return shared
        return self.fresh(kind, self.profile(op, kind.dtype), self.choices.chance(self.theme.constants))

    def finish(self) -> Case:
        choices, exposure = self.choices, self.theme.exposure
        outputs = [name for name in self.nodes if name not in self.readers or choices.chance(exposure)]
        outputs += [name for name in self._values if choices.chance(exposure / 4)]
        # Rewrites like to edit a constant in place, which shows only if something else reads it.
        constants = [name for name, node in self.nodes.items() if not node.inputs and name not in outputs]
        outputs += [name for name in constants if choices.chance(0.2)]
        if choices.chance(0.02):
            outputs.append(choices.pick(outputs))
        if choices.chance(0.2):
            outputs.reverse()
        graph = Graph({name: self.types[name] for name in self._values}, self.nodes.values(), outputs)
        case = Case(graph, self._values, self._hints.replace(memory=self._memory))
        return simplified(case, self._dropped, self._edits)
