import numpy as np

import graphparity as gp


def maximum(a, b):
    """The kernel under test."""
    return np.where(a > b, a, b)


class MyKernels(gp.Backend):
    name = "mine"
    version = "1.0"
    ops = ("maximum",)
    dtypes = ("float32", "int32")

    def run_node(self, node, operands, case):
        return maximum(*operands)
