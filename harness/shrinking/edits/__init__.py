"""The ways to change a case. None of them knows any op: they work from what the definitions declare.

An editor lists its edits without making them, so that a search can pick one cheaply. If it is `bold`, it
lists leaps toward a simpler case, the likeliest first. If not, it lists small steps in every direction.
"""

from collections.abc import Callable, Iterator

from ....graph.case import Case
from ....graph.errors import InvalidCase
from ..draft import Draft
from ..resizing import refitted

Edits = Iterator[Callable[[], Draft]]
Editor = Callable[[Draft, bool], Edits]


def made(edit: Callable[[], Draft]) -> Case | None:
    """None if the edit breaks a rule, even once the nodes have been made to suit it."""
    try:
        draft = edit()
        return draft.case() or refitted(draft, {}).case()
    except InvalidCase:
        return None
