"""The ONNX Runtime runner."""

from ..numpy_source import NumpyBackend, claims
from .session import OnnxRuntime


class OnnxRuntimeBackend(NumpyBackend):
    name = "onnxruntime"
    source = OnnxRuntime
    ops, dtypes = claims(OnnxRuntime)
    allow = ("nan_in_max_pool",)
