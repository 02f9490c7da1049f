"""Stand-alone scripts that show a finding with NumPy and one framework."""

import base64
import json
import re
import zlib
from collections.abc import Sequence

import numpy as np

from ..graph.case import Case
from ..graph.reference import Indices, Range
from ..graph.tensor import NUMPY_DTYPE, Array, DType
from ..graph.text import printable
from .base import Unsupported
from .host import LIMITS
from .protocol import Cpu
from .registry import BUILT_IN, resolve
from .source import LITERAL_ELEMENTS, Source, nested_list, plain_numpy

WIDTH = 110
# A fork needs no path to the script or the interpreter, so it works from a pipe and under an emulator.
_WATCH_A_CHILD = [
    "if os.fork():  # the fault kills its process, so a child runs the rest",
    "    status = os.waitstatus_to_exitcode(os.wait()[1])",
    '    sys.exit(f"WRONG: killed by signal {-status}" if status < 0 else status)',
]


def reproducer(
    backend: str,
    case: Case,
    expected: Sequence[Range],
    title: str,
    crashes: bool = False,
    cpu: Cpu | None = None,
) -> str | None:
    """A script that exits 1 while the backend's outputs for the case lie outside `expected`, and else 0.

    It sets the variables that limited the kernels on `cpu`, where the finding was made.
    """
    source_class = resolve(BUILT_IN[backend].source) if backend in BUILT_IN else None
    if not (isinstance(source_class, type) and issubclass(source_class, Source)):
        return None
    source = source_class(case, literal=True)
    try:
        body = _body(source, expected)
    except Unsupported:
        return None
    text = "\n\n".join("\n".join(map(_wrapped, block)) for block in body if block)
    docstring = printable(title).replace("\\", "\\\\").replace('"', '\\"')
    # A stored finding may come from anyone, so it gets to set no other variable.
    limits = {name: value for name, value in (cpu or Cpu()).limits.items() if name in LIMITS}
    return "\n\n".join([f'"""{docstring}"""', *_preamble(source, text, crashes, limits), text]) + "\n"


def _body(source: Source, expected: Sequence[Range]) -> list[list[str]]:
    graph = source.graph
    inputs = [line for name in graph.inputs for line in source.input_statements(name)]
    statements = source.statements()
    stored = {
        source.fresh(f"{source.names[name]}_bytes"): storage
        for name in graph.inputs
        if (storage := source.storage(name))
    }
    outputs = dict(zip(graph.outputs, expected, strict=True))
    checks = [_check(source, name, outputs[name], first=not i) for i, name in enumerate(outputs)]
    ending = ['print("right" if ok else "WRONG")', "sys.exit(0 if ok else 1)"]
    if stored:
        unchanged = " and ".join(f"{storage} == {name}" for name, storage in stored.items())
        ending.insert(0, f'assert {unchanged}, "an input was changed"')
    versions = {source.framework: source.version, **source.libraries}
    return [
        [*source.setup, *(f'print("{package}", {version})' for package, version in versions.items())],
        [f"{name} = {_array(array)}" for name, array in source.arrays.items()],
        [*inputs, *(f"{name} = {storage}" for name, storage in stored.items())],
        statements,
        *checks,
        ending,
    ]


def _preamble(source: Source, text: str, crashes: bool, limits: dict[str, str]) -> list[str]:
    """Blocks that import what the text uses, after whatever must come before a framework starts."""
    code = re.sub(r'"[^"\n]*"', "", text)

    def used(name: str) -> bool:
        return bool(re.search(rf"(?<![\w.]){re.escape(name)}\b", code))

    standard = [f"import {name}" for name in ("base64", "sys", "zlib") if used(name)]
    if specials := [name for name in ("inf", "nan") if used(name)]:
        standard.append(f"from math import {', '.join(specials)}")
    variables = {**limits, **source.environment}
    environment = [f'os.environ["{name}"] = {json.dumps(value)}' for name, value in variables.items()]
    watch = _WATCH_A_CHILD if crashes else []
    if environment or watch:
        standard.insert(standard.index("import sys"), "import os")
    # An import that ends in an alias, or in a comment on what it registers, can go if that is never used.
    packages = [line for line in source.imports if not re.search(" as |#", line) or used(line.split()[-1])]
    blocks = (standard, watch, environment, ["import numpy as np", *packages])
    return ["\n".join(block) for block in blocks if block]


