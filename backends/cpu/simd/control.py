"""Branches and loops on `Value`s, for staged functions."""

from collections.abc import Callable, Sequence
from typing import Any

from .values import Value

Emit = Callable[[], Value]
State = tuple[Value, ...]


def switch(index: Value, cases: Sequence[Emit]) -> Value:
    builder, ends = index.builder, []
    blocks, after = [builder.append_basic_block() for _ in cases], builder.append_basic_block()
    table = builder.switch(index.ir, blocks[0])
    for number, (block, emit) in enumerate(zip(blocks, cases, strict=True)):
        table.add_case(number, block)
        builder.position_at_end(block)
        ends.append((emit(), builder.block))
        builder.branch(after)
    builder.position_at_end(after)
    return _phi(*ends)


def choose(condition: Value, then: Emit, otherwise: Emit) -> Value:
    return switch(condition, (otherwise, then))


def fold(start: Value, end: Value, step: Value | int, body: Callable[..., State], *state: Value) -> State:
    """For each index in the range, `state = body(index, *state)`."""
    builder = start.builder
    _keep_loops_as_written(builder.function)
    entry, (test, inside, after) = builder.block, [builder.append_basic_block() for _ in range(3)]
    builder.branch(test)
    builder.position_at_end(test)
    index, *carried = phis = [_phi((value, entry)) for value in (start, *state)]
    builder.cbranch((index < end).ir, inside, after)
    builder.position_at_end(inside)
    updated = body(index, *carried) or ()
    for phi, value in zip(phis, (index + step, *updated), strict=True):
        phi.ir.add_incoming(value.ir, builder.block)
    builder.branch(test)
    builder.position_at_end(after)
    return tuple(carried)


def cover(length: Value, dense: Value, widths: Sequence[int], body: Callable[[Value, int], Any]) -> None:
    """Call `body(offset, lanes)` for vectors that cover a run, of the first width that fits in it.

    The last vector steps back over its neighbour, so nothing outside the run is touched and no tail is left.
    A run that is too short for any width, or not dense, is covered by scalars, for which `lanes` is 0.
    """
    start = length.like(0)
    if not widths:
        fold(start, length, 1, lambda offset: body(offset, 0))
        return
    lanes, *narrower = widths
    with length.builder.if_else((dense & (length >= lanes)).ir) as (fits, too_wide):
        with fits:
            last = length - lanes
            fold(start, length, lanes, lambda offset: body(offset.at_most(last), lanes))
        with too_wide:
            cover(length, dense, narrower, body)


def by_lane(function: Callable[..., Value], *operands: Value) -> Value:
    """A scalar function of vectors, in a loop and not written out for every lane."""
    first = operands[0]
    if not first.lanes:
        return function(*operands)

    def step(lane: Value, result: Value) -> State:
        return (result.with_lane(lane, function(*[operand.lane(lane) for operand in operands])),)

    return fold(first.constant(0, "int32"), first.constant(first.lanes, "int32"), 1, step, first)[0]


def _phi(*incoming: tuple[Value, Any]) -> Value:
    first = incoming[0][0]
    phi = first.emit("phi", first.ir.type)
    for value, block in incoming:
        phi.ir.add_incoming(value.ir, block)
    return phi


def _keep_loops_as_written(function: Any) -> None:
    """These loops are vectors already. Unrolling and versioning them would only slow down compilation."""
    function.attributes.add("optsize")
    function.attributes.add("noinline")  # or its caller's attributes would count
