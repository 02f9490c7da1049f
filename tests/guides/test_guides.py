"""Runs the `sh` blocks of each guide, as a reader would: in the example's folder, with CI unset."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_does_what_it_says(guide, tmp_path):
    text = guide.read_text(encoding="utf-8")
    if example := re.search(r"run in \[(examples/\w+)\]", text):
        shutil.copytree(ROOT / example[1], tmp_path, dirs_exist_ok=True)
    sources = [path.read_text() for path in tmp_path.glob("*.py")]
    assert all(block in sources for block in blocks(text, "python"))

    environment = {name: value for name, value in os.environ.items() if name not in ("CI", "GITHUB_ACTIONS")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["OLD"] = sys.prefix  # stands in for the second environment, whose set-up needs a download
    output = ""
    for block in blocks(text, "sh"):
        # A command that should find something says so, and any other failure stops the block.
        script = re.sub(r" +# exits (\d+)$", r" && exit 99 || [ $? = \1 ]", block, flags=re.MULTILINE)
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{block}\n{done.stdout}{done.stderr}"
        output += done.stdout
    assert output
    for shown in blocks(text, "text"):
        assert [line for line in shown.splitlines() if line.strip() not in output] == []
