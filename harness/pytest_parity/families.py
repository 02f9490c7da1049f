"""The built-in fuzzing tests: each is a campaign over one family of cases."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from msgspec import structs

from ...graph.case import Case
from ...graph.errors import UsageError
from ...graph.ops import OPS, Broadcasting, Pooling, Sliding
from ..campaign.checker import claimed
from ..campaign.events import Listener
from ..campaign.fuzzing import Campaign
from ..campaign.options import Options
from ..campaign.pool import InProcessPool
from ..campaign.recorder import Recorder, new_summary
from ..campaign.worker import HintSetter
from ..running.runner import Runner
from ..runs.records import Finding
from ..triage.known import load_known


class Family(NamedTuple):
    name: str
    ops: tuple[str, ...] | None = None  # None for all
    companions: tuple[str, ...] = ()  # ops that may appear too, but are no reason to run the test
    hint: HintSetter | None = None

    def applies(self, options: Options, panel: Mapping[str, Runner]) -> bool:
        """Whether the options and the backends leave it any case."""
        try:
            claimed(self._replace(companions=()).narrow(options).space(), panel).operand_dtypes()
        except UsageError:
            return False
        return True

    def narrow(self, options: Options) -> Options:
        if self.ops is None:
            return options
        allowed = options.space().ops or OPS
        return structs.replace(options, ops=tuple(op for op in self.ops + self.companions if op in allowed))

    def fuzz(self, options: Options, seed: int, listener: Listener, earlier: list[Finding]) -> Recorder:
        """`earlier` findings are recognized when they are met again, and not shrunk a second time."""
        options = self.narrow(options)
        seed = seed * len(FAMILIES) + FAMILIES.index(self)  # or two families could make the same graphs
        recorder = Recorder(new_summary(seed, []), None, listener, earlier)
        # Always one worker: under pytest, it is pytest-xdist that spreads the work.
        with closing(InProcessPool(options, seed, load_known(options.known), self.hint)) as pool:
            Campaign(options, pool, recorder).run()
        return recorder


def _ops_of(kind: type) -> tuple[str, ...]:
    return tuple(op for op, node_class in OPS.items() if issubclass(node_class, kind))


def _in_parts(case: Case, index: int) -> Case:
    return case if case.hints.window_parts > 1 else case.with_hints(window_parts=2 + index % 7)


def _mixed_layout(case: Case, index: int) -> Case:
    return case.with_hints(mixed_layout=True)


FAMILIES = (
    Family("reshape", ("reshape", "transpose"), ("constant",)),
    Family("broadcast", ("broadcast_to", *_ops_of(Broadcasting)), ("constant",)),
    Family("pooling", _ops_of(Pooling), ("pad",)),
    Family("weights_reshape", ("weights_reshape",), ("constant",)),
    Family("windows", hint=_in_parts),
    Family("mixed_layouts", _ops_of(Sliding), ("transpose", "pad", "constant"), _mixed_layout),
    Family("mixed_graphs"),
)
