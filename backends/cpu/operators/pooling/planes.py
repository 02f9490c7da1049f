"""The kernel for global pooling of dense planes that fill a vector. Its window is (channels, batch)."""

from typing import Any

from ...simd.control import fold
from ...simd.staging import staged
from ...simd.values import Value
from ...simd.views import View, shifted, store
from .reductions import finish, merge, reciprocal, term


@staged
def _reduce_plane(kind: str, plane: View, size: Any) -> Value:
    lanes = plane.codec.lanes

    def terms(offset: Value) -> Value:
        return term(kind, plane, offset, lanes)

    # The first vector gives only the elements that the whole vectors after it leave over.
    total, spare = terms(size.like(0)), ((size - 1) & (lanes - 1)) + 1
    if kind != "max":
        total = (total.lane_numbers() < spare).where(total, 0)
    (total,) = fold(spare, size, lanes, lambda offset, total: (merge(kind, total, terms(offset)),), total)
    while total.lanes > 1:
        total = merge(kind, *total.halves())
    return finish(kind, total.first_lane(), lambda: reciprocal(size))


def pool_planes(call: Any) -> None:
    ((c_start, c_end), (n_start, n_end)), (to, source), ((size,),), kind = call[0]
    for n in range(n_start, n_end):
        for c in range(c_start, c_end):
            plane = shifted(source, c * source.strides[0] + n * source.strides[1])
            store(to, c + n * to.strides[1], _reduce_plane(kind, plane, size))
