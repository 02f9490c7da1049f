"""The route of a float graph: TensorFlow's lowering, then the real converter with all its rewrites."""

from collections.abc import Mapping
from typing import ClassVar

from ...graph import ops
from ...graph.case import Graph
from ..numpy_source import NumpySource
from ..tensorflow.lowering import TensorFlow
from .calls import MAX_MATMUL_RANK, MAX_PAD_RANK, Calls


class Converted(NumpySource, TensorFlow):
    reserved = Calls.reserved
    libraries: ClassVar[Mapping[str, str]] = {TensorFlow.framework: TensorFlow.version}
    quantized_kernels = explicit_max_pool = argmax_pool = False

    @staticmethod
    def converts(graph: Graph) -> bool:
        """Whether the graph converts to built-in operators. The rest would call back into TensorFlow."""
        for node in graph.nodes:
            kind = graph.types[node.name]
            if isinstance(node, ops.Pool) and (kind.rank == 5 or kind.dtype == "int32"):
                return False
            if isinstance(node, ops.Pad) and kind.rank > MAX_PAD_RANK:
                return False
            if isinstance(node, ops.Matmul) and kind.rank > MAX_MATMUL_RANK:
                return False
        return all(kind.dtype in ("float32", "int32", "bool") for kind in graph.types.values())

    def enclose(self, lines: list[str]) -> list[str]:
        specs = [f"tf.TensorSpec({list(kind.shape)}, tf.{kind.dtype})" for kind in self.graph.inputs.values()]
        return [
            f"@tf.function(input_signature=[{', '.join(specs)}], autograph=False)",
            f"def model({self.listed(self.graph.inputs)[1:-1]}):",
            *(f"    {line}" for line in lines),
            f"    return {self.listed(self.computed)}",
            "",
            "converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function()])",
            # By default, and by design, an infinite constant becomes the greatest finite float.
            "converter.canonicalizing_inf_as_min_max_float = False",
            "content = converter.convert()",
        ]