def _check(source: Source, name: str, accepted: Range, first: bool) -> list[str]:
    dtype = source.graph.types[name].dtype
    lines, condition = _acceptance(accepted, dtype)
    label = f" {source.names[name]}" if len(set(source.graph.outputs)) > 1 else ""
    return [
        f"actual = {source.as_numpy(name)}",
        f"expected = {_array(accepted.typical(dtype))}",
        f'print("expected{label}:", expected, "actual{label}:", actual, sep="\\n")',
        f'assert {source.has_dtype(name)} and actual.shape == expected.shape, "wrong dtype or shape"',
        *lines,
        f"ok {'=' if first else '&='} {condition}",
    ]


def _acceptance(accepted: Range, dtype: DType) -> tuple[list[str], str]:
    """Statements, and then a condition that says what `accepted.accepts(actual).all()` says."""
    if isinstance(accepted, Indices):
        choices = accepted.choices()
        if all(len(indices) == 1 for indices in choices):
            return [], "np.array_equal(actual, expected)"
        anything = "not right or " if not all(choices) else ""
        condition = f"all({anything}index in right for index, right in zip(actual.flat, choices))"
        return [f"choices = {choices}  # any maximum of a window will do"], condition

    with np.errstate(all="ignore"):
        low, high = (np.asarray(bound).astype(NUMPY_DTYPE[dtype]) for bound in (accepted.low, accepted.high))
    only_nan = np.isnan(accepted.low)
    may_be_nan = only_nan if accepted.nan is None else accepted.nan
    if ((low == high) | only_nan).all() and np.array_equal(may_be_nan, only_nan):
        return [], f"np.array_equal(actual, expected{', equal_nan=True' if only_nan.any() else ''})"
    lines = [
        "# Every right answer, however it is rounded, lies between these.",
        f"low = {_array(low)}",
        f"high = {_array(high)}",
    ]
    inside = "(low <= actual) & (actual <= high)"
    if accepted.poles is not None and accepted.poles.any():
        lines.append(f"only_infinite = {_array(np.broadcast_to(accepted.poles, low.shape))}")
        inside += " & (np.isinf(actual) | ~only_infinite)"
    if may_be_nan.any():
        lines.append(f"may_be_nan = {_array(may_be_nan)}")
        inside += " | may_be_nan & np.isnan(actual)"
    return lines, f"np.all({inside})"


def _array(array: Array) -> str:
    array = plain_numpy(np.asarray(array))
    dtype = "bool" if array.dtype == bool else f"np.{array.dtype}"
    if array.size <= LITERAL_ELEMENTS:
        return f"np.array({nested_list(array)}, {dtype})"
    packed = base64.b64encode(zlib.compress(array.tobytes())).decode()
    return f'np.frombuffer(zlib.decompress(base64.b64decode("{packed}")), {dtype}).reshape({array.shape})'


def _wrapped(line: str) -> str:
    """Break a long line after commas inside brackets, the outermost that leave it well filled."""
    if len(line) <= WIDTH or line.lstrip().startswith("#"):
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    pieces, start, depth = [], 0, 0
    commas: list[tuple[int, int]] = []  # the depth and end of each one on the current piece
    for token in re.finditer(r'"[^"]*"|[][(){}]|, |$', line):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if commas and token.end() - start > WIDTH - len(indent):
            _, end = min(commas, key=lambda comma: (comma[1] - start < WIDTH // 2, comma[0], -comma[1]))
            pieces.append(line[start : end - 1])
            start, commas = end, [comma for comma in commas if comma[1] > end]
        if token[0] == ", " and depth:
            commas.append((depth, token.end()))
    return f"\n{indent}".join([*pieces, line[start:]])
