"""Sliding windows as a view of a padded copy."""

import numpy as np

from ..ops import WindowAxis
from ..tensor import Array
from .movement import embed


def windows(array: Array, axes: list[WindowAxis], channels_last: bool, fill: float) -> Array:
    """A view with the output's axes, and then one axis of taps for each spatial axis."""
    first = 1 if channels_last else 2
    offsets, padded_shape = [0] * array.ndim, list(array.shape)
    for index, axis in enumerate(axes, first):
        offsets[index], padded_shape[index] = axis.before, axis.padded + axis.overhang
    as_it_is = padded_shape == list(array.shape) and array.flags.c_contiguous
    padded = array if as_it_is else embed(array, tuple(offsets), tuple(padded_shape), fill)
    shape, strides = list(padded.shape), list(padded.strides)
    for index, axis in enumerate(axes, first):
        shape.append(axis.size)
        strides.append(strides[index] * axis.dilation)
        shape[index] = axis.windows
        strides[index] *= axis.stride
    return np.ndarray(shape, padded.dtype, padded, strides=strides)
