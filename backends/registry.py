"""The built-in backends. Importing this module imports no framework."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class BuiltIn(NamedTuple):
    """Where a built-in backend lives, as `module:name` below this package."""

    backend: str  # its Backend class, which only a runner may import
    source: str  # its module with `support(op, dtype)` and, for a framework, `reproducer(...)`
    requires: tuple[str, ...]  # the import names of the packages it needs
    install: str = "pip install ."


BUILT_IN = {
    "cpu": BuiltIn("cpu.backend:CpuBackend", "cpu.support", ("numba",)),
}
DEFAULT_BACKENDS = ("cpu", "torch", "tensorflow")


def resolve(path: str) -> Any:
    return resolve_name(f"{__package__}.{path}")
