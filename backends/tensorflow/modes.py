"""TensorFlow's other ways to run the same ops."""

import platform
import sys
from collections.abc import Mapping
from typing import ClassVar

from ...graph.tensor import FLOATS
from ..lowering import Value
from .lowering import TensorFlow


class TensorFlowGraph(TensorFlow):
    """Grappler's rewrites, and oneDNN's kernels and fusions, which are the default on recent server CPUs."""

    environment: ClassVar[Mapping[str, str]] = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    decorator = "@tf.function(autograph=False)"

    def takes_channels_first(self, x: Value) -> bool:
        # Only oneDNN's kernels do, and these are the builds that are sure to have them.
        return x.dtype == "float32" and sys.platform == "linux" and platform.machine() == "x86_64"


class TensorFlowXla(TensorFlow):
    decorator = "@tf.function(jit_compile=True, autograph=False)"
    quantized_kernels = explicit_max_pool = argmax_pool = False

    def takes_channels_first(self, x: Value) -> bool:
        return x.dtype in FLOATS
