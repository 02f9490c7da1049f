"""Statements that make a LiteRT model of a case, by one of two routes, and run it."""

from collections.abc import Hashable, Mapping
from typing import ClassVar

from ...graph.case import Case
from ...graph.tensor import DType
from ..base import Unsupported
from ..numpy_source import NumpySource, carried
from .converted import Converted
from .operators import Operators


class LiteRt(NumpySource):
    framework = "ai-edge-litert"
    version = "ai_edge_litert.__version__"
    # The converter folds constants with TensorFlow's kernels, which should not vary with the CPU's make.
    environment: ClassVar[Mapping[str, str]] = {"TF_ENABLE_ONEDNN_OPTS": "0"}
    imports = ("import ai_edge_litert.interpreter",)
    lacks = Operators.lacks
    resolver: ClassVar[str] = "AUTO"

    def __init__(self, case: Case, literal: bool = False) -> None:
        case = self.written_out(case)
        self.route = (
            Converted(case, literal=True) if Converted.converts(case.graph) else Operators(case, literal)
        )
        # The two share their names and arrays.
        vars(self).update(vars(self.route), literal=literal)
        vars(self).update(imports=(*self.imports, *self.route.imports), libraries=self.route.libraries)

    @classmethod
    def has_lowering(cls, op: str, dtype: DType) -> bool:
        return Operators.has_lowering(op, dtype)  # any graph may need that route

    @classmethod
    def join_key(cls, case: Case) -> Hashable | None:
        # Only the converter is slow, and a case in other company would not reach it.
        return Converted.converts(case.graph) or None

    def statements(self) -> list[str]:
        self.require_lowerings()
        if any(kind.dtype == "bfloat16" for kind in self.graph.inputs.values()):
            raise Unsupported("LiteRT takes no bfloat16")
        if not self.computed:
            return []
        needs_writer = self.literal and isinstance(self.route, Operators)
        return [
            *(carried(__package__, "flatbuffer.py") if needs_writer else ()),
            *self.route.statements(),
            f"resolver = ai_edge_litert.interpreter.OpResolverType.{self.resolver}",
            "interpreter = ai_edge_litert.interpreter.Interpreter(model_content=content, num_threads=1, "
            "experimental_op_resolver_type=resolver)",
            "interpreter.allocate_tensors()",
            f"for port, array in zip(interpreter.get_input_details(), {self.listed(self.graph.inputs)}):",
            '    interpreter.set_tensor(port["index"], array)',
            "interpreter.invoke()",
            f"{self.listed(self.computed)} = "
            '[interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]',
        ]


class LiteRtBuiltin(LiteRt):
    resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
