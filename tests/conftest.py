import sys

import pytest


@pytest.fixture(scope="module")
def cached_bytecode(tmp_path_factory):
    """Where no bytecode is written beside the source, compiling it doubles a child process's start-up."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.dont_write_bytecode:
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
        yield
