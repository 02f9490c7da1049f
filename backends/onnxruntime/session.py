"""Statements that run a case's ONNX export."""

import base64
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...graph import ops
from ...graph.tensor import DType
from ...graph.text import printable
from ..base import Unsupported
from ..numpy_source import NumpySource

if TYPE_CHECKING:
    from onnx import ModelProto

LINE = 100
# The ONNX ops that are an op's own kernels, where its definition names no direct form.
KERNELS = {
    "reshape": {"Reshape"},
    "transpose": {"Transpose"},
    "pad": {"Pad"},
    "broadcast_to": {"Expand"},
    "clamp": {"Clip", "Relu"},
    "quantize": {"QuantizeLinear"},
    "dequantize": {"DequantizeLinear"},
    "pool": {"MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool"},
    "max_pool_indices": {"MaxPool"},
    "conv2d": {"Conv"},
}
# After a conversion, a kernel runs in another dtype than the node's, unless the runtime fuses the two.
CONVERSIONS = {"Cast", "DequantizeLinear"}
FUSED_WITH_CONVERSIONS = {"Add", "Mul", "AveragePool", "GlobalAveragePool"}


def _is_native(op: str, op_types: list[str]) -> bool:
    form = ops.OPS[op].direct_form(op)
    for at, op_type in enumerate(op_types):
        if op_type in ({form.op_type} if form else KERNELS.get(op, ())):
            return op_type in FUSED_WITH_CONVERSIONS or CONVERSIONS.isdisjoint(op_types[:at])
    return False


class OnnxRuntime(NumpySource):
    framework = "onnxruntime"
    version = "ort.__version__"
    environment: ClassVar[Mapping[str, str]] = {"ORT_DISABLE_TELEMETRY": "1"}
    lacks = ("bfloat16",)
    imports = ("import onnxruntime as ort",)
    setup = (
        "ort.disable_telemetry_events()",
        "options = ort.SessionOptions()",
        "options.intra_op_num_threads = 1",
        "options.log_severity_level = 3",
    )
    reserved = frozenset({"ort", "options", "model", "session", "feeds"})

    @classmethod
    def has_lowering(cls, op: str, dtype: DType) -> bool:
        definition = ops.OPS[op]
        return op == "constant" or bool(definition.direct_form(op)) or "to_onnx" in vars(definition)

    def _note_kernels(self, model: "ModelProto") -> None:
        """Read off the model which nodes became a kernel of their own."""
        written: dict[str, list[str]] = {}
        op_types: list[str] = []
        for each in model.graph.node:
            op_types.append(each.op_type)
            if each.output[0] in self.graph.types:  # a node's last ONNX node gives the result under its name
                written[each.output[0]], op_types = op_types, []
        for node in self.graph.nodes:
            if isinstance(node, ops.Constant) or _is_native(node.op, written.get(node.name, [])):
                self.native.add((node.name, node.op))

    def statements(self) -> list[str]:
        from ...graph.onnx import to_onnx  # here, so that the backends can be listed without onnx
        from ...graph.onnx.export_windows import padding_fills_kernel, pool_axes

        self.require_lowerings()
        graph = self.graph
        if any(kind.dtype == "bfloat16" for kind in graph.types.values()):
            raise Unsupported("ONNX Runtime has no bfloat16 arithmetic on the CPU")
        for node in graph.nodes:
            if isinstance(node, ops.MaxPoolIndices) and padding_fills_kernel(
                pool_axes(node, *graph.operand_types(node))
            ):
                raise Unsupported("ONNX Runtime wants less padding than the kernel has taps")
        model = to_onnx(self.case)
        self._note_kernels(model)
        if self.literal:
            from onnx.printer import to_text

            # The bytes spare the script the onnx package.
            lines = [
                f"# {textwrap.shorten(printable(line), 2 * LINE)}" for line in to_text(model).splitlines()
            ]
            encoded = base64.b64encode(model.SerializeToString()).decode()
            rows = [f'    "{encoded[start : start + LINE]}"' for start in range(0, len(encoded), LINE)]
            lines += ["model = base64.b64decode(", *rows, ")"]
        else:
            lines = [f"model = {self.data(np.frombuffer(model.SerializeToString(), np.uint8))}.tobytes()"]
        return [
            *lines,
            'session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)',
            f"feeds = dict(zip([x.name for x in session.get_inputs()], {self.listed(graph.inputs)}))",
            f"{self.listed(graph.outputs)} = session.run(None, feeds)",
        ]
