"""The built-in fuzzing tests: each is a campaign over one family of cases."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from ...graph.case import Case
from ...graph.errors import UsageError
from ...graph.ops import OPS, Constant, Node, Pad, Pooling, Rearranging, Sliding, Transpose, WeightsReshape
from ..campaign.events import Listener
from ..campaign.fuzzing import Campaign
from ..campaign.options import Options
from ..campaign.pool import InProcessPool
from ..campaign.recorder import Recorder, new_summary
from ..campaign.worker import HintSetter, Job
from ..running.panel import open_panel
from ..running.runner import Runner
from ..runs.records import Finding
from ..triage.known import load_known


class Family(NamedTuple):
    name: str
    holds: Callable[[type[Node]], bool] | None = None  # which ops it is about; None for all
    companions: tuple[type[Node], ...] = ()  # ops that may appear too, but are no reason to run the test
    hint: HintSetter | None = None

    def applies(self, options: Options, panel: Mapping[str, Runner]) -> bool:
        """Whether the options leave it any case, on any backend."""
        return bool(self._backends(options, panel))

    def _backends(self, options: Options, panel: Mapping[str, Runner]) -> tuple[str, ...]:
        found = []
        for runner in panel.values():
            with suppress(UsageError):
                space = self._replace(companions=())._narrow(options).space()
                space.claimed_by(runner.greeting.ops, runner.greeting.dtypes).operand_dtypes()
                found.append(runner.spec)
        return tuple(found)

    def _narrow(self, options: Options) -> Options:
        if not (holds := self.holds):
            return options
        ops = [op for op in options.space().ops or OPS if holds(OPS[op]) or OPS[op] in self.companions]
        return structs.replace(options, ops=tuple(ops))

    def fuzz(self, options: Options, seed: int, listener: Listener, earlier: list[Finding]) -> Recorder:
        """`earlier` findings are recognized when they are met again, and not shrunk a second time."""
        if self.holds:  # in a test of all ops, a backend that can be given none is an error
            backends = self._backends(options, open_panel(options.backends, options.timeout))
            options = structs.replace(self._narrow(options), backends=backends)
        seed = seed * len(FAMILIES) + FAMILIES.index(self)  # or two families could make the same graphs
        recorder = Recorder(new_summary(seed, []), None, listener, earlier)
        # Always one worker: under pytest, it is pytest-xdist that spreads the work.
        pool = InProcessPool(Job(options, seed, load_known(options.known)), self.hint)
        Campaign(options, pool, recorder).run()
        return recorder


def _broadcasts(definition: type[Node]) -> bool:
    return any(axes.broadcasts for axes in definition.signature.entries.values())


def _in_parts(case: Case, index: int) -> Case:
    return case if case.hints.window_parts > 1 else case.with_hints(window_parts=2 + index % 7)


def _mixed_layout(case: Case, index: int) -> Case:
    return case.with_hints(mixed_layout=True)


FAMILIES = (
    Family("reshape", lambda op: issubclass(op, Rearranging) and not _broadcasts(op), (Constant,)),
    Family("broadcast", _broadcasts, (Constant,)),
    Family("pooling", lambda op: issubclass(op, Pooling), (Pad,)),
    Family("weights_reshape", lambda op: op is WeightsReshape, (Constant,)),
    Family("windows", hint=_in_parts),
    Family("mixed_layouts", lambda op: issubclass(op, Sliding), (Transpose, Pad, Constant), _mixed_layout),
    Family("mixed_graphs"),
)
