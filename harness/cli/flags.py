"""The flags that commands share. One that is left out takes its value from pyproject.toml, or its default."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ..flags import FLAGS

Command = Callable[..., None]


def _option(field: str) -> Any:
    flag = FLAGS[field]
    return typer.Option(f"--{flag.name}", metavar=flag.metavar, help=flag.help, show_default=False)


Known = Annotated[list[Path] | None, _option("known")]
Plugins = Annotated[list[str] | None, _option("plugins")]


def takes(*fields: str) -> Callable[[Command], Command]:
    """Gives a command the flags of these fields of `Options`, which it receives as `**given`."""

    def decorate(command: Command) -> Command:
        *parameters, _ = signature(command).parameters.values()
        for field in fields:
            kind: Any = FLAGS[field].kind
            value = (list[kind] if FLAGS[field].repeatable else kind) | None
            annotation: Any = Annotated[value, _option(field)]
            parameters.append(Parameter(field, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
        vars(command)["__signature__"] = signature(command).replace(parameters=parameters)
        return command

    return decorate
