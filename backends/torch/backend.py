"""The PyTorch runners."""

import os
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ...graph.case import Case
from ...graph.tensor import DTYPES, NUMPY_DTYPE, QUANTIZED, Array, TensorType
from ..base import Unsupported
from ..source_backend import SourceBackend
from .lowering import QUANTIZED_DTYPE, Torch
from .modes import TorchCompile, TorchMkldnn, TorchQnnpack


class TorchBackend(SourceBackend):
    name = "torch"
    source: ClassVar[type[Torch]] = Torch
    hints = ("memory",)
    allow: ClassVar[Sequence[str]] = ("flush_subnormals:conv2d:matmul:bfloat16",)
    unquantized = ""  # why quantized cases are declined, if they are

    def prepare(self, lines: list[str]) -> None:
        """PyTorch has deprecated quantization. Without it, the other dtypes are still claimed."""
        super().prepare([line for line in lines if "quantiz" not in line])
        self.torch = self.scope["torch"]
        try:
            super().prepare([*(line for line in lines if "quantiz" in line), self.source.quantization_probe])
        except Exception as error:
            self.unquantized = f"this PyTorch has no quantized tensors ({type(error).__name__}: {error})"
            self.dtypes = [dtype for dtype in DTYPES if dtype not in QUANTIZED]

    def run(self, case: Case) -> Sequence[Array]:
        if self.unquantized and any(kind.quant for kind in case.graph.types.values()):
            raise Unsupported(self.unquantized)
        return super().run(case)

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        """A tensor on the array's own memory, so that strides are real and a stray write shows."""
        if kind.quant is None:
            return self._plain(array, kind)
        codes, dtype = self._plain(array, kind), getattr(self.torch, QUANTIZED_DTYPE[kind.dtype])
        empty = self.torch._empty_affine_quantized(
            (0,), scale=kind.quant.scale, zero_point=kind.quant.zero_point, dtype=dtype
        )
        return empty.set_(codes.untyped_storage(), 0, codes.shape, codes.stride())

    def _plain(self, array: Array, kind: TensorType) -> Any:
        if kind.dtype == "bfloat16":
            return self.torch.from_numpy(array.view(np.int16)).view(self.torch.bfloat16)
        return self.torch.from_numpy(array)

    def to_numpy(self, tensor: Any) -> Array:
        if tensor.dtype == self.torch.bfloat16:
            return np.asarray(tensor.view(self.torch.int16).numpy()).view(NUMPY_DTYPE["bfloat16"])
        return np.asarray((tensor.int_repr() if tensor.is_quantized else tensor).numpy())


class TorchMkldnnBackend(TorchBackend):
    name = "torch-mkldnn"
    source = TorchMkldnn
    allow = (*TorchBackend.allow, "flush_subnormals:softmax:float32")


class TorchQnnpackBackend(TorchBackend):
    name = "torch-qnnpack"
    source = TorchQnnpack


class TorchCompileBackend(TorchBackend):
    name = "torch-compile"
    source = TorchCompile
    literal = compiles = True

    def __init__(self) -> None:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        super().__init__()
        from torch._inductor.utils import fresh_cache

        self.fresh_cache = fresh_cache
        # Without a C++ compiler or Python's headers, every case would pass for a finding.
        # This one kernel stays in the usual cache, with the slow probes of the CPU that come before it.
        try:
            self.torch.compile(lambda x: x + x)(self.torch.ones(64))
        except Exception as error:
            sys.exit(f"torch.compile does not work on this machine: {str(error).strip().splitlines()[0]}")

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        return self._plain(array, kind)

    def run(self, case: Case) -> Sequence[Array]:
        # No case meets what an earlier one left: no guard, no recompile count, and no file on disk.
        self.torch.compiler.reset()
        try:
            with self.fresh_cache():
                return super().run(case)
        except self.torch._dynamo.exc.TorchDynamoException:
            # Dynamo wraps a wrong call of ours in an error of its own, so see how the lines run without it.
            with self.torch.compiler.set_stance("force_eager"):
                super().run(case)
            raise
