"""The runner's loop: greet, then answer each case until the input closes."""

import faulthandler
import gc
import os
import platform
import sys
import traceback
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ..graph.case import Case
from ..graph.documents import from_document
from ..graph.tensor import Array, dtype_name
from .base import Backend, Unsupported
from .blame import owning_up
from .host import this_cpu
from .protocol import PROTOCOL, Greeting, line
from .registry import is_built_in
from .storage import store


def serve(load: Callable[[], Backend]) -> None:
    # Private copies of both pipes, so that a print or a read in the backend does no harm.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable()
    np.seterr(all="ignore")  # overflow and NaN are what cases are made of

    backend = load()
    gc.freeze()  # imports leave many lasting objects, which the collector would scan again and again
    gc.set_threshold(10_000)
    replies.write(line(greeting(backend)))
    replies.flush()
    for request in requests:
        replies.write(line(answer(backend, request)))
        replies.flush()


def greeting(backend: Backend) -> Greeting:
    return Greeting(
        protocol=PROTOCOL,
        name=backend.name or type(backend).__name__,
        version=str(backend.version),
        machine=backend.machine or platform.machine(),
        allow=tuple(backend.allow) or None,
        ops=None if backend.ops is None else tuple(backend.ops),
        dtypes=None if backend.dtypes is None else tuple(backend.dtypes),
        hints=tuple(backend.hints),
        built_in=is_built_in(type(backend)),
        libraries={name: str(version) for name, version in backend.libraries.items()},
        cpu=this_cpu(),
        compiles=backend.compiles,
    )


def answer(backend: Backend, request: bytes) -> dict[str, Any]:
    try:
        with owning_up():
            case = from_document(msgspec.json.decode(request))
        outputs = run_guarded(backend, case)
        tensors = [{"dtype": dtype_name(x), "shape": x.shape, "data": x.tobytes()} for x in outputs]
        return (
            {"outputs": tensors, "composed": backend.composed} if backend.composed else {"outputs": tensors}
        )
    except Unsupported as reason:
        return {"unsupported": str(reason)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}".encode(errors="replace").decode()}


class StrayWrite(Exception):
    """The backend wrote to memory that was not its to write."""


def run_guarded(backend: Backend, case: Case) -> list[Array]:
    """Run a case on storage laid out as its hints ask, and check that the storage is left as it was."""
    stored = {name: store(x, case.hints.memory.get(name, "contiguous")) for name, x in case.values.items()}
    before = {name: buffer.tobytes() for name, (buffer, _) in stored.items()}
    views = {name: view for name, (_, view) in stored.items()}
    outputs = [np.asarray(output) for output in backend.run(Case(case.graph, views, case.hints))]
    for name, (buffer, view) in stored.items():
        if buffer.tobytes() != before[name]:
            intact = view.tobytes() == case.values[name].tobytes()
            raise StrayWrite(f"the backend changed {'the padding of ' if intact else ''}input {name!r}")
    return outputs
