"""`python -m graphparity.backends NAME` is the runner of a built-in backend or of `module:Class`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

# One thread makes results repeat and lets runners share a machine. The libraries read these on import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

from ..graph.errors import UsageError, unknown  # noqa: E402
from ..graph.plugins import load_inherited_plugins  # noqa: E402
from .base import Backend  # noqa: E402
from .registry import BUILT_IN, resolve  # noqa: E402
from .serve import serve  # noqa: E402


def load(name: str) -> Backend:
    try:
        load_inherited_plugins()
    except UsageError as error:
        sys.exit(str(error))
    if name in BUILT_IN:
        entry = BUILT_IN[name]
        if missing := [package for package in entry.requires if not find_spec(package)]:
            sys.exit(f"{name} needs {' and '.join(missing)}; to install: {entry.install}")
        backend_class = resolve(entry.backend)
    elif ":" in name:
        sys.path.insert(0, str(Path.cwd()))
        backend_class = resolve_name(name)
    else:
        sys.exit(unknown("backend", name, [*BUILT_IN, "module:Class"]))
    backend = backend_class()
    if not isinstance(backend, Backend):
        sys.exit(f"{name} must be a subclass of graphparity.Backend")
    return backend


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m graphparity.backends NAME")
    serve(lambda: load(sys.argv[1]))
