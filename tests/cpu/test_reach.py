"""The default generator reaches every kernel, and every path that a kernel chooses at run time."""

from graphparity.backends.cpu.backend import CpuBackend
from graphparity.backends.cpu.kernels import kernels
from graphparity.backends.cpu.operators import matmul, softmax, tiles
from graphparity.backends.cpu.operators.formulas import FORMULAS, SCALAR
from graphparity.backends.cpu.operators.pooling import rows
from graphparity.backends.cpu.step import strides_along
from graphparity.backends.serve import run_guarded
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

MOST_CASES = 40_000


def width(length, widths, dense=True):
    """The vector width that a kernel picks for a run, counted from its widest."""
    fitting = [index for index, lanes in enumerate(widths) if dense and length >= lanes]
    return f"width {fitting[0]}" if fitting else "scalars"


def sweep_paths(step):
    along_row = [operand.strides[0] for operand in step.operands]
    has_vectors = (step.variant, *step.parameters[1]) not in [FORMULAS[op] for op in SCALAR]
    chosen = width(step.extents[0], (step.operands[1].codec.lanes, 8), has_vectors and max(along_row) <= 1)
    yield chosen
    if chosen != "scalars":
        yield "broadcast" if 0 in along_row else "dense"


def pieces(length, widths, dense=True):
    """The width of a pool's run, and that of its tail if it is narrower."""
    yield width(length, widths, dense)
    if dense and length > widths[0] and 0 < length % widths[0] <= widths[1]:
        yield f"tail {1 if length % widths[0] > widths[2] else 2}"


def pool_rows_paths(step):
    (channels, columns, *_), (x_axis, _, z_axis, _) = step.extents, step.parameters
    to, source = step.operands
    from_c, from_x = strides_along("CW", step.layout, source.tensor.strides)
    widths = rows.vector_widths(to.codec)
    read = min(x_axis.extent, (columns - 1) * x_axis.stride + x_axis.size - x_axis.before)
    if strides_along("W", step.layout, to.tensor.strides) == (1,):
        passes = {
            "down rows": (read, from_x == 1),
            f"across columns, stride {min(x_axis.stride, 3)}": (columns, x_axis.stride <= 2),
        }
    else:
        runs, length = ("rows", channels * read) if from_x == channels * from_c else ("pixels", channels)
        passes = {f"down {runs}": (length, from_c == 1), "across channels": (channels, True)}
    for name, (length, dense) in passes.items():
        yield from (f"{name}, {piece}" for piece in pieces(length, widths, dense))
    if z_axis.size > 1:
        yield "slices"


def transpose_tiles_paths(step):
    side = tiles.REGISTER_BITS // 8 // step.destination.itemsize
    columns, height, _ = step.extents
    chosen = width(height, tiles.tile_heights(side), columns >= 2 * side)
    yield chosen
    if chosen != "scalars" and columns > tiles.BLOCK_WIDTH * side:
        yield "blocks across"
    if chosen != "scalars" and height > tiles.BLOCK_HEIGHT * side:
        yield "blocks down"


def matmul_paths(step):
    yield width(step.extents[0], (matmul.TILE_COLUMNS, 4))
    yield "whole tile" if step.extents[1] >= matmul.TILE_ROWS else "short tile"


def softmax_rows_paths(step):
    yield width(step.extents[0], [softmax.LANES], all(x.strides[0] == 1 for x in step.operands))


def depthwise_paths(step):
    _, source, matrix = (operand.strides[0] for operand in step.operands)
    chosen = width(step.extents[0], (32, 16, 8), max(source, matrix) <= 1)
    yield chosen
    if chosen != "scalars":
        yield {(1, 1): "along groups", (0, 1): "along filters", (1, 0): "along a row"}[source, matrix]


def pool_planes_paths(step):
    yield "width 0"
    yield "left over" if step.parameters[0][0] % step.operands[1].codec.lanes else "whole vectors"


WIDTHS = ["width 0", "width 1", "width 2", "width 3", "scalars"]
POOL_PASSES = [
    "down rows",
    "down pixels",
    "across channels",
    *[f"across columns, stride {s}" for s in (1, 2)],
]
PATHS = {
    "sweep": (sweep_paths, {*WIDTHS[:2], "scalars", "broadcast", "dense"}),
    "pool_rows": (
        pool_rows_paths,
        {f"{a}, {b}" for a in POOL_PASSES for b in [*WIDTHS, "tail 1", "tail 2"]}
        | {"across columns, stride 3, scalars", "slices"},
    ),
    "pool_planes": (pool_planes_paths, {"width 0", "left over", "whole vectors"}),
    "pool_indices": (lambda step: ["scalars"], {"scalars"}),
    "transpose_tiles": (transpose_tiles_paths, {*WIDTHS[:3], "scalars", "blocks across", "blocks down"}),
    "matmul": (matmul_paths, {*WIDTHS[:2], "scalars", "whole tile", "short tile"}),
    "softmax_rows": (softmax_rows_paths, {"width 0", "scalars"}),
    "depthwise": (depthwise_paths, {*WIDTHS[:3], "scalars", "along groups", "along filters", "along a row"}),
}


def test_the_default_generator_reaches_every_kernel_and_path():
    """The steps are only configured, so nothing is compiled."""
    listed = kernels().keys()
    missing = {(kernel, path) for kernel, (_, paths) in PATHS.items() for path in paths}
    missing |= {(name, "scalars" if name.startswith("pool_indices") else "width 0") for name in listed}
    missing |= {(name, "width 1") for name in listed if name.startswith("transpose_tiles")}

    def record(steps, parts):
        for step in steps:
            step.destination.allocate(poison=False)
            name, kernel = step.name, step.kernel.__name__
            assert name in listed
            if parts == 1:  # otherwise the kernel sees other extents than the step's
                for path in PATHS[kernel][0](step):
                    missing.difference_update([(kernel, path), (name, path.rpartition(", ")[2])])

    backend, generator = CpuBackend(), Generator(Space())
    backend.scheduler.run = record
    for index in range(MOST_CASES):
        run_guarded(backend, generator.case(0, index))
        if not missing:
            print(f"{len(listed)} kernels and all their paths in {index + 1} cases")
            break
    assert not missing
