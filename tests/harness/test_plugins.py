"""Users' ops reach every command, worker and runner."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from definitions import scratch_registry
from support import ROOT, graphparity, summary_in

from graphparity.graph import plugins
from graphparity.graph.errors import UsageError
from graphparity.graph.ops import OPS
from graphparity.harness.settings import options_from

FUSED = ROOT / "examples/fused/fused.py"
SOAK = ("soak", "--backend", "fused:Fused", "--seed", 1, "--workers", 1, "--max-elements", 64, "--out", "run")
SCRIPT = """
import graphparity as gp
from graphparity import strategies as gs
from hypothesis import find

@gp.op("twice", "T[*s] -> T[*s]")
def twice(f, x):
    return x + x

def test_twice():
    gp.assert_parity(find(gs.cases(["twice"], ["float32"]), lambda case: True), ["cpu"])
"""


def output(done, status):
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder, whose plugins this process forgets afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(plugins, "_asked_for", {})
    with scratch_registry():
        yield tmp_path
    sys.modules.pop("fused", None)


def test_every_command_takes_a_plugin_and_asks_for_a_missing_one(tmp_path):
    def run(*words, status):
        return output(graphparity(*words, cwd=tmp_path), status)

    shutil.copy(FUSED, tmp_path)
    plugin = ("--plugin", "fused")
    printed = run(*SOAK, *plugin, "--ops", "bias_relu", "--cases", 40, status=1)
    replay = shlex.split(re.search(r"replay: graphparity (.*)", printed)[1])
    assert "still failing" in run(*replay, status=1)
    assert "pass --plugin" in run(*replay[:2], status=2)
    run("report", "run", *plugin, status=1)
    run("known", "add", replay[1], "--reason", "a wrong bias", *plugin, status=0)
    assert "a wrong bias" in run("known", "list", *plugin, status=0)
    assert "resuming" in run(*SOAK, *plugin, "--ops", "bias_relu", "--cases", 60, status=0)
    assert summary_in(tmp_path / "run")["cases"] == 100


def test_a_setting_may_name_the_op_of_a_flag_or_of_a_setting(folder):
    shutil.copy(FUSED, folder)
    Path("pyproject.toml").write_text('[tool.graphparity]\nops = ["bias_relu"]')
    with pytest.raises(UsageError, match="pass --plugin"):
        options_from({})
    assert options_from({"plugins": ["fused.py"]}).flags() == ["--plugin", "fused.py", "--ops", "bias_relu"]
    del OPS["bias_relu"], sys.modules["fused"]
    Path("pyproject.toml").write_text('[tool.graphparity]\nops = ["bias_relu"]\nplugins = ["fused"]')
    assert options_from({}).space().ops == ("bias_relu",)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent", "", "No module named 'absent'"),
        ("absent.py", "", "no such file"),
        ("", "", "Empty module name"),
        ("fused", "\n1 / 0", "fused.py, line 2: ZeroDivisionError"),
        ("fused", "def", "SyntaxError: .*line 1"),
        ("fused", "raise SystemExit(0)", "SystemExit"),
        ("fused", FUSED.read_text().replace("f.clamp", "f.clip"), "line 6: .*unknown op 'clip'"),
        ("fused", FUSED.read_text().replace("bias_relu", "add"), "'add' is already taken"),
    ],
    ids=range(8),
)
def test_a_plugin_that_fails_is_a_usage_error(folder, name, text, message):
    Path("fused.py").write_text(text)
    with pytest.raises(UsageError, match=message):
        options_from({"plugins": [name]})


def test_an_entry_point_is_loaded(tmp_path):
    shutil.copy(FUSED, tmp_path)
    (tmp_path / "fused-1.dist-info").mkdir()
    (tmp_path / "fused-1.dist-info/METADATA").write_text("Name: fused")
    (tmp_path / "fused-1.dist-info/entry_points.txt").write_text("[graphparity.plugins]\nfused = fused")
    program = "from graphparity import strategies as gs; gs.cases(['bias_relu'])"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("guarded", [True, False])
def test_the_op_of_a_script_reaches_a_built_in_runner(tmp_path, guarded):
    script = tmp_path / "elsewhere/check.py"
    script.parent.mkdir()
    script.write_text(SCRIPT + 'if __name__ == "__main__": ' * guarded + "test_twice()")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == (not guarded), done.stderr
    assert guarded or "it runs cases when it is imported" in done.stderr


def test_an_imported_op_in_a_subfolder_is_named_by_its_path(folder):
    (folder / "tests").mkdir()
    shutil.copy(FUSED, folder / "tests")
    sys.path.insert(0, str(folder / "tests"))
    __import__("fused")
    assert plugins.plugin_flags() == ["--plugin", "tests/fused.py"]
