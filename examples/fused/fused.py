import numpy as np

import graphparity as gp


@gp.op("bias_relu", "x: T[*rows, n], bias: T[n] -> T[*rows, n]")
def bias_relu(f, x, bias):
    return f.clamp(x + bias, min=0)


class Fused(gp.Backend):
    ops = ("bias_relu",)

    def run_node(self, node, operands, case):
        x, bias = operands
        y = np.empty_like(x)
        for i in range(0, len(bias), 8):  # eight columns at a time
            block = x[..., i : i + 8]
            y[..., i : i + 8] = np.maximum(block + bias[: block.shape[-1]], 0)
        return y
