"""Runs cases on a built-in backend's real runner, and judges them against the reference."""

import itertools
import json
import os
import string
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import msgspec
import numpy as np

from graphparity.backends.protocol import Reply, request_line
from graphparity.graph import ops
from graphparity.graph.case import Case, Hints
from graphparity.graph.documents import read_array
from graphparity.graph.errors import InvalidCase
from graphparity.graph.ops.sliding import join_shape
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import FLOATS, NUMPY_DTYPE, QUANTIZED, Quant, Tensor
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

# Lowerings are the same text on every CPU, so they are tested on the kernels that most CPUs share.
PLAIN_KERNELS = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "AVX2", "TF_ENABLE_ONEDNN_OPTS": "0"}
# Dtypes that are lowered alike, and run by different kernels.
SIBLING = {
    "float32": "float16",
    "float16": "float32",
    "bfloat16": "float32",
    "uint8": "int8",
    "int8": "uint8",
}


class Runner:
    def __init__(self, launch):
        self._launch, self.process = launch, launch()
        self.greeting = json.loads(self.process.stdout.readline())
        self.traits = frozenset(self.greeting.get("allow", ()))

    def reply(self, case):
        self.process.stdin.write(request_line(case))
        self.process.stdin.flush()
        if line := self.process.stdout.readline():
            return msgspec.json.decode(line, type=Reply)
        self.__init__(self._launch)
        return Reply(error="the runner died")

    def fault(self, case, allow=()):
        """What is wrong with the backend's answer, or None."""
        reply = self.reply(case)
        if reply.outputs is None:
            return reply.error or f"unsupported: {reply.unsupported}"
        ranges = evaluate(case, self.traits.union(allow))
        for name, output in zip(case.graph.outputs, reply.outputs, strict=True):
            kind = case.graph.types[name]
            if (output.dtype, output.shape) != (kind.dtype, kind.shape):
                return f"{name} is {output.dtype} {output.shape}"
            if not ranges[name].accepts(read_array(output)).all():
                return f"wrong values in {name}: {read_array(output).ravel()}"
        return None

    def faults(self, cases):
        return [f"{fault}\n{case!r}" for case in cases if (fault := self.fault(case))]

    def lowering_faults(self, cases):
        """The faults of the cases' nodes that are ours, however many bugs the framework has.

        Its bugs need odd values, odd strides or one dtype's kernel. So each node runs alone on ordinary
        values, and counts only if it fails in a sibling dtype too.
        """
        return [
            f"{fault}\n{alone(case, node, {})!r}"
            for case in cases
            for node in case.graph.nodes
            if (fault := self.fault(alone(case, node, {}), ["quant_error"]))
            and self.fault(alone(case, node, SIBLING), ["quant_error"])
        ]


@contextmanager
def running(backend, before="", **variables):
    """`before` is a statement for the runner's process to execute first."""
    program = f"{before}\nimport runpy; runpy.run_module('graphparity.backends', run_name='__main__')"
    command, env = [sys.executable, "-P", "-c", program, backend], os.environ | PLAIN_KERNELS | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        yield Runner(lambda: stack.enter_context(subprocess.Popen(command, env=env, **pipes)))


def generated(count, seed=0, **space):
    generator = Generator(Space(max_elements=256, **space))
    return [generator.case(seed, index) for index in range(count)]


def sample(shape, dtype, seed=0):
    """Ordinary values, with no tie, infinity or NaN to set off a framework's own bugs."""
    rng = np.random.default_rng(seed)
    if dtype in FLOATS:
        return Tensor(rng.uniform(-4, 4, shape).astype(NUMPY_DTYPE[dtype]))
    values = rng.integers(*((0, 2) if dtype == "bool" else (1, 120)), shape).astype(NUMPY_DTYPE[dtype])
    return Tensor(values, Quant(0.05, 7) if dtype in QUANTIZED else None)


def one_node(op, *operands, memory=None, **attributes):
    inputs = dict(zip(string.ascii_lowercase, operands, strict=False))
    node = ops.OPS[op](name="y", op=op, inputs=tuple(inputs), **attributes)
    return Case.of(inputs, [node], ["y"], Hints(memory={"a": memory} if memory else {}))


def side_by_side(cases):
    """One case that holds them all, so that it is compiled once."""
    inputs, nodes = {}, []
    for index, case in enumerate(cases):
        inputs |= {f"{name}{index}": tensor for name, tensor in case.tensors().items()}
        (node,) = case.graph.nodes
        nodes.append(node.replace(name=f"y{index}", inputs=tuple(f"{x}{index}" for x in node.inputs)))
    return Case.of(inputs, nodes, [node.name for node in nodes])


