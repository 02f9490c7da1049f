"""Cases to and from JSON documents. The case file and the runner protocol share this form."""

import binascii
import math
import re
from functools import cache
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, structs

from .case import Case, Graph, Hints
from .errors import InvalidCase, unknown
from .ops import OPS, Node, Real
from .tensor import DTYPES, FINITE_RANGE, FLOATS, NUMPY_DTYPE, Array, DType, Quant, Tensor, TensorType
from .text import short_float

FORMAT = 1
LISTED_ELEMENTS = 512  # a file spells out tensors up to this size, and holds larger ones in base64

Document = dict[str, Any]
_FAULTS = (InvalidCase, msgspec.ValidationError, OverflowError)
_NON_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)


class TensorDocument(Struct):
    dtype: str
    shape: tuple[int, ...]
    data: str | list[int | float | bool | str]


class _Constant(TensorDocument, forbid_unknown_fields=True):
    quant: Quant | None = None
    name: str = ""


class _Input(_Constant, kw_only=True):
    name: str


class _Case(Struct, forbid_unknown_fields=True):
    format: int
    nodes: list[Document]
    outputs: list[str]
    inputs: list[Document] = []
    hints: Hints = Hints()


def to_document(case: Case, *, for_runner: bool = False) -> Document:
    """A runner gets everything spelled out and data in base64; a file leaves defaults out and lists data."""
    graph = case.graph
    inputs = [
        {"name": name, **tensor_document(kind, case.values[name], for_runner)}
        for name, kind in graph.inputs.items()
    ]
    nodes = []
    for node in graph.nodes:
        attributes = node.attributes() if for_runner else node.stated_attributes(*graph.operand_types(node))
        if node.op == "constant":
            value = attributes["value"]
            attributes["value"] = tensor_document(value.type, value.array, for_runner)
        for name in _real_attributes(type(node)):
            if isinstance(attributes.get(name), float):
                attributes[name] = _number(attributes[name], exact=for_runner)
        if node.related and not for_runner:
            attributes["related"] = node.related
        nodes.append({"name": node.name, "op": node.op, "inputs": node.inputs, **attributes})
    hints = structs.asdict(case.hints) if for_runner else case.hints.stated()
    return {"format": FORMAT, "inputs": inputs, "nodes": nodes, "outputs": graph.outputs, "hints": hints}


def tensor_document(kind: TensorType, array: Array, for_runner: bool = False) -> Document:
    data: bytes | list[Any]
    if for_runner or array.size > LISTED_ELEMENTS:
        data = array.tobytes()  # msgspec writes bytes as base64
    elif kind.dtype in FLOATS:
        data = [_number(value, exact=False) for value in array.ravel().tolist()]
    else:
        data = array.ravel().tolist()
    quant = {"quant": kind.quant} if kind.quant else {}
    return {"dtype": kind.dtype, "shape": kind.shape, **quant, "data": data}


@cache
def _real_attributes(definition: type[Node]) -> list[str]:
    return [name for name, kind in definition.attribute_types.items() if isinstance(kind, Real)]


def _number(value: float, exact: bool) -> float | str:
    if not math.isfinite(value):
        return str(value)
    return value if exact else short_float(value)


def from_document(document: object) -> Case:
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version != FORMAT:
        advice = "; upgrade graphparity to read it" if version > FORMAT else ""
        raise InvalidCase(f"it has format {version}, and this version reads format {FORMAT}{advice}")
    try:
        parts = msgspec.convert(document, _Case)
    except _FAULTS as error:
        raise InvalidCase(f"not a case: {error}") from None
    types: dict[str, TensorType] = {}
    values: dict[str, Array] = {}
    for entry in parts.inputs:
        try:
            described = msgspec.convert(entry, _Input)
            if described.name in types:
                raise InvalidCase("the name is already taken")
            types[described.name], values[described.name] = _checked_type(described), read_array(described)
        except _FAULTS as error:
            raise InvalidCase(f"input {entry.get('name')!r}: {error}") from None
    return Case(Graph(types, map(_node, parts.nodes), parts.outputs), values, parts.hints)


def _node(entry: Document) -> Node:
    op = entry.get("op")
    if not isinstance(op, str) or op not in OPS:
        raise InvalidCase(f"node {entry.get('name')!r}: {unknown('op', op, OPS)}")
    try:
        for key in _real_attributes(OPS[op]):
            if isinstance(entry.get(key), str | bool):
                entry = entry | {key: _read_number(entry[key])}
        return msgspec.convert(entry, OPS[op], dec_hook=_tensor_hook)
    except _FAULTS as error:
        fields = OPS[op].__struct_fields__
        strangers = (unknown(f"{op} attribute", key, fields) for key in entry if key not in fields)
        raise InvalidCase(f"node {entry.get('name')!r}: {next(strangers, error)}") from None


def _tensor_hook(_: type, entry: object) -> Tensor:
    return read_tensor(entry)


def read_tensor(entry: object) -> Tensor:
    described = msgspec.convert(entry, _Constant)
    _checked_type(described)
    return Tensor(read_array(described), described.quant)


def _checked_type(described: _Constant) -> TensorType:
    """It comes before the data is read, so that the limits do."""
    return TensorType(described.dtype, described.shape, described.quant)  # type: ignore[arg-type]


def read_array(described: TensorDocument) -> Array:
    """The array that a tensor's `data` holds, in either form. It is read-only."""
    if described.dtype not in DTYPES:
        raise InvalidCase(unknown("dtype", described.dtype, DTYPES))
    dtype, data, size = NUMPY_DTYPE[described.dtype], described.data, math.prod(described.shape)
    if isinstance(data, list):
        if len(data) != size:
            raise InvalidCase(
                f"shape {list(described.shape)} needs {size} value(s), but data has {len(data)}"
            )
        return _listed_array(data, described.dtype).reshape(described.shape)
    try:
        raw = binascii.a2b_base64(data, strict_mode=True)
    except ValueError as error:
        raise InvalidCase(f"data is not base64: {error}") from None
    if len(raw) != size * dtype.itemsize:
        needed = size * dtype.itemsize
        raise InvalidCase(f"shape {list(described.shape)} needs {needed} byte(s), but data has {len(raw)}")
    if described.dtype == "bool" and raw.translate(None, b"\0\1"):
        raise InvalidCase("bool data has a byte other than 0 and 1")
    return np.ndarray(described.shape, dtype, raw)


def _listed_array(data: list[Any], dtype: DType) -> Array:
    numbers = np.array([_read_number(item) if isinstance(item, str) else item for item in data], np.float64)
    with np.errstate(all="ignore"):
        array = numbers.astype(NUMPY_DTYPE[dtype])
    if dtype in FLOATS:
        unfit = np.isinf(array) & np.isfinite(numbers)
    else:
        least, greatest = FINITE_RANGE[dtype]
        unfit = (numbers != np.floor(numbers)) | (numbers < least) | (numbers > greatest)
    if unfit.any():
        raise InvalidCase(f"value {data[int(unfit.argmax())]!r} does not fit {dtype}")
    array.flags.writeable = False
    return array


def _read_number(value: str | bool) -> float:
    if isinstance(value, str) and not _NON_FINITE.fullmatch(value):
        raise InvalidCase(f'{value!r} is not a number; the only strings allowed are "nan", "inf" and "-inf"')
    return float(value)
