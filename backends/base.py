"""What a Python backend is."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..graph.case import Case
from ..graph.expansion import expanded
from ..graph.ops import Constant, Node
from ..graph.tensor import Array
from .registry import is_built_in


class Unsupported(Exception):
    """Raise this for a case that the backend does not claim. Any other exception is a finding."""


class Backend:
    """Subclass it, and implement `run_node`, or `run` to take the whole graph at once."""

    name: str = ""  # the class's name, if empty
    version: str = "0"
    libraries: Mapping[str, str] = {}  # the versions of other packages that take part in an answer
    machine: str = ""  # where the kernels run, if that is not the runner's own architecture
    ops: Sequence[str] | None = None  # None claims them all
    dtypes: Sequence[str] | None = None
    hints: ClassVar[Sequence[str]] = ("memory",)  # those that it acts on, which coverage then credits
    allow: ClassVar[Sequence[str]] = ()  # traits that widen the accepted results
    compiles: ClassVar[bool] = False  # each graph has a fixed cost, so send me several cases joined into one
    composed: Sequence[str] = ()  # `run` may set it to the nodes that reached no kernel for their own op

    def run(self, case: Case) -> Sequence[Array]:
        """The graph's outputs, in order. `case.values` are laid out as the `memory` hint asks."""
        formulas = [node.name for node in case.graph.nodes if node.is_formula and not self.has_kernel(node)]
        if formulas or self.composed:
            self.composed = formulas
            case = case.with_graph(expanded(case.graph, keep=self.has_kernel))
        values = dict(case.values)
        for node in case.graph.nodes:
            if isinstance(node, Constant):
                values[node.name] = node.value.array
            else:
                values[node.name] = self.run_node(node, [values[name] for name in node.inputs], case)
        return [values[name] for name in case.graph.outputs]

    def has_kernel(self, node: Node) -> bool:
        """Whether `run_node` gets a node whose op is a formula, or else the nodes of that formula.

        A user's backend is there to test its kernel for the op, and a built-in one has none unless it says.
        """
        return not is_built_in(type(self))

    def run_node(self, node: Node, operands: list[Array], case: Case) -> Array:
        """One node's result. `case.graph.types` has the shape, dtype and quant of every value."""
        raise NotImplementedError(f"{type(self).__name__} must implement run_node or run")