def alone(case, node, dtypes):
    """One node of a case on ordinary values, with its dtypes exchanged as `dtypes` says."""

    def ordinary(kind, seed):
        tensor = sample(kind.shape, dtypes.get(kind.dtype, kind.dtype), seed)
        return tensor if kind.quant in (None, quant) else Tensor(tensor.array, Quant(0.07, 9))

    attributes, result = node.attributes(), case.graph.types[node.name]
    quant = case.graph.types[(node.name, *node.inputs)[-1]].quant  # equal quants stay equal
    if result.quant:
        attributes |= {key: Quant(0.11, 5) for key in ("quant", "out_quant") if key in attributes}
    match node:
        case ops.Constant():
            attributes["value"] = ordinary(result, 0)
        case ops.Pad():
            attributes["value"] = int(bool(node.value))
        case ops.Clamp():
            attributes = {side: x for side, x in (("min", -1), ("max", 2)) if attributes[side] is not None}
        case ops.Pool() if node.out_quant == quant:
            attributes["out_quant"] = None
    operands = map(ordinary, case.graph.operand_types(node), itertools.count())
    return one_node(node.op, *operands, **attributes)


def plain_cases(op, dtype):
    """One or two unremarkable cases of an op."""
    x = sample((1, 2, 3, 4), dtype)
    window = {"layout": "NCHW", "size": (2, 2)}
    match op:
        case "constant":
            return [one_node(op, value=x)]
        case "reshape" | "broadcast_to":
            return [one_node(op, x, shape=(6, 4) if op == "reshape" else (2, 2, 3, 4))]
        case "transpose":
            return [one_node(op, x, perm=(2, 0, 3, 1))]
        case "pad":
            return [one_node(op, x, padding=((0, 1), (0, 0), (2, 0), (1, 1)), value=1)]
        case "select":
            return [one_node(op, sample((3, 1), "bool"), x, sample((4,), dtype, 1))]
        case "clamp":
            return [one_node(op, x, min=-1.1, max=2.0), one_node(op, x, max=0.1)]
        case "quantize":
            return [one_node(op, x, dtype=codes, quant=Quant(0.02, 9)) for codes in QUANTIZED]
        case "dequantize":
            return [one_node(op, x)]
        case "pool":
            return [one_node(op, x, kind="max", **window)]
        case "max_pool_indices":
            return [one_node(op, x, **window)]
        case "weights_reshape":
            bias = [] if dtype in QUANTIZED else [sample((4,), dtype)]
            return [one_node(op, sample((4, 2, 1, 3), dtype), *bias, groups=2)]
        case "concat":
            return [one_node(op, x, sample((1, 2, 1, 4), dtype, 1), x, axis=2)]
        case "softmax":
            return [one_node(op, x, axis=axis) for axis in (1, 3)]
        case "matmul":
            return [one_node(op, x, sample((4, 5), dtype, 1), *bias) for bias in ([], [sample((5,), dtype)])]
        case "conv2d":
            weights = sample((4, 1, 2, 2), dtype, 1)
            return [
                one_node(op, x, weights, *bias, layout="NCHW", groups=2)
                for bias in ([], [sample((4,), dtype)])
            ]
    return [one_node(op, x, sample((3, 1), dtype, 1))]


def window_cases(op, dtype, layout, **attributes):
    """Every small geometry of the innermost spatial axis, beside outer axes that pool too."""
    outer = len(layout) - 3
    dilations = (1, 2) if attributes.get("kind", "max") == "max" else (1,)
    grid = itertools.product((2, 4), (2, 3), (1, 2), (0, 1, 2), (0, 1, 2), dilations, ("floor", "ceil"))
    for extent, size, stride, before, after, dilation, rounding in grid:
        with suppress(InvalidCase):
            yield one_node(
                op,
                sample(join_shape(layout, 1 + before % 2, 2, (3,) * outer + (extent,)), dtype),
                layout=layout,
                size=(2,) * outer + (size,),
                stride=(1,) * outer + (stride,),
                padding=((0, 0),) * outer + ((before, after),),
                dilation=(1,) * outer + (dilation,),
                rounding=rounding,
                **attributes,
            )


CELLS = [(op, dtype) for op, node_class in ops.OPS.items() for dtype in node_class.dtypes(op)]
POOLINGS = [
    ("pool", "float32", {"kind": "max"}),
    ("pool", "int32", {"kind": "max"}),
    ("pool", "uint8", {"kind": "max", "out_quant": Quant(0.07, 3)}),
    ("pool", "float32", {"kind": "avg"}),
    ("pool", "bfloat16", {"kind": "avg", "exclude_padding": True}),
    ("pool", "int8", {"kind": "avg", "out_quant": Quant(0.07, 3)}),
    ("pool", "float16", {"kind": "l2", "exclude_padding": True}),
    ("max_pool_indices", "float32", {}),
    ("max_pool_indices", "int8", {}),
]


def pooling_cases(layout):
    return [case for op, dtype, more in POOLINGS for case in window_cases(op, dtype, layout, **more)]
