"""A backend that executes generated source."""

import gc
import linecache
import os
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

from ..graph.case import Case
from ..graph.tensor import Array, TensorType
from .base import Backend
from .source import Source

_FILE = "<case>"


class SourceBackend(Backend):
    """It imports its framework as a reproducer does: by running the source's own imports and setup."""

    source: ClassVar[type[Source]]
    literal: ClassVar[bool] = False  # whether constants must be written out, for a compiler to see them

    def __init__(self) -> None:
        os.environ.update(self.source.environment)
        warnings.simplefilter("ignore")
        self.scope: dict[str, Any] = {"__name__": "case"}
        # An import makes a million lasting objects, which the collector would scan again and again.
        gc.disable()
        try:
            prelude = ("from math import inf, nan", "import numpy as np", *self.source.imports)
            exec("\n".join([*prelude, *self.source.setup]), self.scope)
        finally:
            gc.freeze()
            gc.enable()
        self.version = str(eval(self.source.version, self.scope))

    def run(self, case: Case) -> Sequence[Array]:
        source = self.source(case, self.literal)
        lines = source.statements()
        scope = self.scope | source.arrays
        for name, kind in case.graph.inputs.items():
            scope[source.names[name]] = self.to_framework(case.values[name], kind)
        linecache.cache[_FILE] = (0, None, lines, _FILE)  # so that a traceback shows the call
        exec(compile("\n".join(lines), _FILE, "exec"), scope)
        return [self.to_numpy(scope[source.names[name]]) for name in case.graph.outputs]

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        raise NotImplementedError

    def to_numpy(self, tensor: Any) -> Array:
        raise NotImplementedError
