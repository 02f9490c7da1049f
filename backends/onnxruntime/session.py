"""Statements that run a case's ONNX export."""

import base64
import textwrap
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ...graph import ops
from ...graph.tensor import QUANTIZED, DType
from ...graph.text import printable
from ..base import Unsupported
from ..numpy_source import NumpySource
from ..registry import Support

LINE = 100


class OnnxRuntime(NumpySource):
    framework = "onnxruntime"
    version = "ort.__version__"
    environment: ClassVar[Mapping[str, str]] = {"ORT_DISABLE_TELEMETRY": "1"}
    imports = ("import onnxruntime as ort",)
    setup = (
        "ort.disable_telemetry_events()",
        "options = ort.SessionOptions()",
        "options.intra_op_num_threads = 1",
        "options.log_severity_level = 3",
    )
    reserved = frozenset({"ort", "options", "model", "session", "feeds"})

    @classmethod
    def support(cls, op: str, dtype: DType) -> Support:
        if dtype == "bfloat16" or dtype not in ops.OPS[op].dtypes(op):
            return "unsupported"
        composed = (
            op in ("not_equal", "squared_difference", "weights_reshape")
            or (op, dtype) in (("select", "bool"), ("quantize", "float16"))
            or (dtype == "int32" and op in ("prelu", "pool", "max_pool_indices"))
            # It fuses only these two into quantized kernels.
            or (
                dtype in QUANTIZED
                and issubclass(ops.OPS[op], ops.Broadcasting)
                and op not in ("add", "mul", "select")
            )
        )
        return "composed" if composed else "native"

    def statements(self) -> list[str]:
        from ...graph.onnx import to_onnx  # here, so that `support` needs no onnx
        from ...graph.onnx.export_windows import padding_fills_kernel, pool_axes

        graph = self.graph
        if any(kind.dtype == "bfloat16" for kind in graph.types.values()):
            raise Unsupported("ONNX Runtime has no bfloat16 arithmetic on the CPU")
        for node in graph.nodes:
            if isinstance(node, ops.MaxPoolIndices) and padding_fills_kernel(
                pool_axes(node, *graph.operand_types(node))
            ):
                raise Unsupported("ONNX Runtime wants less padding than the kernel has taps")
        model = to_onnx(self.case)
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
