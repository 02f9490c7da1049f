"""The errors that a user can put right. Their messages are shown as they are, with no traceback."""

from collections.abc import Iterable


class UsageError(Exception):
    """Bad usage, a bad file, or a backend that would not start."""


class InvalidCase(UsageError, ValueError):
    """A tensor, node, graph or case file that breaks a rule."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    advice = "; for an op of your own, pass --plugin MODULE" if what == "op" else ""
    return f"unknown {what} {name!r}; valid ones are {', '.join(valid)}{advice}"
