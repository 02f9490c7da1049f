"""Whole cases: graphs grown node by node, valid by construction."""

import itertools
from collections.abc import Sequence
from functools import partial

from ..graph.case import Case
from ..graph.ops import LAYOUTS, OPS, Layout, Sliding
from ..graph.ops.pooling import POOL_KINDS
from ..graph.ops.sliding import join_shape
from . import data, extents, patterns, sliding
from .builder import Builder, Theme
from .chains import add_pattern, pick_dtype
from .choices import Choices, SeededChoices
from .nodes import Request, add_node, ranks_for, takes
from .patterns import Pattern
from .scalars import add_by_scalar, every_scalar
from .space import Space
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
SCALAR_EVERY = 5  # one case in so many ends with an op by a notable scalar, if it has room
_RUNS_A_CASE = 4  # cards set aside for each
_ROOM_FOR_A_RUN = 4  # two ops, each with a constant
_WEIGHTS = {
    "pool": 10,
    "conv2d": 3,
    "reshape": 4,
    "transpose": 4,
    "weights_reshape": 3,
    "max_pool_indices": 2,
}
_WEIGHTS |= {"pad": 2, "broadcast_to": 2, "add": 2, "mul": 2, "select": 2}
_DTYPE_WEIGHTS = {"float32": 2}


class Generator:
    """Makes the cases of a space."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._table = space.operand_dtypes()
        self._ops = [op for op in self._table if op != "constant" for _ in range(_WEIGHTS.get(op, 1))]
        self._ops = self._ops or ["constant"]
        self._patterns = patterns.available(self._table)
        cells = self._cells()
        repeats = 2 * len(cells) // (3 * len(patterns.PATTERNS)) + 1
        self._openings = list[Request | Pattern]([*cells, *self._patterns * repeats])
        pairs = patterns.every_pair(self._table)
        self._runs = pairs + self._patterns * (len(pairs) // (3 * len(patterns.PATTERNS)) + 1)
        self._sequels = patterns.weighted_steps(self._table)
        self._specials = _with_windows(cells, sliding.SPECIAL)
        self._scalars = every_scalar(self._table)
        self._layers = (
            _layers(cells) if space.min_nodes == 1 and space.tensor_cap > 1.5 * LAYER_ELEMENTS else []
        )

    def case(self, seed: int, index: int) -> Case:
        """Case `index` of a campaign. It depends on nothing but the seed, the index and the space."""
        return self.make(SeededChoices(seed, index))

    def make(self, choices: Choices) -> Case:
        space = self.space
        if self._layers and choices.every(LAYER_EVERY):
            return self._layer(choices, choices.in_turn(self._layers, LAYER_EVERY))
        theme = Theme(
            budget=self._budget(choices),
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
        b = Builder(choices, space, self._table, theme, space.max_nodes if patterned else nodes)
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
        if self._scalars and choices.every(SCALAR_EVERY):
            b.step(lambda: add_by_scalar(b, choices.in_turn(self._scalars, SCALAR_EVERY)))
        if not b.nodes:  # a shrinker has skipped every step
            self._grow(b, self._ops)
        return b.finish()

    def _add_run(self, b: Builder, turn: int) -> None:
        add_pattern(b, b.choices.in_turn(self._runs, nth=turn, of=_RUNS_A_CASE), self._sequels)

    def _budget(self, choices: Choices) -> int:
        return min(choices.pick(BUDGETS) or self.space.tensor_cap, self.space.tensor_cap)

    def _cells(self) -> list[Request]:
        """Every op × dtype × layout × kind, repeated so that each op has about its weight."""
        cells = []
        for op, dtypes in self._table.items():
            weighted = [dtype for dtype in dtypes for _ in range(_DTYPE_WEIGHTS.get(dtype, 1))]
            ranks = ranks_for(op) if issubclass(OPS[op], Sliding) else ()
            layouts: list[Layout | None] = [
                layout for rank in ranks for layout in LAYOUTS if len(layout) == rank
            ]
            kinds = POOL_KINDS if op == "pool" else [None]
            product = itertools.product(weighted, layouts or [None], kinds)
            own = [Request(op, dtype, layout=layout, kind=kind) for dtype, layout, kind in product]
            cells += own * max(1, round(10 * _WEIGHTS.get(op, 1) / len(own)))
        return cells

    def _layer(self, choices: Choices, request: Request) -> Case:
        theme = Theme(LAYER_ELEMENTS, choices.pick(("unit", "moderate")), exposure=0)
        builder = Builder(choices, self.space, self._table, theme, nodes=1)
        channels, *spatial = extents.feature_map(choices, LAYER_ELEMENTS)
        layout: Layout = request.layout or ("NHWC" if choices.chance(0.5) else "NCHW")
        shape = join_shape(layout, 1, channels, spatial)
        dtype = request.dtype if request.layout else pick_dtype(builder, self._table[request.op])
        if request.op == "weights_reshape":
            shape = (*shape[1:], 1)
        source = builder.fresh(builder.new_type(dtype, shape), builder.profile(request.op, dtype))
        add_node(builder, request._replace(source=source))
        return builder.finish()

    def _grow(self, builder: Builder, ops: Sequence[str]) -> None:
        choices = builder.choices
        latest = next(reversed(builder.nodes.values()), None)
        if latest and latest.inputs and choices.chance(0.06):
            add_twin(builder, latest.name)
        elif self._patterns and builder.room > 1 and choices.chance(0.1):
            add_pattern(builder, choices.pick(self._patterns))
        else:
            present = [node.op for node in builder.nodes.values() if node.inputs]
            op = choices.pick(present if choices.chance(0.2) and present else ops)
            source = None if choices.chance(0.1) else builder.recent(lambda kind: takes(builder, op, kind))
            add_node(builder, Request(op, pick_dtype(builder, self._table[op]), source))


def _with_windows(cells: list[Request], windows: Sequence[sliding.Kernel]) -> list[Request]:
    """Each two-dimensional window op in every dtype, layout and kind, with each of the windows."""
    flat = dict.fromkeys(cell for cell in cells if len(cell.layout or "") == 4)
    return [cell._replace(window=window) for cell in flat for window in windows]


def _layers(cells: list[Request]) -> list[Request]:
    others = {cell.op: cell for cell in cells if not cell.layout and cell.op != "constant"}
    return [*_with_windows(cells, [sliding.Kernel("square", (n, n)) for n in (2, 3)]), *others.values()]
