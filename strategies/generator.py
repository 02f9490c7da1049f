"""Whole cases: graphs grown node by node, valid by construction."""

import itertools
from collections.abc import Sequence
from functools import partial

from ..graph.case import Case
from ..graph.ops import OPS, Choice, Layout
from ..graph.ops.sliding import join_shape
from ..graph.tensor import DType
from . import data, extents, geometry, patterns
from .builder import LOOK_BACK, Builder, Request, Theme, ranks_for, slides
from .choices import Choices
from .nodes import add_node
from .patterns import Pattern, add_pattern
from .space import Space, Table
from .twins import add_twin

# Elements in a new tensor, and 0 for all that the space allows. The repeats are weights: large cases cost
# most, so they are few and have few nodes.
BUDGETS = (12,) * 32 + (48,) * 56 + (160,) * 56 + (512,) * 36 + (2048,) * 15 + (12_000,) * 4 + (0,)
# One case in so many is a single layer of a real size, where blocked paths begin and 16-bit counters wrap.
LAYER_EVERY = 64
LAYER_ELEMENTS = 70_000
# So many of the small cases are filled with short runs of ops, which is where rewrites and fusions go wrong.
DENSE_SHARE = 0.55
DENSE_BUDGET = 160
# So many of the other cases also hold a window for which libraries keep a path of its own.
SPECIAL_SHARE = 0.45
SCALAR_EVERY = 5  # one case in so many ends with an op by a notable scalar, for which it keeps room
_LAYER_WINDOWS = geometry.Wish("square", (2, 2), 2), geometry.Wish("square", (3, 3))
_RUNS_A_CASE = 4  # about
_ROOM_FOR_A_RUN = 4  # two ops, each with a constant
# How often an op comes. One that is not listed counts 1.
_WEIGHTS = {"pool": 10, "reshape": 4, "transpose": 4, "conv2d": 3, "weights_reshape": 3}
_WEIGHTS |= dict.fromkeys(("max_pool_indices", "pad", "broadcast_to", "add", "mul", "select"), 2)


