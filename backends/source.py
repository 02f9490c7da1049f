"""Python source that runs a case on a framework. A runner executes it, and a reproducer prints it.

Nothing here imports a framework, and no text of the user's reaches the source as code.
"""

import builtins
import keyword
import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..graph.case import Case, Graph
from ..graph.expansion import expanded
from ..graph.ops import OPS
from ..graph.tensor import DTYPES, NUMPY_DTYPE, Array, DType
from ..graph.text import short_float
from .base import Unsupported

LITERAL_ELEMENTS = 1024  # a larger array is bound to a name instead of being written out
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_PYTHON_NAMES = frozenset([*keyword.kwlist, *dir(builtins)])
_SCRIPT_NAMES = frozenset(
    {"base64", "os", "sys", "zlib", "np", "inf", "nan", "ok", "actual", "expected", "low", "high"}
    | {"inside", "choices", "may_be_nan", "only_infinite"}
)


@lru_cache(4096)
def _short(value: float) -> float:
    # Close to the greatest float, fewer digits would round past it, which frameworks refuse.
    return short_float(value) if abs(value) < 1e38 else value


def number(value: float) -> str:
    """A literal that reads back as the same float32 or integer. Scripts import `inf` and `nan`."""
    return repr(_short(value) if isinstance(value, float) and value else value)


def nested_list(array: Array) -> str:
    def text(item: object) -> str:
        return f"[{', '.join(map(text, item))}]" if isinstance(item, list) else number(item)  # type: ignore[arg-type]

    return text(array.tolist())


def plain_numpy(array: Array) -> Array:
    """The same values in a dtype that NumPy has of its own."""
    return array.astype(np.float32) if array.dtype == NUMPY_DTYPE["bfloat16"] else array


@lru_cache(4096)
def _is_plain(name: str, reserved: frozenset[str]) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and not (
        name in _PYTHON_NAMES or name in _SCRIPT_NAMES or name in reserved
    )


class Source:
    """The statements that take a case's inputs to its outputs. A subclass speaks one framework."""

    framework: ClassVar[str]
    version: ClassVar[str]  # an expression
    libraries: ClassVar[Mapping[str, str]] = {}  # likewise, for other packages that take part
    environment: ClassVar[Mapping[str, str]] = {}  # set before the imports
    imports: ClassVar[tuple[str, ...]]
    setup: ClassVar[tuple[str, ...]] = ()  # statements run once, after the imports
    reserved: ClassVar[frozenset[str]]  # the names that the subclass's own statements bind
    lacks: ClassVar[tuple[DType, ...]] = ()  # the dtypes that no op may be given

    def __init__(self, case: Case, literal: bool = False) -> None:
        """`literal` writes numbers out. Otherwise they are bound to names, so that a line compiles once."""
        self.case = self.written_out(case)
        self.graph = self.case.graph
        self.literal = literal
        self.arrays: dict[str, Array] = {}  # what the statements expect to find bound
        self.arguments: dict[str, object] = {}  # likewise; always empty if `literal`
        self.native: set[tuple[str, str]] = set()  # the name and op of each node that reached its kernel
        self._group = self._grouped = 0
        self._suffixes: dict[str, int] = {}
        # Plain names go first, so that none is lost to another name's stand-in.
        self.names = {name: name for name in self.graph.types if _is_plain(name, self.reserved)}
        self._taken = set(self.names)
        for name in self.graph.types:
            if name not in self.names:
                self.names[name] = self.fresh(re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_"))

    def fresh(self, wish: str) -> str:
        """An unused identifier, as close as can be to a wish made of letters, digits and underscores."""
        name = stem = (wish if wish[:1].isalpha() else f"v{wish}")[:32]
        while name in self._taken or not _is_plain(name, self.reserved):
            self._suffixes[stem] = self._suffixes.get(stem, 1) + 1
            name = f"{stem}{self._suffixes[stem]}"
        self._taken.add(name)
        return name

    def data(self, array: Array, wish: str = "data") -> str:
        """An expression for an array's values: nested lists, or the name of a NumPy array."""
        array = plain_numpy(array)
        if self.literal and array.size <= LITERAL_ELEMENTS:
            return nested_list(array)
        name = self.fresh(wish)
        self.arrays[name] = array
        return name

    def begin_group(self) -> None:
        """Arguments are numbered afresh, so that a node's lines do not vary with the nodes before it."""
        self._group, self._grouped = self._group + 1, len(self.arguments)

    def argument(self, value: object) -> str:
        """An expression for a number, a keyword of the framework's, or a list or tuple of integers."""
        if self.literal:
            return number(value) if isinstance(value, float) else repr(value).replace("'", '"')
        name = f"_{self._group}_{len(self.arguments) - self._grouped}"
        self.arguments[name] = _short(value) if isinstance(value, float) and value else value
        return name

    @classmethod
    def has_lowering(cls, op: str, dtype: DType) -> bool:
        raise NotImplementedError

    @classmethod
    def takes(cls, op: str, dtype: DType) -> bool:
        """Whether the op can be written for operands of the dtype, if only with some attributes."""
        valid = dtype not in cls.lacks and dtype in OPS[op].dtypes(op)
        return valid and (cls.has_lowering(op, dtype) or OPS[op].is_formula)

    @classmethod
    def written_out(cls, case: Case) -> Case:
        """The case with each op that has a formula and no lowering replaced by that formula."""
        graph = expanded(case.graph, keep=lambda node: cls.has_lowering(node.op, case.graph.dtype_of(node)))
        return case if graph is case.graph else case.with_graph(graph)

    @classmethod
    def claims(cls) -> tuple[list[str], list[str]]:
        """The ops and the dtypes for a greeting."""
        ops = [op for op in OPS if any(cls.takes(op, dtype) for dtype in DTYPES)]
        return ops, [dtype for dtype in DTYPES if any(cls.takes(op, dtype) for op in ops)]

    def require_lowerings(self) -> None:
        for node in self.graph.nodes:
            dtype = self.graph.dtype_of(node)
            if dtype in self.lacks or not self.has_lowering(node.op, dtype):
                raise Unsupported(f"{self.framework} has no {node.op} for {dtype}")

    def composed(self, graph: Graph) -> list[str]:
        """The nodes for which `statements` wrote no call of the framework's kernel for their op and dtype."""
        return [node.name for node in graph.nodes if (node.name, node.op) not in self.native]

    @classmethod
    def join_key(cls, case: Case) -> Hashable | None:
        """Cases with the same answer may be joined into one. None is for a case that is to run alone."""
        return True

    def statements(self) -> list[str]:
        """Lines that find each input under `names[input]`, and leave each output under `names[output]`."""
        raise NotImplementedError

    def input_statements(self, name: str) -> list[str]:
        """Lines of a reproducer that make an input just as the runner does."""
        raise NotImplementedError

    def as_numpy(self, name: str) -> str:
        """An expression for an output as a NumPy array: float32 for bfloat16, and codes if quantized."""
        raise NotImplementedError

    def has_dtype(self, name: str) -> str:
        """A condition that an output has its dtype. The result of `as_numpy` is called `actual`."""
        raise NotImplementedError

    def storage(self, name: str) -> str | None:
        """An expression for the bytes that hold an input, if the framework could change them."""
        return None


def best_support(source_class: type[Source], cases: Iterable[Case]) -> str:
    """`native` if every node of some case is, else `composed` if some case can be written at all."""
    level = "unsupported"
    for case in cases:
        with suppress(Unsupported):
            source = source_class(case)
            source.statements()
            if not source.composed(case.graph):
                return "native"
            level = "composed"
    return level
