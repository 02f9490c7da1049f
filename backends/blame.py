"""Tells an error of an adapter's own from its framework's, which alone is a finding."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from .base import Unsupported
from .protocol import ADAPTER_ERROR

SCOPE_NAME = "case"  # the `__name__` under which generated statements run
# What Python raises for a call that does not fit the framework's interface, before any kernel runs.
WRONG_CALLS = (AttributeError, ImportError, NameError, SyntaxError, TypeError)


def adapter_error(description: str) -> Unsupported:
    return Unsupported(f"{ADAPTER_ERROR}: {description}")


@contextmanager
def owning_up() -> Iterator[None]:
    """Decline the case if what goes wrong inside is our fault."""
    try:
        yield
    except Unsupported:
        raise
    except Exception as error:
        if not _is_ours(error):
            raise
        traceback.print_exc()
        raise adapter_error(f"{type(error).__name__}: {error}") from None


def _is_ours(error: Exception) -> bool:
    """Only generated statements call the framework's kernels, and even they may call wrongly."""
    called: list[CodeType] | None = None  # the frames under a statement, unless it came back to our code
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module == SCOPE_NAME:
            called = []
        elif module.startswith(f"{__package__}."):
            called = None
        elif called is not None:
            called.append(frame.f_code)
    return called is None or (isinstance(error, WRONG_CALLS) and all(map(_only_hands_on, called)))


def _only_hands_on(code: CodeType) -> bool:
    """Whether it is a wrapper that takes any arguments, or looks up a name for us."""
    anything = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    return code.co_flags & anything == anything or "getattr" in code.co_name
