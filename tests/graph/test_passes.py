"""What each pass does, and where it must hold back."""

import math
import pickle

import numpy as np
import pytest

from graphparity.graph import passes
from graphparity.graph.case import Graph
from graphparity.graph.limits import MAX_NODES
from graphparity.graph.ops import OPS
from graphparity.graph.passes import PassError, optimize, rewrites
from graphparity.graph.tensor import Quant, Tensor, TensorType


def node(name, op, *inputs, **attributes):
    return OPS[op](name=name, op=op, inputs=inputs, **attributes)


def constant(name, values, dtype="float32", quant=None):
    return node(name, "constant", value=Tensor.of(values, dtype, quant))


def graph(*nodes, outputs=None, **inputs):
    types = {k: v if isinstance(v, TensorType) else TensorType("float32", v) for k, v in inputs.items()}
    return Graph(types, nodes, outputs or [nodes[-1].name])


RESHAPES = [
    node("reshape1", "reshape", "x", shape=(1, 30, 1, 1)),
    node("reshape2", "reshape", "reshape1", shape=(1, 2, 1, 15)),
]


def test_consecutive_reshapes_merge_and_then_vanish():
    (merged,) = optimize(graph(*RESHAPES, x=(1, 2, 3, 5))).nodes
    assert (merged.inputs, merged.shape) == (("x",), (1, 2, 1, 15))
    assert merged.related == ("reshape2", "reshape1")
    back = optimize(graph(merged, node("back", "reshape", merged.name, shape=(1, 2, 3, 5)), x=(1, 2, 3, 5)))
    assert (back.nodes, back.outputs) == ((), ("x",))


def test_a_reshape_with_another_reader_stays():
    shared = graph(*RESHAPES, outputs=["reshape1", "reshape2"], x=(1, 2, 3, 5))
    assert optimize(shared) is shared


def test_the_longest_reshape_chain_merges():
    chain = [node(f"r{i + 1}", "reshape", f"r{i}", shape=(2, 3)) for i in range(MAX_NODES)]
    (merged,) = optimize(graph(*chain, r0=(6,))).nodes
    assert merged.related == tuple(f"r{i}" for i in range(MAX_NODES, 0, -1))


@pytest.mark.parametrize("op", ["add", "div", "prelu", "greater"])
@pytest.mark.parametrize("slot", [0, 1])
def test_the_lower_rank_operand_gains_leading_ones(op, slot):
    operands = ("small", "big") if slot == 0 else ("big", "small")
    reshape, last = optimize(graph(node("y", op, *operands), small=(3, 5), big=(1, 2, 3, 5))).nodes
    assert (reshape.name, reshape.shape) == (f"Reshape_for:y-{slot}", (1, 1, 3, 5))
    assert last.inputs[slot] == reshape.name


def test_only_a_private_constant_is_reshaped_in_place():
    nodes = constant("c", [1, 2]), node("y", "add", "x", "c")
    private = optimize(graph(*nodes, x=(3, 2)))
    assert (len(private.nodes), private.types["c"].shape) == (2, (1, 2))
    shared = optimize(graph(*nodes, outputs=["y", "c"], x=(3, 2)))
    assert (shared.types["c"].shape, shared.types["Reshape_for:y-1"].shape) == ((2,), (1, 2))


def test_a_generated_name_avoids_the_users():
    after = optimize(graph(node("y", "add", "Reshape_for:y-0", "x"), x=(2, 2), **{"Reshape_for:y-0": (2,)}))
    assert [n.name for n in after.nodes] == ["Reshape_for:y-0#2", "y"]


def test_a_pass_that_would_outgrow_the_limits_holds_back():
    full = graph(*[node(f"v{i + 1}", "add", f"v{i}", "b") for i in range(MAX_NODES)], v0=(2, 2), b=(2,))
    assert optimize(full) is full


def test_equal_siblings_squash():
    perms = {"a": (1, 2, 0), "b": (1, 2, 0), "c": (2, 0, 1)}
    siblings = [node(name, "transpose", "x", perm=perm) for name, perm in perms.items()]
    after = optimize(graph(*siblings, outputs=list(perms), x=(2, 2, 2)))
    assert (after.outputs, len(after.nodes)) == (("a", "a", "c"), 2)


@pytest.mark.parametrize(("perm", "left"), [((2, 0, 1), 0), ((1, 2, 0), 2)])
def test_only_inverse_transposes_cancel(perm, left):
    pair = node("a", "transpose", "x", perm=(1, 2, 0)), node("b", "transpose", "a", perm=perm)
    assert len(optimize(graph(*pair, x=(2, 2, 2))).nodes) == left


def test_a_transpose_moves_up_until_it_cancels_or_folds():
    after = optimize(
        graph(
            node("t", "transpose", "x", perm=(1, 0)),
            constant("c", [[1, 2], [3, 4], [5, 6]]),
            node("sum", "sub", "t", "c"),
            node("relu", "clamp", "sum", min=0),
            node("y", "transpose", "relu", perm=(1, 0)),
            x=(2, 3),
        )
    )
    assert [n.op for n in after.nodes] == ["constant", "sub", "clamp"]
    assert after.nodes[0].value == Tensor.of([[1, 3, 5], [2, 4, 6]])
    assert (after.nodes[1].inputs[0], after.outputs) == ("x", ("y",))


def test_a_transpose_does_not_move_onto_a_lower_rank():
    mixed = graph(node("s", "add", "x", "b"), node("y", "transpose", "s", perm=(1, 0)), x=(2, 2), b=(2,))
    assert passes.move_transposes_up(mixed) is mixed


