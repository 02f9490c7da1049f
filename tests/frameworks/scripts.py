"""Runs the reproducer of a case."""

import subprocess
import sys

from graphparity.backends.reproducer import reproducer
from graphparity.graph.reference import evaluate


def outcome(backend, case, folder, python=(sys.executable,)):
    """The script's exit status and its last line."""
    ranges = evaluate(case)
    script = reproducer(backend, case, [ranges[name] for name in case.graph.outputs], "A finding")
    assert "import graphparity" not in script and "from graphparity" not in script
    (folder / "repro.py").write_text(script, encoding="utf-8")
    done = subprocess.run([*python, folder / "repro.py"], capture_output=True, text=True, timeout=120)
    return done.returncode, (done.stdout or done.stderr).strip().rpartition("\n")[2]
