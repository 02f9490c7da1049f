"""Imports the modules that define users' ops, and tells other processes which they are.

Only the user names such a module: by a flag, a setting, an entry point or an import. No stored file does.
"""

import json
import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from .errors import UsageError
from .ops import OPS

ENTRY_POINTS = "graphparity.plugins"
_VARIABLE = "GRAPHPARITY_PLUGINS"  # a runner inherits it, even one that an exec: command starts

_asked_for: dict[str, str] = {}  # each module's name, with the text that asked for it
_importing: list[str] = []


def load_plugins(plugins: Iterable[str] = ()) -> None:
    """Import the installed plugins, and then these: each is a module's name, or the path of its file."""
    for plugin in (*_installed(), *plugins):
        if plugin not in _asked_for.values():
            name, root = _module_at(Path(plugin)) if plugin.endswith(".py") else (plugin, Path.cwd())
            _import(name, str(root))
            _asked_for[name] = plugin


def load_inherited_plugins() -> None:
    """In a runner, import the plugins of the process that started it."""
    for name, root in json.loads(os.environ.get(_VARIABLE, "{}")).items():
        _import(name, root)


def runner_environment() -> dict[str, str]:
    """The variables from which `load_inherited_plugins` learns of this process's plugins."""
    if _importing:  # each runner would import it too, and start another
        raise UsageError('it runs cases when it is imported; put that under `if __name__ == "__main__":`')
    roots = {name: str(_root(name, file)) for name, file in _loaded().items()}
    return {_VARIABLE: json.dumps(roots)} if roots else {}


def plugin_flags() -> list[str]:
    """The flags that give a command the ops of this process."""
    flags = []
    for name, file in _loaded().items():
        in_a_subfolder = Path.cwd() in _root(name, file).parents
        flags += ["--plugin", _asked_for.get(name, os.path.relpath(file) if in_a_subfolder else name)]
    return flags


@cache
def _installed() -> list[str]:
    return sorted(entry.module for entry in metadata.entry_points(group=ENTRY_POINTS))


def _loaded() -> dict[str, Path]:
    """The file of each module that was asked for, or that defined an op when the user imported it."""
    files = {}
    for name in dict.fromkeys([*_asked_for, *(definition.__module__ for definition in OPS.values())]):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not name.startswith(f"{__package__}."):
            files[Path(file).stem if name == "__main__" else name] = Path(file).absolute()
    return files


def _root(name: str, file: Path) -> Path:
    """The folder from which a module is imported."""
    return file.parents[name.count(".") + (file.stem == "__init__")]


def _module_at(file: Path) -> tuple[str, Path]:
    if not file.is_file():
        raise UsageError(f"plugin {str(file)!r}: no such file")
    file = file.resolve()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"), root


def _import(name: str, root: str) -> None:
    sys.path.insert(0, root)
    _importing.append(name)
    try:
        import_module(name)
    except (Exception, SystemExit) as error:
        frames = [x for x in traceback.extract_tb(error.__traceback__) if x.name == "<module>"]
        place = "".join(f" at {x.filename}, line {x.lineno}" for x in frames[:1])
        raise UsageError(f"plugin {name!r} failed{place}: {type(error).__name__}: {error}") from None
    finally:
        _importing.pop()
        sys.path.remove(root)
    if root not in sys.path:  # last, so that no torch.py of the user's stands in for the library
        sys.path.append(root)