class Generator:
    """Makes the cases of a space. The options in each of its lists come in turn, so all come soon."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._table = table = space.operand_dtypes()
        self._ops = [op for op in table if op != "constant" for _ in range(_WEIGHTS.get(op, 1))] or [*table]
        self._patterns, self._sequels = patterns.available(table), patterns.of_interest(table)
        singles, pairs = self._singles(), patterns.every_pair(space, table)
        listed = 3 * len(patterns.PATTERNS)  # so that the patterns come a third as often as the pairs
        self._runs = pairs + self._patterns * (len(pairs) // listed + 1)
        self._openings: list[Request | Pattern] = singles + self._patterns * (2 * len(singles) // listed + 1)
        self._specials, self._scalars = _with_windows(singles, geometry.SPECIAL), _every_scalar(table)
        has_room = space.min_nodes == 1 and space.tensor_cap > 1.5 * LAYER_ELEMENTS
        self._layers = _layers(singles) if has_room else []

    def case(self, seed: int, index: int) -> Case:
        """Case `index` of a campaign. It depends on nothing but the seed, the index and the space."""
        return self.make(Choices(seed, index))

    def make(self, choices: Choices) -> Case:
        space = self.space
        if self._layers and choices.every(LAYER_EVERY):
            return self._layer(choices, choices.in_turn(self._layers, LAYER_EVERY))
        theme = Theme(
            budget=min(choices.pick(BUDGETS) or space.tensor_cap, space.tensor_cap),
            profile=choices.pick(data.PROFILES),
            constants=choices.pick((0, 0.15, 0.3, 0.7)),
            sharing=choices.pick((0.05, 0.25, 0.6)),
            exposure=choices.pick((0, 0, 0, 0.3, 0.5)),
            requantizing=choices.pick((0.1, 0.65, 0.9)),
        )
        most = space.max_nodes if theme.budget <= 2048 else max(space.min_nodes, space.max_nodes // 4)
        nodes = min(choices.integer(space.min_nodes, most) for _ in range(4))
        dense = bool(self._runs) and theme.budget <= DENSE_BUDGET and choices.chance(DENSE_SHARE)
        opening = choices.in_turn(self._openings)
        patterned = dense or isinstance(opening, Pattern)
        scalar = bool(self._scalars) and choices.every(SCALAR_EVERY)
        room = space.max_nodes - 2 * (scalar and space.max_nodes > _ROOM_FOR_A_RUN)
        b = Builder(choices, space, self._table, theme, room if patterned else nodes)
        b.step(lambda: add_pattern(b, opening) if isinstance(opening, Pattern) else add_node(b, opening))
        for turn in range(space.max_nodes // 2 if dense else 0):
            b.step(partial(self._add_run, b, turn), needs=min(_ROOM_FOR_A_RUN, space.max_nodes // 2 + 1))
        if patterned:
            nodes = max(space.min_nodes - len(b.nodes), choices.pick((0, 0, 1)))
            b.room = min(b.room, nodes)
        elif self._specials and choices.chance(SPECIAL_SHARE):
            b.room = max(b.room, len(b.nodes) < most)
            b.step(lambda: add_node(b, choices.in_turn(self._specials)))
        # Swarm testing: the rest of the graph has only a few ops, so that they meet each other.
        swarm = [choices.pick(self._ops) for _ in range(choices.pick((1, 2, 3, 5, 12)) if nodes else 0)]
        for _ in range(nodes):
            b.step(lambda: self._grow(b, swarm))
        b.room = space.max_nodes - len(b.nodes)
        if scalar:
            b.step(lambda: _add_by_scalar(b, *choices.in_turn(self._scalars, SCALAR_EVERY)))
        if not b.nodes:  # a shrinker has skipped every step
            self._grow(b, self._ops)
        return b.finish()

    def _add_run(self, b: Builder, turn: int) -> None:
        add_pattern(b, b.choices.in_turn(self._runs, nth=turn, of=_RUNS_A_CASE), self._sequels)

    def _singles(self) -> list[Request]:
        """Every op × dtype × layout × kind, repeated so that each op has about its weight."""
        found = []
        for op, dtypes in self._table.items():
            layouts = [x for rank in ranks_for(op) if slides(op) for x in geometry.layouts_of(rank)]
            kinds = kind.words if isinstance(kind := OPS[op].attribute_types.get("kind"), Choice) else [None]
            product = itertools.product([dtypes[0], *dtypes], layouts if layouts else (None,), kinds)
            own = [Request(op, dtype, layout=layout, kind=kind) for dtype, layout, kind in product]
            found += own * max(1, round(10 * _WEIGHTS.get(op, 1) / len(own)))
        return found

    def _layer(self, choices: Choices, request: Request) -> Case:
        theme = Theme(LAYER_ELEMENTS, choices.pick(("unit", "moderate")))
        b = Builder(choices, self.space, self._table, theme, nodes=1)
        channels, *spatial = extents.feature_map(choices, LAYER_ELEMENTS)
        layout: Layout = request.layout or ("NHWC" if choices.chance(0.5) else "NCHW")
        shape = join_shape(layout, 1, channels, spatial)
        dtype = request.dtype if request.layout else choices.pick(self._table[request.op])
        kind = b.new_type(dtype, (*shape[1:], 1) if request.op == "weights_reshape" else shape)
        add_node(b, request._replace(source=b.fresh(request.op, kind) if b.takes(request.op, kind) else None))
        return b.finish()

    def _grow(self, b: Builder, ops: Sequence[str]) -> None:
        choices = b.choices
        present = [node for node in itertools.islice(reversed(b.nodes.values()), LOOK_BACK) if node.inputs]
        if choices.chance(0.06) and present:
            add_twin(b, present[0].name)
        elif self._patterns and b.room > 1 and choices.chance(0.1):
            add_pattern(b, choices.pick(self._patterns))
        else:
            op = choices.pick(present).op if choices.chance(0.2) and present else choices.pick(ops)
            source = None if choices.chance(0.1) else b.recent(lambda kind: b.takes(op, kind))
            add_node(b, Request(op, choices.pick((self._table[op][0], *self._table[op])), source))


def _with_windows(singles: list[Request], wishes: Sequence[geometry.Wish]) -> list[Request]:
    """Each two-dimensional window op in every dtype, layout and kind, with each of the windows."""
    flat = dict.fromkeys(single for single in singles if len(single.layout or "") == 4)
    return [single._replace(window=wish) for single in flat for wish in wishes]


def _layers(singles: list[Request]) -> list[Request]:
    others = {single.op: single for single in singles if not single.layout and single.op != "constant"}
    return [*_with_windows(singles, _LAYER_WINDOWS), *others.values()]


def _every_scalar(table: Table) -> list[tuple[str, DType, float]]:
    """Libraries keep a kernel for a scalar operand, and compilers rewrite by its value."""
    found: list[tuple[str, DType, float]] = []
    for op, dtypes in table.items():
        signature, hard = OPS[op].signature, OPS[op].hard_values
        broadcast = [len(x.axes) == 1 and x.axes[0].broadcasts and x.dtype == "T" for x in signature.operands]
        if broadcast == [True, True]:
            found += [(op, x, value) for x in dtypes if x != "bool" for value in (*data.notable(x), *hard)]
    return found


def _add_by_scalar(b: Builder, op: str, dtype: DType, value: float) -> None:
    """The other operand is long enough to hold most kinds of value."""
    kind = b.new_type(dtype, extents.shape(b.choices, (1,) * b.choices.integer(0, 3) + (24,), min(b.cap, 96)))
    lone = b.new_type(dtype, (1,) * b.choices.pick((0, 0, 1, kind.rank)), kind.quant)
    x = b.leaf(kind, data.values(b.choices, kind, "assorted"), constant=False)
    scalar = b.leaf(lone, data.filled(lone, data.stored(lone, value)), b.choices.chance(0.5))
    node = b.nodes[add_node(b, Request(op, dtype, x, partner=scalar))]
    if b.room:
        b.add(op, *node.inputs[::-1], **node.attributes())
