"""The ONNX Runtime runner."""

from ..numpy_source import NumpyBackend
from .session import OnnxRuntime


class OnnxRuntimeBackend(NumpyBackend):
    name = "onnxruntime"
    source = OnnxRuntime
    allow = ("nan_in_max_pool", "flush_subnormals:softmax:float32")
