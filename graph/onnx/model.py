"""Read a user's ONNX model as cases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto, NodeProto, TensorProto, inliner

from ..case import Case
from ..errors import InvalidCase, UsageError
from ..ops import Node
from ..tensor import Array
from ..text import printable
from .rules import RULES
from .stretches import cases, cut
from .translation import Inexpressible, Step, Translation
from .values import Values, is_standard

MAX_MODEL_BYTES = 2**31  # protobuf's own limit; external data does not count


class Skipped(NamedTuple):
    """An ONNX node that no case holds."""

    name: str
    op: str
    reason: str

    def __str__(self) -> str:
        return printable(f"{self.name} ({self.op}): {self.reason}")


@dataclass(frozen=True)
class Model:
    skipped: list[Skipped]
    translated: int  # ONNX nodes; those that only prepare shapes and weights are neither this nor skipped
    extents: dict[str, int]  # what each symbolic axis was taken to be
    _translation: Translation = field(repr=False)
    _stretches: list[list[Node]] = field(repr=False)
    _wanted: set[str] = field(repr=False)
    _seed: int

    @property
    def cases(self) -> Iterator[tuple[str, Case]]:
        """Each case with its name. Inputs are drawn as a case is reached, and are the same every time."""
        return cases(self._translation, self._stretches, self._wanted, self._seed)

    @property
    def case_count(self) -> int:
        return len(self._stretches)


def read_model(
    source: str | PathLike[str] | ModelProto,
    seed: int = 0,
    inputs: Mapping[str, Array] | None = None,
    extents: Mapping[str, int] | None = None,
) -> Model:
    """`inputs` are real values for some of the model's inputs, and `extents` sizes for its symbolic axes."""
    if isinstance(source, ModelProto):
        return _read(source, "", seed, inputs or {}, extents or {})
    path = Path(source)
    try:
        return _read(_load(path), str(path.parent), seed, inputs or {}, extents or {})
    except UsageError as error:
        raise UsageError(f"{path}: {printable(str(error))}") from None


def _load(path: Path) -> ModelProto:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise UsageError(f"the file is past the limit of {MAX_MODEL_BYTES:,} bytes")
        return onnx.load_model(path, "protobuf", load_external_data=False)
    except OSError as error:
        raise UsageError(error.strerror) from None
    except DecodeError:
        raise UsageError("not an ONNX model, or cut short") from None


def _read(
    model: ModelProto, folder: str, seed: int, inputs: Mapping[str, Array], extents: Mapping[str, int]
) -> Model:
    if not model.graph.output:
        raise UsageError("not an ONNX model, or cut short: it has no graph with outputs")
    if not _is_utf8(model):
        raise UsageError("a name in it is not UTF-8")
    for tensor in _tensors(model):
        _require_inside(tensor, folder)
    if model.functions:
        try:
            model = inliner.inline_local_functions(model)
        except (RuntimeError, onnx.checker.ValidationError) as error:
            raise UsageError(f"cannot inline its functions: {error}") from None
    values = Values(model, folder, inputs, extents)
    names = {*values.types, *(name for node in model.graph.node for name in node.output)}
    translation = Translation(values, names)
    skipped, translated = [], 0
    wanted = {output.name for output in model.graph.output}
    for node in model.graph.node:
        name = node.name or next(iter(node.output), "")
        try:
            translated += _translate(translation, node)
        except (Inexpressible, InvalidCase) as reason:
            skipped.append(Skipped(name, node.op_type, str(reason)))
            wanted.update(node.input)
        except UsageError as error:
            raise UsageError(f"node {name!r} ({node.op_type}): {error}") from None
    for output in model.graph.output:
        if output.name not in values.types:
            raise UsageError(f"nothing computes output {output.name!r}")
    read = {name for node in model.graph.node for name in node.input}
    wanted.update(name for node in model.graph.node for name in node.output if name not in read)
    wanted.update(translation.origins.values())
    stretches = cut(translation, wanted)
    return Model(skipped, translated, values.extents, translation, stretches, wanted, seed)


def _is_utf8(message: Message) -> bool:
    """Protobuf hands over bytes for a string that it cannot decode."""
    for part, value in message.ListFields():
        if part.type in (part.TYPE_STRING, part.TYPE_MESSAGE) and part.name != "doc_string":
            for item in [value] if isinstance(value, str | bytes | Message) else value:
                if isinstance(item, bytes) or (isinstance(item, Message) and not _is_utf8(item)):
                    return False
    return True


def _tensors(message: Message) -> Iterator[TensorProto]:
    """Initializers and attributes alike, however deep."""
    if isinstance(message, TensorProto):
        yield message
        return
    for part, value in message.ListFields():
        if part.type == part.TYPE_MESSAGE:
            for item in [value] if isinstance(value, Message) else value:
                yield from _tensors(item)


def _require_inside(tensor: TensorProto, folder: str) -> None:
    """An older onnx would follow a link out of the folder, and put any file of the user's into a report."""
    for location in (entry.value for entry in tensor.external_data if entry.key == "location"):
        if "\0" in location or not Path(realpath(Path(folder, location))).is_relative_to(realpath(folder)):
            raise UsageError(f"cannot read tensor {tensor.name!r}: its data lies outside the model's folder")


def _translate(translation: Translation, node: NodeProto) -> bool:
    """Add a node to the translation. False if it only prepares a constant."""
    values = translation.values
    complaint = values.infer(node)
    if not complaint and values.fold(node):
        return False
    if not is_standard(node) or node.op_type not in RULES:
        raise Inexpressible("no such op")
    if complaint:
        if not values.extents:
            raise UsageError(complaint)
        raise Inexpressible(f"it does not fit the extents given to the symbolic axes: {complaint}")
    step = Step(translation, node)
    try:
        result = RULES[node.op_type](step)
    except InvalidCase:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:  # what ONNX's own checks let by
        raise UsageError(f"its operands or attributes are malformed ({error!r})") from None
    step.commit([result] if isinstance(result, str) else result)
    return True
