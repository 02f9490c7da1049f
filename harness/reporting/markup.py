"""The templates, and the escaping that keeps a user's text as text in each format."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from ..runs.untested import untested_lines
from ..terminal import caveat, cpu_text
from .report import counted, duration_text

# What XML cannot hold, and what would reorder or hide the text around it.
_UNSHOWABLE = re.compile("[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# An underscore inside a word, or a bracket that closes no link, means nothing, and reads better left alone.
_MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|^[-+](?= )")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(context)


def visible(text: str) -> str:
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """Text for one line or table cell of Markdown."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _finalize(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0]),
        autoescape=select_autoescape(disabled_extensions=["md.jinja"], default=True),
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "caveat": caveat,
        "counted": counted,
        "cpu": cpu_text,
        "duration": duration_text,
        "fenced": fenced,
        "md": markdown_text,
        "number": "{:,}".format,
        "untested": untested_lines,
    }
    return environment
