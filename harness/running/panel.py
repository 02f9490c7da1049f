"""The backends of a run. Runners are kept for the life of the process, since each takes seconds to start."""

import atexit
from collections import Counter
from collections.abc import Sequence

from ...backends.registry import BUILT_IN
from ...graph.plugins import runner_environment
from ..runs.records import OPTIMIZER
from .runner import Runner, command_for

_runners: dict[tuple[object, ...], Runner] = {}


def canonical(spec: str) -> str:
    return spec.strip().lower() if spec.strip().lower() in BUILT_IN else spec


def open_panel(specs: Sequence[str], timeout: float) -> dict[str, Runner]:
    """A started runner for each --backend text, by the name in its greeting, with a suffix on a clash."""
    specs = [canonical(spec) for spec in specs]
    for spec in specs:
        command_for(spec)  # a misspelt name is refused before anything is launched
    runners = []
    for index, spec in enumerate(specs):
        key = (spec, specs[:index].count(spec), *runner_environment().values())
        if key not in _runners:
            _runners[key] = Runner(spec, timeout)
        runners.append(_runners[key])
    panel: dict[str, Runner] = {}
    uses = Counter([OPTIMIZER])
    for runner in runners:
        runner.timeout = timeout
        runner.start()
        name = base = runner.greeting.name
        uses[base] += 1
        while name in panel or name == OPTIMIZER:
            name = f"{base}-{uses[base]}"
            uses[base] += name in panel
        panel[name] = runner
    return panel


@atexit.register
def close_runners() -> None:
    while _runners:
        runner = _runners.popitem()[1]
        # A user's runner may have a log or a profile to finish. Ours have nothing to lose.
        runner.stop(grace=0 if runner.spec in BUILT_IN else 1)
