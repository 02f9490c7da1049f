"""What a run is asked to do. The command line, pytest and pyproject.toml all fill in this one record."""

import math
from pathlib import Path

from msgspec import Struct

from ...backends.registry import DEFAULT_BACKENDS
from ...graph.errors import UsageError
from ...graph.plugins import load_plugins
from ...strategies.space import DEFAULT_MAX_ELEMENTS, DEFAULT_MAX_NODES, Space
from ..flags import FLAGS

DEFAULT_SECONDS = 30.0
MAX_WORKERS = 1024


class Options(Struct, frozen=True, kw_only=True):
    backends: tuple[str, ...] = DEFAULT_BACKENDS
    passes: tuple[str, ...] = ()  # the user's own, as module:function; they run before the built-in ones
    plugins: tuple[str, ...] = ()  # modules that define the user's own ops
    known: tuple[Path, ...] = ()  # folders of known findings, besides the one that ships
    cases: int | None = None
    time: float | None = None  # seconds; with neither limit, DEFAULT_SECONDS
    seed: int | None = None
    ops: tuple[str, ...] | None = None
    dtypes: tuple[str, ...] | None = None
    min_nodes: int = 1
    max_nodes: int = DEFAULT_MAX_NODES
    max_elements: int = DEFAULT_MAX_ELEMENTS
    max_findings: int | None = None
    min_checked: float | None = None  # the least share of its cases that each backend must check
    workers: int | None = None  # one, or for a soak as many as there is room for
    timeout: float = 10.0
    out: Path = Path("reports/latest")

    def __post_init__(self) -> None:
        for name in ("cases", "time", "max_findings", "workers", "timeout"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise UsageError(f"{name.replace('_', '-')} must be more than 0, not {value}")
        if self.workers and self.workers > MAX_WORKERS:
            raise UsageError(f"workers must be at most {MAX_WORKERS}, not {self.workers}")
        if self.min_checked is not None and not 0 <= self.min_checked <= 1:
            raise UsageError(f"min-checked must be from 0 to 1, not {self.min_checked}")
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise UsageError(f"seed must be from 0 to {2**63 - 1}, not {self.seed}")
        load_plugins(self.plugins)  # in a worker process too, as it unpickles its job
        self.space()

    @property
    def seconds(self) -> float:
        return self.time or (math.inf if self.cases else DEFAULT_SECONDS)

    def space(self) -> Space:
        return Space(
            ops=self.ops,
            dtypes=self.dtypes,
            min_nodes=self.min_nodes,
            max_nodes=self.max_nodes,
            max_elements=self.max_elements,
        )

    def flags(self) -> list[str]:
        """The command-line flags that ask for the same cases on the same backends, the seed aside."""
        flags, defaults = [], Options()
        for field in self.__struct_fields__:
            value, flag = getattr(self, field), f"--{FLAGS[field].name}"
            if field in ("seed", "out") or value == getattr(defaults, field):
                continue
            if FLAGS[field].repeatable:
                flags += [word for item in value for word in (flag, str(item))]
            elif field in ("time", "timeout"):
                flags += [flag, f"{value:f}".rstrip("0").rstrip(".") + "s"]
            else:
                flags += [flag, ",".join(value) if isinstance(value, tuple) else str(value)]
        return flags
