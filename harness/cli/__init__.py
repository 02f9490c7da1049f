"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

import gc
import io
import os
import sys
import traceback
from typing import Any

import typer

from ...graph.errors import UsageError
from . import backends, known, report, runs

app = typer.Typer(
    help="Find wrong answers in tensor kernels and graph optimizers.",
    epilog="Exit status: 0 nothing new diverged; 1 a new finding; "
    "2 bad usage or input, or too little checked; 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (runs.fuzz, runs.replay, runs.shrink, runs.soak, report.report, backends.backends):
    app.command()(command)
app.add_typer(known.app, name="known")


class _PipeTolerant(io.FileIO):
    """A reader that leaves early, as `head` does, changes neither the run nor its exit status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def main() -> None:
    # Idle threads would spin on the cores that the runners need. NumPy reads this on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_PipeTolerant(stream.fileno(), "w", closefd=False)),
            stream.encoding,
            errors="backslashreplace",
            line_buffering=True,
        )
        for stream in (sys.stdout, sys.stderr)
    )
    gc.set_threshold(20_000)  # a chunk of cases is many small objects, and few of them are in cycles
    try:
        app(prog_name="graphparity")
    except UsageError as error:
        from ...graph.text import printable

        print("error:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        sys.exit(2)
    except Exception:  # a fault of ours; Python's own status, 1, would read as a finding
        traceback.print_exc()
        sys.exit(2)
