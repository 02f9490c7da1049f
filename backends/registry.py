"""The built-in backends. Importing this module imports no framework."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class BuiltIn(NamedTuple):
    """Where a built-in backend lives, as `module:name` below this package."""

    backend: str  # its Backend class, which only a runner may import
    source: str  # its `Source` subclass, which gives reproducers, or a module with `support(op, dtype)`
    requires: tuple[str, ...]  # the import names of the packages it needs
    install: str = "pip install ."


_EXTRA = 'pip install ".[all]"'
_LITERT = ("ai_edge_litert", "tensorflow")

BUILT_IN = {
    "cpu": BuiltIn("cpu.backend:CpuBackend", "cpu.support", ("numba",)),
    "torch": BuiltIn("torch.backend:TorchBackend", "torch.lowering:Torch", ("torch",)),
    "tensorflow": BuiltIn(
        "tensorflow.backend:TensorFlowBackend", "tensorflow.lowering:TensorFlow", ("tensorflow",)
    ),
    "torch-compile": BuiltIn("torch.backend:TorchCompileBackend", "torch.modes:TorchCompile", ("torch",)),
    "torch-mkldnn": BuiltIn("torch.backend:TorchMkldnnBackend", "torch.modes:TorchMkldnn", ("torch",)),
    "torch-qnnpack": BuiltIn("torch.backend:TorchQnnpackBackend", "torch.modes:TorchQnnpack", ("torch",)),
    "tensorflow-graph": BuiltIn(
        "tensorflow.backend:TensorFlowGraphBackend", "tensorflow.modes:TensorFlowGraph", ("tensorflow",)
    ),
    "tensorflow-xla": BuiltIn(
        "tensorflow.backend:TensorFlowXlaBackend", "tensorflow.modes:TensorFlowXla", ("tensorflow",)
    ),
    "litert": BuiltIn("litert.backend:LiteRtBackend", "litert.interpreter:LiteRt", _LITERT, _EXTRA),
    "litert-builtin": BuiltIn(
        "litert.backend:LiteRtBuiltinBackend", "litert.interpreter:LiteRtBuiltin", _LITERT, _EXTRA
    ),
    "onnxruntime": BuiltIn(
        "onnxruntime.backend:OnnxRuntimeBackend",
        "onnxruntime.session:OnnxRuntime",
        ("onnx", "onnxruntime"),
        _EXTRA,
    ),
    # PyArmNN lives in another interpreter, so its runner looks for it there.
    "armnn": BuiltIn(
        "armnn.backend:ArmNNBackend",
        "armnn.layers:ArmNN",
        (),
        "apt install python3-pyarmnn libarmnn-cpuref-backend22",
    ),
}
DEFAULT_BACKENDS = ("cpu", "torch", "tensorflow")


def resolve(path: str) -> Any:
    return resolve_name(f"{__package__}.{path}")


def is_built_in(backend_class: type) -> bool:
    """A user's subclass is not, whatever it calls itself."""
    path = f"{backend_class.__module__}:{backend_class.__qualname__}"
    return any(path == f"{__package__}.{entry.backend}" for entry in BUILT_IN.values())
