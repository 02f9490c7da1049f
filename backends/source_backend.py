"""A backend that executes generated source."""

import gc
import os
import warnings
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, ClassVar

from ..graph.case import Case
from ..graph.tensor import Array, TensorType
from .base import Backend
from .blame import SCOPE_NAME, owning_up
from .source import Source


@lru_cache(2**14)
def _compiled(line: str) -> CodeType:
    return compile(line, f"<{line}>", "exec")  # a traceback then shows the call


class SourceBackend(Backend):
    """It imports its framework as a reproducer does: by running the source's own imports and setup."""

    source: ClassVar[type[Source]]
    hints: ClassVar[Sequence[str]] = ()  # most frameworks copy their inputs to memory of their own
    literal: ClassVar[bool] = False  # whether to write numbers out, as a compiler needs them

    def __init_subclass__(cls) -> None:
        if missing := getattr(vars(cls).get("source"), "__abstractmethods__", None):
            raise TypeError(f"{cls.source.__name__} lacks {', '.join(sorted(missing))}")

    def __init__(self) -> None:
        self.ops, self.dtypes = self.source.claims()
        os.environ.update(self.source.environment)
        warnings.simplefilter("ignore")
        self.scope: dict[str, Any] = {"__name__": SCOPE_NAME}
        # An import makes a million lasting objects, which the collector would scan again and again.
        gc.disable()
        try:
            self.prepare(
                ["from math import inf, nan", "import numpy as np", *self.source.imports, *self.source.setup]
            )
        finally:
            gc.freeze()
            gc.enable()
        self.version = str(eval(self.source.version, self.scope))

    def prepare(self, lines: list[str]) -> None:
        exec("\n".join(lines), self.scope)

    def run(self, case: Case) -> Sequence[Array]:
        with owning_up():
            return self._run(case)

    def _run(self, case: Case) -> Sequence[Array]:
        source = self.source(case, self.literal)
        lines = source.statements()
        self.composed = source.composed(case.graph)
        scope = self.scope | source.arrays | self.bound(source.arguments)
        for name, kind in case.graph.inputs.items():
            scope[source.names[name]] = self.to_framework(case.values[name], kind)
        if self.literal or any(line.startswith(" ") for line in lines):
            exec("\n".join(lines), scope)
        else:
            for line in lines:
                exec(_compiled(line), scope)
        return [self.to_numpy(scope[source.names[name]]) for name in case.graph.outputs]

    def bound(self, arguments: dict[str, object]) -> dict[str, object]:
        return arguments

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        raise NotImplementedError

    def to_numpy(self, tensor: Any) -> Array:
        raise NotImplementedError
