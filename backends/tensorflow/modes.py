"""TensorFlow's other ways to run the same ops."""

from collections.abc import Mapping
from typing import ClassVar

from .lowering import TensorFlow


class TensorFlowGraph(TensorFlow):
    """Grappler's rewrites, and oneDNN's kernels and fusions, which are the default on recent server CPUs."""

    environment: ClassVar[Mapping[str, str]] = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    decorator = "@tf.function(autograph=False)"


class TensorFlowXla(TensorFlow):
    decorator = "@tf.function(jit_compile=True, autograph=False)"
    quantized_kernels = explicit_max_pool = argmax_pool = False