@pytest.mark.parametrize(("shape", "op"), [((1, 2, 1, 3), "reshape"), ((2, 2, 1, 3), "transpose")])
def test_transpose_as_reshape(shape, op):
    assert optimize(graph(node("y", "transpose", "x", perm=(1, 0, 3, 2)), x=shape)).nodes[0].op == op


def test_folding_leaves_a_shared_constant_alone():
    codes = constant("c", [[0, 255], [3, 4]], "uint8", Quant(0.5, 3))
    readers = node("d", "dequantize", "c"), node("t", "transpose", "c", perm=(1, 0))
    kept, real, turned = optimize(graph(codes, *readers, outputs=["c", "d", "t"])).nodes
    assert kept == codes
    assert real.value == Tensor.of([[-1.5, 126], [0, 0.5]])
    assert turned.value == Tensor.of([[0, 3], [255, 4]], "uint8", Quant(0.5, 3))


@pytest.mark.parametrize(("other", "inputs"), [("big", ("x", "big")), ("x", ("b", "x")), ("b", ("x", "b"))])
def test_broadcast_to_goes_only_where_another_operand_supplies_the_extents(other, inputs):
    before = graph(node("b", "broadcast_to", "x", shape=(3,)), node("y", "add", "b", other), x=(1,), big=(3,))
    assert optimize(before).nodes[-1].inputs == inputs


def bounded(low, high, dtype="float32"):
    return graph(
        constant("low", low, dtype),
        constant("high", high, dtype),
        node("m", "maximum", "low", "x"),
        node("y", "minimum", "m", "high"),
        x=TensorType(dtype, (4,)),
    )


def test_max_and_min_become_a_clamp():
    assert optimize(bounded(0, [6])).nodes == (node("y", "clamp", "x", min=0, max=6, related=("y", "m")),)
    assert optimize(bounded(6, 0)).nodes[0].bounds == (0, 0)
    assert [n.op for n in optimize(bounded([[0] * 4], 6)).nodes] == ["reshape", "clamp"]


@pytest.mark.parametrize(
    "bounds", [(math.nan, 6), (0, math.nan), ([0, 0, 0, 1], 6), ([[0], [0]], 6), (0, 6, "int32")]
)
def test_what_is_no_clamp(bounds):
    before = bounded(*bounds)
    assert passes.max_min_into_clamp(before) is before


def padded(last, *more, padding=((0, 0), (0, 0), (0, 0), (0, 1)), value=0, x=(1, 1, 1, 2), **inputs):
    return graph(node("p", "pad", "x", padding=padding, value=value), *more, last, x=x, **inputs)


def pool(kind="avg", op="pool", **attributes):
    attributes = {"size": (1, 2), "layout": "NCHW"} | ({"kind": kind} if op == "pool" else {}) | attributes
    return node("y", op, "p", **attributes)


CONV = node("y", "conv2d", "p", "w", layout="NCHW", padding=((0, 0), (1, 1)))
CODES = TensorType("uint8", (1, 1, 1, 2), Quant(1, 10))


@pytest.mark.parametrize(
    ("before", "padding"),
    [
        (padded(CONV, w=(1, 1, 1, 2)), (1, 2)),
        (padded(pool(exclude_padding=True)), (0, 1)),
        (padded(pool("l2", padding=((0, 0), (1, 0)))), (1, 1)),
        (padded(pool("max"), value=-math.inf), (0, 1)),
        (padded(pool("max"), x=CODES, value=0), (0, 1)),
        (padded(pool(), x=CODES, value=10), (0, 1)),
    ],
)
def test_a_neutral_pad_folds(before, padding):
    (folded,) = optimize(before).nodes
    assert (folded.padding, folded.related) == (((0, 0), padding), ("y", "p"))
    assert not getattr(folded, "exclude_padding", False)


HELD_BACK = {
    "not zero": padded(CONV, value=1, w=(1, 1, 1, 2)),
    "on channels": padded(CONV, padding=((0, 0), (1, 0), (0, 0), (0, 1)), w=(1, 2, 1, 2)),
    "infinite weight": padded(CONV, constant("w", np.full((1, 1, 1, 2), np.inf))),
    "zero can win a max": padded(pool("max")),
    "not the zero point": padded(pool(), x=CODES),
    "two divisor rules": padded(pool(exclude_padding=True, padding=((0, 0), (1, 0)))),
    "ceil drops a window": padded(pool(stride=(1, 2), rounding="ceil")),
    "a window of padding": padded(pool(size=(1, 1))),
    "indices shift": padded(pool(op="max_pool_indices"), value=-math.inf),
}


@pytest.mark.parametrize("why", HELD_BACK)
def test_a_pad_that_matters_stays(why):
    assert optimize(HELD_BACK[why]) is HELD_BACK[why]


def test_a_pass_that_brings_in_another_op_is_skipped():
    before = graph(node("y", "add", "a", "b"), a=(2,), b=(2, 2))
    assert optimize(before, ops={"add"}) is before
    assert [r.name for r in rewrites(before, ops={"add", "reshape"})] == ["add_broadcast_reshapes"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda g: 1 / 0, "raised ZeroDivisionError"),
        (lambda g: None, "returned NoneType"),
        (lambda g: Graph({**g.inputs, "z": g.inputs["x"]}, g.nodes, g.outputs), "inputs"),
        (lambda g: Graph(g.inputs, g.nodes, g.outputs * 2), "2 output"),
        (lambda g: Graph(g.inputs, g.nodes, ["x"]), r"from float32\[1,2,1,15\] to float32\[1,2,3,5\]"),
    ],
)
def test_a_broken_pass_is_named(broken, message):
    before = graph(*RESHAPES, x=(1, 2, 3, 5))
    with pytest.raises(PassError, match=message) as caught:
        optimize(before, [broken])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.name, error.before) == ("<lambda>", before)
