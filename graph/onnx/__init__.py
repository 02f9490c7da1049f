"""ONNX in and out. Only this package needs `onnx`, so import it where it is used."""

from importlib.util import find_spec

from ..errors import UsageError

if not find_spec("onnx"):
    raise UsageError('ONNX models need the onnx package; to install: pip install ".[all]"')

from .export import to_onnx
from .model import Model, Skipped, read_model

__all__ = ["Model", "Skipped", "read_model", "to_onnx"]
