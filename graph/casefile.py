"""Case files: read as people save and type them, and written for people to read."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from .case import Case
from .documents import Document, from_document, to_document
from .errors import InvalidCase
from .limits import MAX_FILE_BYTES, MAX_NESTING
from .plugins import load_plugins

# Top-level keys that say where a case came from. They are no part of the case itself.
NOTES = ("found_on", "known")

_TOO_DEEP = f"the JSON is nested past the limit of {MAX_NESTING} levels"
_KEYWORD_CASE = {
    "op": str.lower,
    "dtype": str.lower,
    "kind": str.lower,
    "rounding": str.lower,
    "layout": str.upper,
}


def load_case(path: str | PathLike[str]) -> Case:
    load_plugins()
    return load_with_notes(Path(path))[0]


def load_with_notes(path: Path) -> tuple[Case, Document]:
    try:
        document = _tidy(read_json(path))
        notes = {key: document.pop(key) for key in NOTES if isinstance(document, dict) and key in document}
        msgspec.json.encode(notes)  # refuses a lone surrogate, which no report could hold
        return from_document(document), notes
    except (InvalidCase, UnicodeError) as error:
        raise InvalidCase(f"{path}: {error}") from None


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidCase(f"the file is past the limit of {MAX_FILE_BYTES:,} bytes")
        return json.loads(path.read_bytes(), object_pairs_hook=_unique_keys)
    except InvalidCase:
        raise
    except OSError as error:
        raise InvalidCase(error.strerror) from None
    except RecursionError:
        raise InvalidCase(_TOO_DEEP) from None
    except ValueError as error:
        raise InvalidCase(f"not valid JSON, or cut short: {error}") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise InvalidCase(f"the key {key!r} appears twice in one object")
        document[key] = value
    return document


def _tidy(value: Any, key: str = "", depth: int = 0) -> Any:
    """The document with its keys and keywords in their proper letter case."""
    if depth > MAX_NESTING:
        raise InvalidCase(_TOO_DEEP)
    match value:
        case _ if key in NOTES or key == "data":
            return value
        case dict() if key == "memory":  # its keys are the user's own names
            return {name: _tidy(storage, "kind", depth + 1) for name, storage in value.items()}
        case dict():
            return _unique_keys(
                [(name.lower(), _tidy(item, name.lower(), depth + 1)) for name, item in value.items()]
            )
        case list():
            return [_tidy(item, depth=depth + 1) for item in value]
        case str():
            value.encode()  # JSON can spell a lone surrogate, which no report could hold
            return _KEYWORD_CASE.get(key, str)(value)
    return value


def case_json(case: Case, **notes: Any) -> str:
    """The text of a case file, with a line for each input and node."""

    def line(value: Any) -> str:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()

    def entry(key: str, value: Any) -> str:
        if key in ("inputs", "nodes") and value:
            return f'  "{key}": [\n    ' + ",\n    ".join(map(line, value)) + "\n  ]"
        if key == "known":
            return (
                '  "known": {\n  '
                + ",\n  ".join(entry(*item) for item in msgspec.to_builtins(value).items())
                + "\n  }"
            )
        return f'  "{key}": {line(value)}'

    return "{\n" + ",\n".join(entry(*item) for item in (to_document(case) | notes).items()) + "\n}\n"


def save_case(case: Case, path: str | PathLike[str]) -> None:
    Path(path).write_text(case_json(case), encoding="utf-8")
