"""A run's options: `[tool.graphparity]` of the nearest pyproject.toml, overridden by flags."""

import math
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from ..graph.errors import UsageError, unknown
from ..graph.plugins import load_plugins
from .campaign.options import Options

_TYPES = {field.name: field.type for field in structs.fields(Options)}
_LIMITS = {"cases", "time"}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_PART = re.compile(rf"({_NUMBER})\s*({'|'.join(_SECONDS)})\s*")


def options_from(flags: Mapping[str, Any], start: Path | None = None) -> Options:
    """A flag that is None or empty was not given. The search for pyproject.toml goes up from `start`."""
    given = _fields({key: value for key, value in flags.items() if value not in (None, "", (), [])}, Path())
    load_plugins(plugins := given.pop("plugins", ()))  # first, since the file may name their ops
    configured = _configured(start or Path.cwd())
    configured["plugins"] = (*plugins, *configured.get("plugins", ()))
    if given.keys() & _LIMITS:
        configured = {key: value for key, value in configured.items() if key not in _LIMITS}
    return Options(**configured | given)


def seconds(duration: object) -> float:
    """The length of a duration such as "90s", "1h30m" or "500ms". A bare number counts seconds."""
    text = str(duration).strip().lower()
    total = math.nan
    if type(duration) in (int, float) or re.fullmatch(f"-?{_NUMBER}", text):
        total = float(text)
    elif text and not _PART.sub("", text):
        total = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    if not math.isfinite(total):
        raise UsageError(f"{duration!r} is not a duration such as 500ms, 60s, 5m or 1h30m")
    return total


def _configured(start: Path) -> dict[str, Any]:
    start = start.resolve()
    paths = (folder / "pyproject.toml" for folder in (start, *start.parents))
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        return {}
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
    names = [name for name in tools if name.lower() == "graphparity"] if isinstance(tools, dict) else []
    try:
        if len(names) > 1 or not all(isinstance(tools[name], dict) for name in names):
            raise UsageError("it must be one table")
        fields = _fields(tools[names[0]], path.parent) if names else {}
        Options(**fields)  # checked apart from the flags, so that the message can name the file
    except UsageError as error:
        raise UsageError(f"{path}, [tool.graphparity]: {error}") from None
    return fields


def _fields(table: Mapping[str, Any], home: Path) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in _TYPES:
            raise UsageError(_unknown_key(key))
        if name in fields:
            raise UsageError(f"{key} is set twice")
        try:
            fields[name] = _converted(name, value, home)
        except (UsageError, msgspec.ValidationError) as error:
            raise UsageError(f"wrong value for {name.replace('_', '-')}: {error}") from None
    return fields


def _converted(name: str, value: Any, home: Path) -> Any:
    if name in ("time", "timeout"):
        return seconds(value)
    if name in ("backends", "passes", "plugins", "known", "ops", "dtypes"):
        value = [value] if isinstance(value, str | Path) else value
        if value == [] and name not in ("passes", "plugins", "known"):
            raise UsageError("the list is empty")
    converted = msgspec.convert(value, _TYPES[name], dec_hook=lambda _, text: home / _path(text))
    if name in ("ops", "dtypes"):
        return tuple(part for item in converted for part in item.split(","))
    return converted


def _path(text: object) -> Path:
    if not isinstance(text, str | Path) or text == "" or "\0" in str(text):
        raise UsageError(f"{text!r} is not a path")
    return Path(text)


def _unknown_key(key: str) -> str:
    valid = [name.replace("_", "-") for name in _TYPES]
    close = get_close_matches(key.lower(), valid, n=1)
    return f"unknown key {key!r}; did you mean {close[0]!r}?" if close else unknown("key", key, valid)
