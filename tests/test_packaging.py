import tomllib

from support import ROOT


def test_every_source_folder_is_listed_as_a_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = ("graph", "strategies", "backends", "harness")
    folders = {path.parent.relative_to(ROOT).parts for top in tops for path in (ROOT / top).rglob("*.py")}
    assert {".".join(("graphparity", *parts)) for parts in folders} <= set(listed)
