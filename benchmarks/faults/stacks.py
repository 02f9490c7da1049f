"""Stacks of convolutions, on which ranges go blind, and a right backend that sums as badly as it may."""

import numpy as np

from graphparity.graph.case import Case
from graphparity.graph.tensor import NUMPY_DTYPE, Array, DType

from .cases import case, node, tensor
from .plain import PlainBackend, Step

# How inputs and weights are drawn. All but the first make rounding errors agree with one another.
VALUES = ("normal", "positive", "equal", "flat image", "smooth filters", "opposed halves", "few values")


def stack(
    depth: int, dtype: DType, values: str = "normal", channels: int = 64, side: int = 8, seed: int = 0
) -> Case:
    """3×3 convolutions, each followed by ReLU, with weights that keep the values near 1."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1, channels, side, side))
    if values in ("equal", "flat image"):
        x = np.broadcast_to(0.7 if values == "equal" else x[:, :, :1, :1], x.shape)
    if values in ("positive", "opposed halves"):
        x = np.abs(x)
    inputs, nodes = {"r0": tensor(np.sign(x) if values == "few values" else x, dtype)}, []
    for layer in range(depth):
        inputs[f"w{layer}"] = tensor(_weights(rng, values, channels), dtype)
        operands = f"r{layer}", f"w{layer}"
        nodes.append(node("conv2d", *operands, name=f"c{layer}", layout="NCHW", padding=((1, 1), (1, 1))))
        nodes.append(node("clamp", f"c{layer}", name=f"r{layer + 1}", min=0))
    return case(*nodes, **inputs)


def _weights(rng: np.random.Generator, values: str, channels: int) -> Array:
    terms = 9 * channels
    normal = rng.normal(0, (2 / terms) ** 0.5, (channels, channels, 3, 3))
    positive = rng.uniform(0, 2 / terms, normal.shape)
    signs = np.where(np.arange(channels) < channels // 2, 4, -3)[:, None, None]
    return {
        "positive": 1.1 * positive,
        "equal": np.full(normal.shape, 1.1 / terms),
        "smooth filters": np.broadcast_to(normal[:, :, :1, :1] / 2, normal.shape),
        "opposed halves": 2 * positive * signs,
        "few values": np.sign(normal) * (2 / terms) ** 0.5,
    }.get(values, normal)


class HalfAccumulating(PlainBackend):
    """Adds term after term in the result's own type."""

    allow = ("half_accumulate",)

    def total(self, step: Step, terms: Array) -> Array:
        if step.result.quant:
            return super().total(step, terms)
        total = np.zeros(terms.shape[:-1], NUMPY_DTYPE[step.result.dtype])
        for term in np.moveaxis(terms.astype(total.dtype), -1, 0):
            total = total + term
        return total.astype(terms.dtype)

    def multiply(self, step: Step, filters: Array, columns: Array) -> Array:
        return self.total(step, filters[..., None, :] * columns.swapaxes(-1, -2)[..., None, :, :])
