"""The optimizer: named, pure rewrites of a graph, one module each."""

from .add_broadcast_reshapes import add_broadcast_reshapes
from .cancel_inverse_transposes import cancel_inverse_transposes
from .delete_broadcast_to import delete_broadcast_to
from .fold_dequantize_into_constant import fold_dequantize_into_constant
from .fold_pad_into_conv import fold_pad_into_conv
from .fold_pad_into_pool import fold_pad_into_pool
from .fold_transpose_into_constant import fold_transpose_into_constant
from .max_min_into_clamp import max_min_into_clamp
from .merge_reshapes import merge_reshapes
from .move_transposes_up import move_transposes_up
from .pipeline import PASSES, Pass, PassError, Rewrite, optimize, rewrites
from .squash_equal_siblings import squash_equal_siblings
from .transpose_as_reshape import transpose_as_reshape

__all__ = [
    "PASSES",
    "Pass",
    "PassError",
    "Rewrite",
    "add_broadcast_reshapes",
    "cancel_inverse_transposes",
    "delete_broadcast_to",
    "fold_dequantize_into_constant",
    "fold_pad_into_conv",
    "fold_pad_into_pool",
    "fold_transpose_into_constant",
    "max_min_into_clamp",
    "merge_reshapes",
    "move_transposes_up",
    "optimize",
    "rewrites",
    "squash_equal_siblings",
    "transpose_as_reshape",
]
