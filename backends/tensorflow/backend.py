"""The TensorFlow runners."""

import inspect
import os
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from ...graph.case import Case
from ...graph.tensor import Array, TensorType
from ..source import Source
from ..source_backend import SourceBackend
from .lowering import TensorFlow
from .modes import TensorFlowGraph, TensorFlowXla


class TensorFlowRunner(SourceBackend):
    def __init__(self) -> None:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        super().__init__()
        self.tf = self.scope["tf"]
        self.tf.get_logger().setLevel("ERROR")
        self.tf.config.threading.set_inter_op_parallelism_threads(1)
        self.tf.debugging.disable_traceback_filtering()  # it wraps every call
        from tensorflow.python.util._pywrap_util_port import IsMklEnabled

        # Left alone, TensorFlow chooses by the CPU. Written down, its choice reaches the greeting and the
        # reproducers, so that a finding repeats on a machine that would choose otherwise.
        self.uses_onednn = IsMklEnabled()
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(self.uses_onednn))

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        return self.tf.constant(array)

    def to_numpy(self, tensor: Any) -> Array:
        return np.asarray(tensor.numpy())


class _Bare:
    """A module whose functions lack their outer wrappers. Those serve only other types than plain tensors."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._module, name)
        if isinstance(value, ModuleType):
            value = _Bare(value)
        elif inspect.isfunction(value):
            value = inspect.unwrap(value)
        setattr(self, name, value)
        return value


class TensorFlowBackend(TensorFlowRunner):
    name = "tensorflow"
    source: ClassVar[type[Source]] = TensorFlow
    allow: ClassVar[Sequence[str]] = ("flush_subnormals", "nan_in_max_pool", "half_accumulate")

    def __init__(self) -> None:
        super().__init__()
        from tensorflow.python import pywrap_tfe
        from tensorflow.python.eager import context
        from tensorflow.python.framework import ops
        from tensorflow.python.ops import gen_array_ops

        # By default each new set of attributes is first wrapped in a function of one op, which takes ten
        # times as long as the call. The kernel is the same without, unless oneDNN is on: its kernels are put
        # in by a rewrite of that function.
        context.ensure_initialized()
        pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(context.context()._handle, self.uses_onednn)
        self.scope["tf"] = bare = _Bare(self.tf)
        # These two call their op through a second layer of wrappers, and with the same arguments.
        vars(bare).update(transpose=gen_array_ops.transpose, reshape=gen_array_ops.reshape)
        # What tf.constant comes down to, which takes twice as long.
        self._tensor = partial(ops.EagerTensor, device=context.context().device_name)
        self.int32_tensor = lru_cache(2**14)(partial(self._tensor, dtype=self.tf.int32.as_datatype_enum))

    def to_framework(self, array: Array, kind: TensorType) -> Any:
        return self._tensor(array.copy())

    def bound(self, arguments: dict[str, object]) -> dict[str, object]:
        # TensorFlow would make these very tensors, but takes longer over that than over most kernels.
        return {name: self.int32_tensor(x) if isinstance(x, tuple) else x for name, x in arguments.items()}


class _CompilingRunner(TensorFlowRunner):
    literal = compiles = True

    def run(self, case: Case) -> Sequence[Array]:
        try:
            return super().run(case)
        except self.tf.errors.OpError as error:
            # They all open with "Graph execution error", and the first line tells one error from another.
            if found := re.search(r"^(.+)\n\s*\[\[\{\{node ", error.message, re.MULTILINE):
                raise type(error)(error.node_def, error.op, f"{found[1]}\n{error.message}") from None
            raise


class TensorFlowGraphBackend(_CompilingRunner):
    name = "tensorflow-graph"
    source = TensorFlowGraph
    allow = (*TensorFlowBackend.allow, "reassociate")


class TensorFlowXlaBackend(_CompilingRunner):
    name = "tensorflow-xla"
    source = TensorFlowXla
    allow = (
        "flush_subnormals",
        "nan_in_minmax",
        "reassociate",
        "half_accumulate_folded",
        "half_accumulate:softmax",
    )
