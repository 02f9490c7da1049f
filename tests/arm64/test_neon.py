"""Every vector path of every kernel is an innermost loop of whole NEON registers."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import networkx
import pytest
from arm64.loops import inner_loops

from graphparity.backends.cpu.kernels import kernels
from graphparity.backends.cpu.operators import matmul, tiles
from graphparity.backends.cpu.operators.formulas import FAMILIES, SCALAR
from graphparity.backends.cpu.operators.pooling.rows import vector_widths
from graphparity.backends.cpu.simd.values import bits_of

CROSS = [sys.executable, str(Path(__file__).with_name("cross.py"))]
KERNELS = {name: step for name, step in kernels().items() if not name.startswith("pool_indices")}
INSTRUCTIONS = {
    "copy": "store",
    "select": "bsl|bit|bif",
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "div": "fdiv",
    "maximum": "fcmgt",
    "minimum": "fcmgt",
    "squared_difference": "fmul",
    "prelu": "fcmge",
    **dict.fromkeys(["equal", "not_equal"], "fcmeq"),
    **dict.fromkeys(["less", "greater"], "fcmgt"),
    **dict.fromkeys(["less_equal", "greater_equal"], "fcmge"),
}


def paths(step):
    """For each vector path, an instruction and the bits that it must work on in one iteration."""
    to, source = (operand.codec for operand in step.operands[:2])
    bits = bits_of(source.element)
    merge = "fadd" if step.variant != "max" else "fcmgt" if source.element == "float32" else "smax"
    match step.kernel.__name__:
        case "sweep":
            names = [INSTRUCTIONS[op] for op in FAMILIES[step.variant] if op not in SCALAR]
            if step.variant == "copy" and "code" in (to.stored, source.stored):
                names = ["fmla" if to.stored == "code" else "fmul"]
            return [(name, lanes * bits) for name in names for lanes in {source.lanes, 8}]
        case "pool_rows":  # down the rows, and across at strides 1 and 2
            return [(merge, lanes * bits) for lanes in vector_widths(source)] * 3
        case "pool_planes":
            return [(merge, source.lanes * bits)]
        case "transpose_tiles":
            heights = tiles.tile_heights(tiles.REGISTER_BITS // bits)
            return [("zip1|zip2", 2 * tiles.REGISTER_BITS * height) for height in heights]
        case "matmul":
            return [("fmla", matmul.TILE_ROWS * matmul.TILE_COLUMNS * bits)]
        case "softmax_rows":  # the greatest, the sum and the shares
            return [(name, source.lanes * bits) for name in ("fcmgt", "fmla", "fdiv")]
        case "depthwise":
            return [("fmla", lanes * bits) for lanes in (32, 16, 8)]


def work(loop):
    """The bits that each vector instruction works on. A loop that moves single lanes counts for nothing."""
    bits = Counter()
    for line in loop:
        if re.match(r"(mov|ld1|st1)\s+(\{ )?v\d+\.[bhsd]\b", line):
            return Counter()
        if vector := re.match(r"(\w+)\s+v\d+\.(\d+)([bhsd]),", line):
            bits[vector[1]] += int(vector[2]) * (8 << "bhsd".index(vector[3]))
        elif re.match(r"(str|stur|stp)\s", line) and "[sp" not in line:
            bits["store"] += sum(128 if size == "q" else 64 for size in re.findall(r"\b([qd])\d+,", line))
    return bits


def paths_without_a_loop(wanted, assembly):
    """No two paths may claim one loop."""
    loops, fits = [work(loop) for loop in inner_loops(assembly)], networkx.Graph()
    fits.add_nodes_from(enumerate(wanted))
    for path in enumerate(wanted):
        names, bits = path[1]
        for number, loop in enumerate(loops):
            if sum(loop[name] for name in names.split("|")) >= bits:
                fits.add_edge(path, number)
    matched = networkx.bipartite.maximum_matching(fits, list(enumerate(wanted)))
    return [path[1] for path in enumerate(wanted) if path not in matched]


@pytest.mark.parametrize("half", [0, 1])
def test_every_vector_path_is_neon(half):
    names = list(KERNELS)[half::2]
    listings = re.split(r"^==> .*", subprocess.check_output([*CROSS, *names], text=True), flags=re.MULTILINE)
    missing = {
        name: paths_without_a_loop(paths(KERNELS[name]), assembly)
        for name, assembly in zip(names, listings[1:], strict=True)
    }
    assert {name: lacking for name, lacking in missing.items() if lacking} == {}


@pytest.mark.parametrize(
    ("second", "lacking"),
    [
        ("fadd v0.4s, v0.4s, v1.4s", 0),
        ("fadd s0, s0, s1", 1),
        ("fadd v0.2s, v0.2s, v1.2s", 1),
        ("ld1 { v1.s }[1], [x0]\nfadd v0.4s, v0.4s, v1.4s", 1),
    ],
)
def test_scalars_half_registers_and_single_lanes_do_not_pass(second, lacking):
    assembly = f".L1:\nfadd v0.4s, v0.4s, v1.4s\nb.ne .L1\n.L2:\n{second}\nb.ne .L2\nret"
    assert len(paths_without_a_loop([("fadd", 128)] * 2, assembly)) == lacking
