"""The kernel that finds where each window's maximum is. It works on scalars."""

from typing import Any

from ...simd.views import load, store
from ..sweep import in_plane
from .geometry import offset_of, taps


def pool_indices(call: Any) -> None:
    """`item` has the strides of a dense batch item, in which offsets are indices."""
    window, tensors, (x_axis, y_axis, z_axis, outer, item), _ = call[0]
    (c_start, c_end), (x_start, x_end), (y_start, y_end), (plane_start, plane_end) = window
    for plane in range(plane_start, plane_end):
        to, source = in_plane(tensors, outer, plane)
        z = taps(z_axis, plane % outer[0])
        for row in range(y_start, y_end):
            y = taps(y_axis, row)
            for column in range(x_start, x_end):
                x = taps(x_axis, column)
                for c in range(c_start, c_end):
                    index = offset_of(item, c, x.first, y.first, z.first)
                    best = load(source, offset_of(source.strides, c, x.first, y.first, z.first))
                    for k in range(z.count):
                        for j in range(y.count):
                            at_y, at_z = y.first + j * y_axis.dilation, z.first + k * z_axis.dilation
                            for i in range(x.count):
                                at_x = x.first + i * x_axis.dilation
                                value = load(source, offset_of(source.strides, c, at_x, at_y, at_z))
                                if value > best or value != value:
                                    best, index = value, offset_of(item, c, at_x, at_y, at_z)
                    store(to, offset_of(to.strides, c, column, row, 0), index)
