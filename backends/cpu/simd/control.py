"""Branches and loops on `Value`s, for staged functions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from .values import Value

State = tuple[Value, ...]
Case = TypeVar("Case")


def switch(index: Value, cases: Sequence[Case]) -> Iterator[Case]:
    """What is emitted for each case runs only if `index` is that case's."""
    builder = index.builder
    blocks, after = [builder.append_basic_block() for _ in cases], builder.append_basic_block()
    table = builder.switch(index.ir, blocks[0])
    for number, (block, case) in enumerate(zip(blocks, cases, strict=True)):
        table.add_case(number, block)
        builder.position_at_end(block)
        yield case
        builder.branch(after)
    builder.position_at_end(after)


def choose(condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    return _phi(*[(emit(), condition.builder.block) for emit in switch(condition, (otherwise, then))])


def fold(
    start: Value, end: Value, step: Value | int, body: Callable[..., State | None], *state: Value
) -> State:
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


def repeat(count: Value, body: Callable[[Value], None]) -> None:
    fold(count.like(0), count, 1, body)


def widest(length: Value, dense: Value, widths: Sequence[int]) -> Iterator[int]:
    """A `switch` to the widest vector that fits in a run, or to scalars (0 lanes) if the run is not dense."""
    if not widths:
        yield 0
        return
    for fits in switch(dense & (length >= widths[0]), (False, True)):
        yield from widths[:1] if fits else widest(length, dense, widths[1:])


def cover(length: Value, lanes: int, body: Callable[[Value], None]) -> None:
    """Call `body` with the offsets of vectors that cover a run.

    The last vector steps back over its neighbour, so no tail is left and nothing outside the run is touched.
    """
    if lanes:
        fold(length.like(0), length, lanes, lambda offset: body(offset.at_most(length - lanes)))
    else:
        repeat(length, body)


def with_narrow_tail(
    length: Value, dense: Value, widths: Sequence[int], body: Callable[[Value, Value], None]
) -> None:
    """Call `body` with the start and length of a run, or of its whole vectors and then of its tail.

    The tail is the narrowest vector that covers what is left, which saves computing much of the run twice.
    `body` is emitted once.
    """
    lanes, spare = widths[0], length & (widths[0] - 1)
    tail = length.like(lanes)
    for narrower in widths[1:]:
        tail = (spare > narrower).where(tail, narrower)
    has_tail = dense & (length > lanes) & (spare > 0) & (tail < lanes)
    head = has_tail.where(length - spare, length)

    def piece(index: Value) -> None:
        body((index > 0).where(length - tail, 0), (index > 0).where(tail, head))

    repeat(has_tail.unsigned(length.element) + 1, piece)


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
